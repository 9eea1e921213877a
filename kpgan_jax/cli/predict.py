"""kpgan-predict [--model=MODEL] (--text=TEXT | --input=DATA) [--output=FILE] [--format=FORMAT] [--top_k=N]

Writes keyphrases for each document, in order.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path

from absl import flags

import kpgan_jax
from kpgan_jax.cli import shell
from kpgan_jax.data.fields import Columns
from kpgan_jax.data.locations import STANDARD_INPUT, Location, locate, with_labels
from kpgan_jax.data.readers import read_documents
from kpgan_jax.files import write_whole
from kpgan_jax.writers import WRITERS


def _check_output(output: Path, inputs: Iterable[Location]) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise kpgan_jax.KpganError(f"--output={output}: not a file in a folder that exists")
    paths = [file.path for location in inputs for file in with_labels(location)]
    statuses = [os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else os.stat(path) for path in paths]
    if output.is_file() and any(os.path.samestat(output.stat(), status) for status in statuses):
        raise kpgan_jax.KpganError(f"--output={output} would overwrite the input")


def _predict(values: flags.FlagValues) -> None:
    if (values.text is None) == (values.input is None):
        raise kpgan_jax.KpganError("give either --text or --input")
    inputs = [] if values.input is None else locate(values.input, "test")
    columns = Columns._make(values[name].value for name in Columns._fields)
    documents = read_documents(inputs, columns) if inputs else iter([values.text])
    output = None if values.output in (None, "-") else Path(values.output).expanduser()
    if output:
        _check_output(output, inputs)
    ending = output.suffix.lower().removeprefix(".") if output else ""
    write = WRITERS[values.format or (ending if ending in WRITERS else "text")]
    first = list(islice(documents, 1))  # so that a wrong file is refused before the model loads
    model = kpgan_jax.load(values.model, values.iteration, values.rescore)
    with write_whole(output) if output else nullcontext(sys.stdout) as file:
        write(model.stream(chain(first, documents), values.top_k, values.decoding), file)


def main() -> None:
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
