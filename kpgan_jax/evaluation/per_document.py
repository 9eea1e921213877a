"""Writes every document's own scores, for error analysis or for another significance test."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from kpgan_jax.errors import UsageError
from kpgan_jax.evaluation.metrics import Scores
from kpgan_jax.evaluation.report import ScoredSet
from kpgan_jax.evaluation.scoring import KINDS
from kpgan_jax.formats.delimited import spreadsheet_cell
from kpgan_jax.runtime.files import at_home, write_whole


class _Row(NamedTuple):
    labels: dict[str, object]
    scores: dict[str, Scores]  # by kind


def _write_csv(rows: Iterable[_Row], file: IO[str]) -> None:
    writer = csv.writer(file)
    for index, (labels, by_kind) in enumerate(rows):
        scores = {f"{kind}_{name}": value for kind in KINDS for name, value in by_kind[kind].items()}
        if index == 0:
            writer.writerow([*labels, *scores])
        writer.writerow([*map(spreadsheet_cell, labels.values()), *scores.values()])


def _write_json_lines(rows: Iterable[_Row], file: IO[str]) -> None:
    file.writelines(json.dumps({**labels, **scores}, default=str) + "\n" for labels, scores in rows)


_WRITERS: dict[str, Callable[[Iterable[_Row], IO[str]], None]] = {".csv": _write_csv, ".jsonl": _write_json_lines}


def per_document_path(name: str | Path) -> Path:
    """The file to write, whose ending must name a format."""
    if (path := at_home(name)).suffix.lower() not in _WRITERS:
        raise UsageError(f"per_document must end in {' or '.join(_WRITERS)}; got {name}")
    return path


def _rows(system: str, scored: ScoredSet) -> Iterator[_Row]:
    for index, identifier in enumerate(scored.ids):
        labels = {"data": scored.name, "system": system, "run": scored.run, "id": identifier}
        yield _Row(labels, {kind: scored.documents[kind][index] for kind in KINDS})


def write_per_document(path: Path, systems: Mapping[str, Sequence[Sequence[ScoredSet]]]) -> None:
    """A row for each scored document, in each run on each data set of each named system."""
    rows = (row for name, sets in systems.items() for runs in sets for run in runs for row in _rows(name, run))
    with write_whole(path) as file:
        _WRITERS[path.suffix.lower()](rows, file)
