"""kpgan-predict [--model=MODEL] (--text=TEXT | --input=DATA) [--output=FILE] [--format=FORMAT] [--top_k=N]

Writes keyphrases for each document, in order.
"""

import sys
from collections.abc import Container
from contextlib import nullcontext
from itertools import chain

from absl import flags

import kpgan_jax
from kpgan_jax.cli import shell
from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction
from kpgan_jax.formats.output import Results
from kpgan_jax.formats.readers import as_documents, read_documents
from kpgan_jax.formats.writers import WRITERS
from kpgan_jax.locations.lookup import locate
from kpgan_jax.locations.outputs import require_output
from kpgan_jax.runtime.files import at_home, write_whole
from kpgan_jax.runtime.tuning import tune_process


def _until_fault(results: Results, faults: list[kpgan_jax.KpganError]) -> Results:
    """Ends at an error and keeps it for later, so that the writer can finish its table or page."""
    try:
        yield from results
    except kpgan_jax.KpganError as error:
        faults.append(error)


def _with_blanks(results: Results, skipped: Container[int]) -> Results:
    """An empty result in the place of each skipped record, for a format in which only the position tells the record."""
    position = 0
    for result in chain(results, [None]):
        while position in skipped:
            yield Document(position, None, ""), Prediction(position, [])
            position += 1
        if result:
            yield result
            position += 1


def _flushed(results: Results) -> Results:
    """Whoever reads standard output gets each result before the next is awaited."""
    for result in results:
        yield result
        sys.stdout.flush()


def _predict(values: flags.FlagValues) -> None:
    if (values.text is None) == (values.input is None):
        raise kpgan_jax.UsageError("give either --text or --input")
    tune_process(large_buffers=values.model not in (None, "bundled"))
    inputs = [] if values.input is None else locate(values.input, "test")
    columns = Columns(**{name: getattr(values, name) for name in Columns.names()})
    reading = read_documents(inputs, columns) if inputs else as_documents(values.text, Columns())
    output = None if values.output in (None, "-") else at_home(values.output)
    if output:
        require_output("--output", output, inputs)
    ending = output.suffix.lower().removeprefix(".") if output else ""
    form = values.format or (ending if ending in WRITERS else "text")
    reading.open()  # before the model loads
    model = kpgan_jax.load(values.model, values.iteration, values.rescore)
    faults: list[kpgan_jax.KpganError] = []
    results: Results = model.stream(reading, values.top_k, values.decoding, values.absent, values.min_score)
    if not output:  # a file is written whole or not at all
        results = _until_fault(results, faults)
    if form == "lines":
        results = _with_blanks(results, reading.skipped)
    with write_whole(output) if output else nullcontext(sys.stdout) as file:
        WRITERS[form](results if output else _flushed(results), file)
    if faults:
        sys.stdout.flush()
        raise faults[0]


def main() -> None:
    """The binary `kpgan-predict`."""
    values = flags.FlagValues()
    flags.DEFINE_string("text", None, "The text of one document.", values)
    flags.DEFINE_string("input", None, "DATA: a file, a folder, a glob, - or a Hub data set.", values)
    flags.DEFINE_string("output", None, "The file to write. Default: standard output.", values)
    flags.DEFINE_enum("format", None, WRITERS, "Default: the ending of --output if it names one, or else text.", values)
    shell.define_model_flags(values)
    shell.define_reading_flags(values)
    shell.run(__doc__, values, _predict)


if __name__ == "__main__":
    main()
