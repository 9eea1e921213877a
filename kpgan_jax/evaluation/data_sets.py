"""The gold data of an evaluation: one set or several, from files or from memory."""

import os
import reprlib
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple, TypeGuard

from kpgan_jax.arguments import plain_value
from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError, UsageError
from kpgan_jax.evaluation.alignment import GoldSet
from kpgan_jax.formats.frames import is_frame
from kpgan_jax.formats.readers import Reading, as_documents, read_documents
from kpgan_jax.formats.shapes import may_be_columns
from kpgan_jax.locations.lookup import locate

_OF_TEXT_AND_GOLD = ("title_column", "abstract_column", "keyphrase_column", "keyphrase_separator")


class GivenData(NamedTuple):
    """The argument `data`, cut into its sets."""

    sets: list[object]  # each a path or records
    is_list: bool  # whether it was a list of sets, even of one


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    """In an argument of `evaluate` that could name a file, a string always does."""
    return isinstance(value, str | os.PathLike)


def is_plain_list(value: object) -> TypeGuard[Iterable[object]]:
    """Whether it is an ordered iterable, but no text, mapping or frame, and no file that is being read."""
    is_whole = is_frame(value) or isinstance(value, str | bytes | Mapping | Set | Reading)
    return isinstance(value, Iterable) and not is_whole


def _is_set(value: object) -> bool:
    return is_path(value) or is_frame(value) or is_plain_list(value) or isinstance(value, Reading)


def given_data(data: object, columns: Columns) -> GivenData:
    """A list of records is one set. A list of paths, frames or lists is several."""
    if not _is_set(data) and not isinstance(data, Mapping | Document):
        raise UsageError(f"data must be a path, records or a list of data sets; got {reprlib.repr(data)}")
    if not is_plain_list(data):
        return GivenData([data], is_list=False)
    if not (items := list(map(plain_value, data))):
        raise UsageError("data names no data set")
    sets = [item for item in items if _is_set(item)]
    if len(sets) == len(items):
        return GivenData(sets, is_list=True)
    if sets:
        raise UsageError(
            f"data mixes records with {reprlib.repr(sets[0])}; give the records of each data set as a list of their own"
        )
    if all(may_be_columns(item, columns) for item in items):
        raise UsageError(
            "each item of data could be a record or a mapping of columns; give a data set as a frame,"
            " or a record's text as one string"
        )
    return GivenData([items], is_list=False)


def _require_unread(name: str, source: object, columns: Columns) -> None:
    """Fields were chosen in reading. To ignore another choice would score other gold than is meant."""
    named = [keyword for keyword in _OF_TEXT_AND_GOLD if getattr(columns, keyword)]
    records = source if isinstance(source, list) else [source]
    if named and any(isinstance(record, Document | Reading) for record in records):
        raise UsageError(f"{name} has been read already, so give {named[0]} to kpgan_jax.read instead")


def _read_set(keyword: str, source: object, columns: Columns) -> GoldSet:
    if is_path(source):
        name = os.fspath(source)
        reading = read_documents(locate(name, "test"), columns)
        return GoldSet(name, list(reading), columns, len(reading.skipped), reading.locations)
    source = list(source) if is_plain_list(source) else source
    _require_unread(keyword, source, columns)
    if isinstance(source, Reading):
        name = source.locations[0].name if len(source.locations) == 1 else keyword
        return GoldSet(name, list(source), columns, len(source.skipped), source.locations)
    try:
        reading = as_documents(source, columns)
        return GoldSet(keyword, list(reading), columns, len(reading.skipped))
    except KpganError as error:
        raise type(error)(f"{keyword}: {error}") from error


def read_sets(data: GivenData, columns: Columns) -> list[GoldSet]:
    """A set in memory is named after its place in the argument: `data`, or `data[0]`."""
    return [
        _read_set(f"data[{index}]" if data.is_list else "data", source, columns)
        for index, source in enumerate(data.sets)
    ]
