"""Parquet, with a record for each row."""

from typing import IO, TYPE_CHECKING

from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError, first_line
from kpgan_jax.formats.records import Records

if TYPE_CHECKING:
    import pyarrow


def column_values(column: "pyarrow.Array") -> list[object]:
    """The cells of an Arrow array as Python's values."""
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):  # such as a date beyond Python's range, which must not stop the reading
        return column.cast("string").to_pylist()


def read_parquet(file: IO[bytes], name: str, columns: Columns) -> Records:
    """Reads a record from each row, holding one batch of rows at a time."""
    import pyarrow.parquet

    number = 0
    try:
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches(1024):
            names = batch.schema.names
            for row in zip(*map(column_values, batch.columns), strict=True):
                number += 1
                yield dict(zip(names, row, strict=True)), f"{name}, row {number}"
    except (OSError, pyarrow.ArrowException) as error:
        raise KpganError(f"{name}: cannot be read as Parquet ({first_line(error)})") from error
