"""CSV and its kin, spreadsheets and Parquet. Every cell of the first two stays the text that it shows."""

import csv
import logging
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from kpgan_jax.data.fields import MOST_CHARACTERS, Columns, Records, find_roles, plain_name, require_roles
from kpgan_jax.data.formats.streams import Line
from kpgan_jax.data.locations import Location
from kpgan_jax.errors import KpganError, first_line

Row = tuple[list[str], str]

_DELIMITERS = ",\t;|"
MOST_UNPACKED_BYTES = 2**30
_ROWS_SEARCHED = 50  # for the header, which can have a title and notes above it
_logger = logging.getLogger(__name__)


def _header_rank(cells: Sequence[str], columns: Columns) -> int:
    roles = find_roles(tuple(cell[:200] for cell in cells[:1000]), columns)
    return roles.has_text * sum(role not in (None, ()) for role in roles)


def _distinct(header: Sequence[str]) -> list[str]:
    """A repeated name gets its column's number, so that no column is lost."""
    firsts = {name: index for index, name in reversed(list(enumerate(header)))}
    return [name if firsts[name] == index else f"{name}.{index + 1}" for index, name in enumerate(header)]


def _fitted(cells: list[str], header: Sequence[str], origin: str) -> list[str]:
    surplus = len(cells) - len(header)
    if surplus <= 0 or not "".join(cells[len(header) :]).strip():
        return cells[: len(header)]
    # Scopus gives some records more funding columns than its header names.
    funding = [index for index, name in enumerate(header) if plain_name(name).startswith("funding text")]
    if not funding:
        cause = "a cell that holds the separator needs quotes"
        raise KpganError(f"{origin}: {len(cells)} cells under a header of {len(header)}; {cause}")
    start, end = funding[-1], funding[-1] + surplus + 1
    return [*cells[:start], " ".join(filter(None, cells[start:end])), *cells[end:]]


def _records(rows: Iterable[Row], columns: Columns) -> Records:
    rows = (row for row in rows if any(map(str.strip, row[0])))
    if not (head := list(islice(rows, _ROWS_SEARCHED))):
        return
    place = max(range(len(head)), key=lambda index: _header_rank(head[index][0], columns))
    header = _distinct(head[place][0])
    roles = require_roles(tuple(header), columns, head[place][1])
    if repeated := [name for name in (roles.title, roles.abstract, roles.text) if head[place][0].count(name) > 1]:
        raise KpganError(f"{head[place][1]}: several columns are named {repeated[0]}")
    for cells, origin in chain(head[place + 1 :], rows):
        yield dict(zip_longest(header, _fitted(cells, header, origin), fillvalue="")), origin


def _delimited_rows(lines: Iterable[Line], delimiter: str, quoted: bool) -> Iterator[Row]:
    origins: list[str] = []

    def texts() -> Iterator[str]:
        for line, origin in lines:
            origins[:] = origins or [origin]  # a row is named by the line that it starts on
            yield line.replace("\r\n", "\n").replace("\r", "\n")

    csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    try:
        for cells in csv.reader(texts(), delimiter=delimiter, quoting=quoting, strict=True):
            yield cells, origins.pop()
    except csv.Error as error:
        cause = f"a quote is unclosed or misplaced, or a cell is over {MOST_CHARACTERS:,} characters"
        raise KpganError(f"{origins[0]}: {cause} ({error})") from error


def best_delimiter(lines: Sequence[str], columns: Columns) -> tuple[int, str]:
    """The separator under which some line looks most like a header, and how many known fields that line has."""
    lines = [line[:20_000].strip("\r\n") for line in lines]

    def rank(delimiter: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=delimiter), []) for line in lines]
        return max((_header_rank(cells, columns) for cells in rows), default=0), len(rows[0]) if rows else 0

    return rank(delimiter := max(_DELIMITERS, key=rank))[0], delimiter


def read_delimited(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    lines = iter(lines)
    head = list(islice(lines, _ROWS_SEARCHED))
    known, delimiter = best_delimiter([line for line, _ in head], columns)
    if known == 1 and ".tsv" in name.lower() and not any(delimiter in line for line, _ in head[:1]):
        delimiter = "\t"  # a single column
    is_web_of_science = bool(head) and head[0][0].startswith("PT\t")  # which never quotes
    return _records(_delimited_rows(chain(head, lines), delimiter, not is_web_of_science), columns)


def _shown(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _sheets(location: Location) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(location.path):
            with zipfile.ZipFile(location.path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
                    raise KpganError(f"{location.name}: unpacks to over {MOST_UNPACKED_BYTES:,} bytes; save it as CSV")
        with open(location.path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise KpganError(f"{location.name}: cannot be read as a spreadsheet ({first_line(error)})") from error


def read_spreadsheet(location: Location, columns: Columns) -> Records:
    """Every sheet that has a header."""
    tables = {
        name: [
            (list(map(_shown, cells)), f"{location.name}, sheet {name}, row {at}") for at, cells in enumerate(rows, 1)
        ]
        for name, rows in _sheets(location).items()
        if rows
    }
    headed = [name for name, rows in tables.items() if any(_header_rank(c, columns) for c, _ in rows[:_ROWS_SEARCHED])]
    for name, rows in tables.items():
        if name in headed or not headed:
            yield from _records(rows, columns)
        else:
            _logger.warning("%s: sheet %s has no title, abstract or text column, and is not read", location.name, name)


def read_parquet(location: Location, columns: Columns) -> Records:
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(location.path).iter_batches(1024)
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            yield record, f"{location.name}, row {number}"
    except (OSError, ValueError) as error:
        raise KpganError(f"{location.name}: cannot be read as Parquet ({first_line(error)})") from error
