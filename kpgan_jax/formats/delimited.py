"""CSV, and its kin with tabs, semicolons or bars. Every cell stays the text that it shows."""

import csv
import json
import re
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, NamedTuple

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document, Fields
from kpgan_jax.formats import quoting, tables
from kpgan_jax.formats.output import PREDICTED_COLUMN, Results, joined_phrases
from kpgan_jax.formats.records import MOST_CHARACTERS, Records, Unreadable
from kpgan_jax.formats.streams import Line, cut_lines

DELIMITERS = ",\t;|"
_MISQUOTED = Unreadable(f"a quote is unclosed or misplaced, or a cell is over {MOST_CHARACTERS:,} characters")
_MOST_LINES_MENDED = 50
_NAME = re.compile(r"(?!\s)(\S+\s*){1,4}")
_FORMULA = re.compile(r"\s*(?![+-]\d+([.,]\d+)?$)[=+\-@]|[\t\r]")
_MOST_HEADER_CHARACTERS = 20_000


class Header(NamedTuple):
    """A line as a header. The greater of two is the likelier."""

    rank: int
    width: int
    delimiter: str


def _loose_cells(line: str, delimiter: str) -> list[str]:
    return next(
        csv.reader([line[:_MOST_HEADER_CHARACTERS].strip("\r\n")], delimiter=delimiter, skipinitialspace=True), []
    )


def as_header(line: str, columns: Columns) -> Header:
    """Reads a line as a header, under the separator that makes it most like one."""
    rows = {delimiter: _loose_cells(line, delimiter) for delimiter in DELIMITERS}
    headers = [Header(tables.header_rank(cells, columns), len(cells), mark) for mark, cells in rows.items()]
    return max(headers, key=lambda header: (header.rank, header.width))


def looks_like_table(lines: Sequence[str], columns: Columns) -> bool:
    """Whether these lines have equally many cells, and those of the first are names, though few of them are known."""
    header = as_header(lines[0], columns)
    if header.rank and (columns.title_column or columns.abstract_column):
        return True
    names = lines[0][:_MOST_HEADER_CHARACTERS].strip("\r\n").split(header.delimiter)
    fewest = 2 if header.rank or header.delimiter == "\t" else 3
    has_names = bool(names[0].strip() or header.width > 2) and all(_NAME.fullmatch(name) for name in names[1:])
    widths = {len(_loose_cells(line, header.delimiter)) for line in lines[1:]}
    return has_names and header.width >= fewest and widths == {header.width}


class _Lines(Iterator[str]):
    """Feeds the CSV parser, and takes back the lines of a row that it misread."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self._lines = iter(lines)
        self._returned: deque[Line] = deque()
        self.taken: list[Line] = []

    def __next__(self) -> str:
        line, origin = self._returned.popleft() if self._returned else next(self._lines)
        if "\r" in line:
            line = line.rstrip("\r\n") + "\n"
        self.taken.append((line, origin))
        return line

    def keep(self, count: int) -> None:
        """Returns all but the first `count` of the taken lines, to be read again."""
        self._returned.extendleft(reversed(self.taken[count:]))
        del self.taken[count:]


def _mend(lines: _Lines, header: Header) -> list[str] | Unreadable:
    """Reads the row again, with quotes that break the rules as text. It takes no line that is a row by itself."""
    lines.keep(1)
    text = lines.taken[0][0]
    if len(text) > MOST_CHARACTERS:
        return _MISQUOTED
    if cells := quoting.split_misquoted(text, header.delimiter, header.width):
        return cells
    last_of_row = 1
    while len(lines.taken) < _MOST_LINES_MENDED and (line := next(lines, None)) is not None:
        if len(line) > MOST_CHARACTERS or quoting.is_row(line, header.delimiter, header.width):
            break
        text += line
        if '"' in line:
            last_of_row = len(lines.taken)
            if cells := quoting.split_misquoted(text, header.delimiter, header.width):
                return cells
    lines.keep(last_of_row)
    return _MISQUOTED


def _rows(source: Iterable[Line], header: Header, columns: Columns) -> Iterator[tables.Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))
    lines = _Lines(source)
    delimiter = header.delimiter
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    while True:
        lines.taken.clear()
        cells: list[str] | Unreadable | None
        try:
            cells = next(reader, None)
        except csv.Error:
            cells = _mend(lines, header)
        else:
            if cells is None:
                return
            texts = [line for line, _ in lines.taken]
            if not reader.dialect.skipinitialspace and quoting.has_space_before_quote(cells, texts[0], delimiter):
                reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
                lines.keep(0)
                continue
            if len(texts[-1]) > MOST_CHARACTERS or quoting.has_swallowed(cells, texts, delimiter, header.width):
                cells = _mend(lines, header)
            elif len(cells) != header.width and tables.header_rank(cells, columns) > 1:
                header = header._replace(width=len(cells))  # of another file, which was joined to this one
        yield cells, lines.taken[0][1]


def read_delimited(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Reads a record from each row. The separator is the one under which an early line looks most like a header."""
    lines = cut_lines(lines)
    head: list[Line] = []
    headers: list[Header] = []
    for line in lines:
        head.append(line)
        if line[0].strip(DELIMITERS + " \r\n"):
            headers.append(as_header(line[0], columns))
            if tables.is_search_over([header.rank for header in headers]):
                break
    if not headers:
        return iter(())
    header = max(headers, key=lambda header: (header.rank, header.width))
    if not header.rank:
        header = next((header for header in headers if header.width > 1), header)
    if header.width == 1 and ".tsv" in name.lower():
        header = header._replace(delimiter="\t")
    if head[0][0].startswith("PT\t"):  # Web of Science, which never quotes
        rows = ((line.rstrip("\r\n").split("\t"), origin) for line, origin in chain(head, lines))
        return tables.table_records(rows, columns)
    return tables.table_records(_rows(chain(head, lines), header, columns), columns)


def spreadsheet_cell(value: object) -> str:
    """A value as text for a CSV file, which no spreadsheet runs as a formula."""
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = "; ".join(value)
    elif isinstance(value, dict | list | tuple):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _fields_with_id(document: Document) -> Fields:
    fields = document.record or {"title": document.title, "text": document.body}
    has_id = any(str(name).lower() == "id" for name in fields)
    return fields if has_id else {"id": document.id, **fields}


def write_csv(results: Results, file: IO[str]) -> None:
    """Writes every field of each record, and a last column of keyphrases.

    Rows wait in a temporary file, since the last record can still bring a column.
    """
    places: dict[str, int] = {}  # of the columns, by name
    with tempfile.TemporaryFile("w+") as waiting:
        for document, prediction in results:
            cells = {}
            for name, value in _fields_with_id(document).items():
                place = places.setdefault(str(name), len(places))
                cells[place] = spreadsheet_cell(value)
            row = [cells.get(place, "") for place in range(len(places))]
            print(json.dumps([row, spreadsheet_cell(joined_phrases(prediction, "; "))]), file=waiting)
        last_name = PREDICTED_COLUMN
        while last_name in places:
            last_name += "_new"
        writer = csv.writer(file)
        writer.writerow([*map(spreadsheet_cell, places or ["id"]), last_name])
        waiting.seek(0)
        for row, keyphrases in map(json.loads, waiting):
            padding = [""] * (len(places) - len(row))
            writer.writerow([*row, *padding, keyphrases])
