"""Excel's and OpenDocument's workbooks. Every cell stays the text that it shows."""

import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO
from xml.etree.ElementTree import ParseError

from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError, first_line
from kpgan_jax.formats import tables
from kpgan_jax.formats.records import Records

Sheet = tuple[str, Iterable[Sequence[object]]]  # its name, and its rows from the first

MOST_UNPACKED_BYTES = 2**30
_MOST_EMPTY_CELLS = 5_000_000  # that calamine may build
_STATED_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d')
_ROW = re.compile(rb' r="(\d{1,7})"')
_logger = logging.getLogger(__name__)


def is_workbook(file: IO[bytes]) -> bool:
    """Whether a zip archive holds a workbook, and not a Word document, say. A damaged one may."""
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            is_open_document = "mimetype" in names and b"spreadsheet" in archive.open("mimetype").read(100)
            return is_open_document or any(name.startswith("xl/") for name in names)
    except zipfile.BadZipFile:
        return True


def _corner(sheet: IO[bytes]) -> tuple[bytes, int]:
    """The last column and row of a sheet's XML. Most programs state them at its start."""
    start = sheet.read(2**12)
    if stated := _STATED_CORNER.search(start):
        return stated[1], int(stated[2])
    columns = {b"A"}
    height = 1
    for block in chain([start], iter(partial(sheet.read, 2**22), b"")):
        columns.update(_COLUMN.findall(block))
        height = max([height, *map(int, _ROW.findall(block))])
    return max(columns, key=lambda name: (len(name), name)), height


def _area(sheet: IO[bytes]) -> int:
    """How many cells the rectangle around a sheet's cells has."""
    column, height = _corner(sheet)
    width = 0
    for letter in column:
        width = 26 * width + letter - ord("A") + 1
    return width * height


def _is_sparse(file: IO[bytes], name: str) -> bool:
    """Whether a stray cell lies far from the others. calamine would build every cell between them."""
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
            raise KpganError(f"{name}: unpacks to over {MOST_UNPACKED_BYTES:,} bytes; save it as CSV")
        sheets = (member for member in members if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename))
        return any(_area(archive.open(sheet)) > max(_MOST_EMPTY_CELLS, sheet.file_size) for sheet in sheets)


def _dense_sheets(file: IO[bytes]) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_filelike(file) as book:
        for name in book.sheet_names:
            yield name, book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _sparse_sheets(file: IO[bytes]) -> Iterator[Sheet]:
    """openpyxl is several times slower for each cell, but builds only those that exist."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which are not read
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        yield sheet.title, sheet.iter_rows(values_only=True)


def _shown(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def _rows(sheet: Sheet, name: str) -> list[tuple[list[str], str]]:
    """Without the empty rows and columns, of which a stray cell can bring millions."""
    title, values = sheet
    rows: list[tuple[list[str], str]] = []
    for number, row in enumerate(values, 1):
        if row.count("") == len(row):
            continue
        cells = list(map(_shown, row))
        if "".join(cells).strip():
            rows.append((cells, f"{name}, sheet {title}, row {number}"))
    filled = sorted({index for cells, _ in rows for index, cell in enumerate(cells) if cell})
    return [(_in_columns(cells, filled), origin) for cells, origin in rows]


def _in_columns(cells: list[str], indices: list[int]) -> list[str]:
    return [cells[index] if index < len(cells) else "" for index in indices]


def _has_header(rows: list[tuple[list[str], str]], columns: Columns) -> bool:
    return any(tables.header_rank(cells, columns) for cells, _ in rows[: tables.ROWS_SEARCHED])


def read_spreadsheet(file: IO[bytes], name: str, columns: Columns) -> Records:
    """Reads a record from each row of every sheet that has a header."""
    from python_calamine import CalamineError

    try:
        read_sheets = _sparse_sheets if _is_sparse(file, name) else _dense_sheets
        file.seek(0)
        sheets = {sheet[0]: rows for sheet in read_sheets(file) if (rows := _rows(sheet, name))}
    except (CalamineError, OSError, zipfile.BadZipFile, zlib.error, ParseError, KeyError, ValueError) as error:
        raise KpganError(f"{name}: cannot be read as a spreadsheet ({first_line(error)})") from error
    headed = [title for title, rows in sheets.items() if _has_header(rows, columns)]
    for title, rows in sheets.items():
        if title in headed or not headed:
            yield from tables.table_records(rows, columns)
        else:
            _logger.warning("%s: sheet %s has no title, abstract or text column, and is not read", name, title)
