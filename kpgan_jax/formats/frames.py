"""The rows of pandas, Polars and Arrow objects. They are told by their classes, so no such library is imported."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from kpgan_jax.formats.parquet import column_values

Frame: TypeAlias = Any  # a table or a column, of a library that need not be installed

_LIBRARIES = {"pandas", "polars", "pyarrow", "datasets"}
_ROWS_AT_ONCE = 1024


def _library(value: object) -> str | None:
    """That of the value's class, or of a class that it derives from."""
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((package for package in packages if package in _LIBRARIES), None)


def is_frame(value: object) -> bool:
    """Whether it is a table or a column of pandas, Polars, Arrow or `datasets`."""
    return hasattr(value, "iloc") or (_library(value) is not None and not isinstance(value, Mapping))


def is_table(value: object) -> bool:
    """Whether it is a frame of named columns."""
    return is_frame(value) and any(hasattr(type(value), name) for name in ("columns", "column_names"))


def _as_texts(cells: Iterable[object]) -> Iterator[object]:
    """A missing cell of a lone column is an empty text, so that it keeps its place."""
    return ("" if cell is None else cell for cell in cells)


def _pandas_rows(frame: Frame) -> Iterator[object]:
    for first in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.iloc[first : first + _ROWS_AT_ONCE]
        cells = part.astype(object).where(part.notna(), None)
        yield from cells.to_dict("records") if cells.ndim == 2 else _as_texts(cells)


def _polars_rows(frame: Frame) -> Iterator[object]:
    if hasattr(frame, "collect"):  # a LazyFrame
        frame = frame.collect()
    for first in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.slice(first, _ROWS_AT_ONCE)
        yield from part.to_dicts() if hasattr(part, "to_dicts") else _as_texts(part.to_list())


def _arrow_rows(frame: Frame) -> Iterator[object]:
    if not hasattr(frame, "slice"):  # a reader, a Dataset or a Scanner
        for batch in frame.to_batches() if hasattr(frame, "to_batches") else frame:
            yield from _arrow_rows(batch)
        return
    for first in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.slice(first, _ROWS_AT_ONCE)
        if hasattr(part, "columns"):
            names, rows = part.schema.names, zip(*map(column_values, part.columns), strict=True)
            yield from (dict(zip(names, row, strict=True)) for row in rows)
        else:
            yield from _as_texts(column_values(part))


def frame_rows(value: Frame) -> Iterable[object] | None:
    """A table's rows as dicts, or a column's cells. None for a value that is no such table or column."""
    library = _library(value)
    if hasattr(value, "iloc"):
        return _pandas_rows(value)
    if library == "polars" and hasattr(value, "slice"):
        return _polars_rows(value)
    if library == "pyarrow" and any(hasattr(value, name) for name in ("slice", "to_batches", "read_next_batch")):
        return _arrow_rows(value)
    return None


def is_stored_frame(value: object) -> bool:
    """Whether all rows of a Polars or Arrow table are at hand, even if it has no length. A reader's may yet come."""
    return _library(value) in ("polars", "pyarrow") and not isinstance(value, Iterator)
