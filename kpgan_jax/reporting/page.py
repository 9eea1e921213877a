"""One self-contained HTML page on a run: its scores, why it stopped, its curves and example predictions."""

import html
import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError, UsageError
from kpgan_jax.formats.readers import Reading, as_documents, read_documents
from kpgan_jax.locations.lookup import locate
from kpgan_jax.locations.outputs import require_output
from kpgan_jax.models.parts import registered_parts
from kpgan_jax.preparation.sources import SAMPLE
from kpgan_jax.reporting.curves import as_svg, curves_figure
from kpgan_jax.reporting.endings import Line, loop_ending, phase_endings
from kpgan_jax.runtime.files import write_whole
from kpgan_jax.storage.iterations import CRITERION
from kpgan_jax.storage.loading import load_model
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.journal import read_journal

_EXAMPLES = 5
# Each metric of an iteration, with its heading and the factor that it is shown by.
_SCORES = {
    CRITERION: ("present F1@M", 100),
    f"alone_{CRITERION}": ("the same without the rescorer", 100),
    "valid_present_f1@5": ("present F1@5", 100),
    "valid_absent_f1@5": ("absent F1@5", 100),
    "valid_phrases": ("phrases per document", 1),
    "discriminator_valid_real_score": ("discriminator on real", 1),
    "discriminator_valid_generated_score": ("discriminator on generated", 1),
}
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Run report</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
svg { width: 100%; height: auto } pre { white-space: pre-wrap } h3, td, pre { overflow-wrap: break-word }
table { border-collapse: collapse } tr { border-bottom: 1px solid #ddd } tbody th { white-space: nowrap }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.2rem .25rem 0 }
</style>"""
_logger = logging.getLogger(__name__)


def _element(tag: str, content: object) -> str:
    return f"<{tag}>{html.escape(str(content))}</{tag}>"


def _table(rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> Iterator[str]:
    """A row's first cell is its heading."""
    yield "<table>"
    if headings:
        yield f"<thead><tr>{''.join(_element('th', heading) for heading in headings)}</tr></thead>"
    yield "<tbody>"
    for label, *cells in rows:
        yield f"<tr>{_element('th', label)}{''.join(_element('td', cell) for cell in cells)}</tr>"
    yield "</tbody></table>"


def _iteration_labels(workdir: Workdir) -> dict[int, str]:
    labels = {number: f"iteration {number}" for number in workdir.iterations()}
    if labels:
        labels[workdir.best_iteration()] += " (chosen)"
    return labels


def _scores(workdir: Workdir, labels: dict[int, str]) -> Iterator[str]:
    yield "<h2>Scores</h2>"
    if not labels:
        yield "<p>No iteration has finished yet, so none is chosen.</p>"
        return
    summaries = {number: workdir.iteration(number).record.summary() for number in labels}
    shown = {name: form for name, form in _SCORES.items() if any(name in scores for scores in summaries.values())}
    yield _element(
        "p",
        f"The chosen iteration is {workdir.best_iteration()}, which has the highest present F1@M on the validation "
        "documents. The workdir predicts with it by default. Iteration 0 is the MLE generator. F1 is x 100.",
    )
    rows = []
    for number, scores in summaries.items():
        cells = [f"{factor * scores[name]:.2f}" if name in scores else "" for name, (_, factor) in shown.items()]
        rows.append([labels[number], *cells])
    yield from _table(rows, ["", *(heading for heading, _ in shown.values())])


def _endings(workdir: Workdir, lines: Sequence[Line]) -> Iterator[str]:
    yield "<h2>Why training stopped</h2>"
    yield _element("p", loop_ending(workdir))
    if endings := phase_endings(workdir, lines):
        yield from _table(endings, ["phase", "trains", "steps", "why it ended"])


def _curves(lines: Sequence[Line]) -> Iterator[str]:
    if figure := curves_figure(lines):
        svg = as_svg(figure)
        yield "<h2>Curves</h2>"
        yield svg[svg.index("<svg") :]


def _examples(workdir: Workdir, labels: dict[int, str], documents: Sequence[Document]) -> Iterator[str]:
    if not labels or not documents:
        return
    yield "<h2>Examples</h2>"
    try:
        registered_parts(workdir.config.encoder_parts)
    except KpganError as error:  # the rest of the page needs none of the user's code
        _logger.warning("no examples: %s", error)
        yield _element("p", f"There are none, since {error}, and then call kpgan_jax.report.")
        return
    results = {label: load_model(workdir.path, number, True).predict(documents) for number, label in labels.items()}
    for index, document in enumerate(documents):
        rows = [("gold", "; ".join(document.keyphrases))] if document.keyphrases else []
        for label, found in results.items():
            rows.append((label, "; ".join(phrase.text for phrase in found[index].keyphrases)))
        yield _element("h3", document.title or document.body[:100])
        yield from _table(rows)


def _record(workdir: Workdir) -> Iterator[str]:
    record = workdir.record() | {"config": workdir.config.as_stored()}
    yield "<h2>Record</h2><details><summary>Settings, data, versions and hardware</summary>"
    yield _element("pre", json.dumps(record, indent=2, ensure_ascii=False))
    yield "</details>"


def _example_documents(examples: object, columns: Columns) -> Reading:
    """The user's are read as the run's own data was."""
    if examples is None:
        return read_documents(locate(str(SAMPLE / "test.jsonl"), "test"))
    if isinstance(examples, str | os.PathLike):
        return read_documents(locate(os.fspath(examples), "test"), columns)
    return examples if isinstance(examples, Reading) else as_documents(examples, columns)


def write_report(folder: Path, output: Path, examples: object) -> None:
    """As `kpgan_jax.report`."""
    if output.suffix.lower() not in (".html", ".htm"):  # which no file of a workdir does
        raise UsageError(f"output must end in .html; got {output}")
    workdir = Workdir(folder)
    if not workdir.holds_run():
        raise KpganError(f"{folder}: not the workdir of a run, as it has no run.json")
    reading = _example_documents(examples, Columns.of(workdir.config))
    require_output("output", output, reading.locations)
    documents = list(islice(reading, _EXAMPLES))
    labels, lines = _iteration_labels(workdir), read_journal(workdir.path)
    parts = [
        _HEAD,
        _element("h1", folder.resolve().name),
        *_scores(workdir, labels),
        *_endings(workdir, lines),
        *_curves(lines),
        *_examples(workdir, labels, documents),
        *_record(workdir),
    ]
    with write_whole(output) as file:
        print(*parts, sep="\n", file=file)
