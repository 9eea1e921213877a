"""Cuts the argument `predictions` into data sets and runs. A run is what one seed of a system predicts for one set."""

import os
import reprlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kpgan_jax.arguments import plain_value
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction
from kpgan_jax.errors import UsageError
from kpgan_jax.evaluation.data_sets import GivenData, is_path, is_plain_list
from kpgan_jax.formats.frames import frame_rows, is_frame
from kpgan_jax.formats.output import PREDICTED_COLUMN
from kpgan_jax.formats.readers import Reading


class GivenRun(NamedTuple):
    """One run's predictions, which are not yet lined up with the documents."""

    name: str  # a path, or the run's place in the argument
    items: Sequence[object] | None  # one for each document; None for a file


def _listed(value: object) -> object:
    """An iterator as a list, so that it can be looked into."""
    return list(value) if is_plain_list(value) else plain_value(value)


def _is_of_one_document(value: object) -> bool:
    """Whether it is a document's predictions, rather than one phrase."""
    if isinstance(value, Mapping):
        return "keyphrases" in value or PREDICTED_COLUMN in value
    return isinstance(value, Prediction | Document) or is_plain_list(value)


def _is_run(value: object) -> bool:
    if isinstance(value, list):
        is_streamed_pair = bool(value) and isinstance(value[0], Document) and isinstance(value[-1], Prediction)
        return any(map(_is_of_one_document, value)) and not is_streamed_pair
    return is_path(value) or is_frame(value) or isinstance(value, Reading)


def _run(keyword: str, value: object) -> GivenRun:
    if is_path(value):
        return GivenRun(os.fspath(value), None)
    if (rows := frame_rows(value)) is not None:
        return GivenRun(keyword, list(rows))
    if isinstance(value, list | Reading) or is_frame(value):
        return GivenRun(keyword, list(value))  # type: ignore[call-overload]
    raise UsageError(
        f"{keyword} must be a path, a frame or a list with an item for each document; got {reprlib.repr(value)}"
    )


def _runs_of_set(keyword: str, value: object) -> list[GivenRun]:
    if not isinstance(value, list):
        return [_run(keyword, value)]
    items = list(map(_listed, value))
    runs = list(filter(_is_run, items))
    if not runs:
        return [_run(keyword, items)]
    if len(runs) < len(items):
        raise UsageError(
            f"{keyword} mixes single documents' predictions with {reprlib.repr(runs[0])}, which stands for a whole run;"
            " give each document's phrases as a list of strings"
        )
    return [_run(f"{keyword}[{index}]", run) for index, run in enumerate(runs)]


def given_runs(keyword: str, predictions: object, data: GivenData) -> list[list[GivenRun]]:
    """The runs of each data set. Where `data` is a list of sets, `predictions` has an entry for each.

    A list of one set can also take its entry as it stands, which is how the shell gives several files for it.
    """
    predictions, sets = _listed(predictions), len(data.sets)
    entries = list(map(_listed, predictions)) if isinstance(predictions, list) else [predictions]
    if data.is_list and isinstance(predictions, list) and len(entries) == sets:
        return [_runs_of_set(f"{keyword}[{index}]", entry) for index, entry in enumerate(entries)]
    if sets == 1:
        return [_runs_of_set(keyword, entries if isinstance(predictions, list) else predictions)]
    raise UsageError(
        f"{keyword}: give one prediction file per data set; got {len(entries)} for {sets}. To average over seeds,"
        " score one data set at a time, or in Python give a list of files for each"
    )
