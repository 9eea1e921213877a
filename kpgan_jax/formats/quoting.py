"""Quotes in delimited text that break CSV's rules. A reading of them counts only if the row then fits its header."""

import re
from collections.abc import Sequence
from functools import cache

_LETTER = re.compile(r"[^\W\d_]")
_MOST_QUOTES = 1000  # in a row that is mended; the search for each one's partner can cross the whole row


@cache
def _cell_patterns(delimiter: str) -> list[re.Pattern[str]]:
    """Ways to read a cell with the separator before it. The first group is a quoted cell, the second a bare one."""
    mark = re.escape(delimiter)
    quoted_cells = (
        rf'"(.*?)"(?={mark}+"|{mark}*\Z)',  # IEEE Xplore quotes every cell, and doubles no quote inside
        rf'"((?:[^"]|"")*+)" *(?={mark}|\Z)',  # a bare cell merely starts with a quotation
        rf'"(.*?)" *(?={mark}|\Z)',
    )
    return [re.compile(rf"{mark}(?: *{quoted}|([^{mark}]*))", re.DOTALL) for quoted in quoted_cells]


def _unescaped(quoted: str) -> str:
    """Some writers put a backslash before each inner quote, and some double it."""
    if '\\"' in quoted:
        return quoted.replace('\\"', '"')
    return quoted if '"' in quoted.replace('""', "") else quoted.replace('""', '"')


def _is_cut_off(bare: str) -> bool:
    return bare.lstrip().startswith('"') and bare.count('"') % 2 == 1


def split_misquoted(text: str, delimiter: str, width: int) -> list[str] | None:
    """The cells of a row that the CSV parser refused or misread, or None if no reading gives `width` of them."""
    text = text.removesuffix("\n")
    if delimiter == "\t" and "\n" not in text and text.count("\t") < width:
        cells = text.split("\t")  # text holds no tabs, so most writers of this format never quote
        is_all_quoted = all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells if cell)
        return [_unescaped(cell[1:-1]) for cell in cells] if is_all_quoted else cells
    if text.count('"') > _MOST_QUOTES:
        return None
    for pattern in _cell_patterns(delimiter):
        found = pattern.findall(delimiter + text)
        if len(found) == width and not any(_is_cut_off(bare) or "\n" in bare for _, bare in found):
            return [bare or _unescaped(quoted) for quoted, bare in found]
    return None


def is_row(line: str, delimiter: str, width: int) -> bool:
    """Whether a line has the cells of a whole row."""
    return width > 1 and split_misquoted(line, delimiter, width) is not None and line.count(delimiter) >= width - 1


def has_space_before_quote(cells: Sequence[str], line: str, delimiter: str) -> bool:
    """Whether the parser took the quote of `a, "b, c"` for text."""
    if delimiter == "\t" or ' "' not in line:
        return False
    padded = (cell for cell in cells if cell.startswith(" ") and cell.lstrip(" ").startswith('"'))
    return any(delimiter + cell in line for cell in padded)


def _is_bare_row(line: str, delimiter: str, width: int) -> bool:
    """Unlike a line of prose, it has no space after a comma."""
    cells = line.split(delimiter)
    is_prose = delimiter != "\t" and f"{delimiter} " in line
    return len(cells) == width and not is_prose and len(list(filter(_LETTER.search, cells))) > 1


def has_swallowed(cells: Sequence[str], lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether a quote that was text made one cell of what are several cells or rows."""
    if (len(lines) == 1 and len(cells) >= width) or not _is_bare_row(lines[0], delimiter, width):
        return False
    later = [_is_bare_row(line, delimiter, width) for line in lines[1:] if line.strip()]
    if delimiter == "\t":
        return not later or any(later)
    return len(later) > 1 and all(later)
