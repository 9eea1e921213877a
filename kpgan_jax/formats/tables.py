"""What delimited text and spreadsheets share: a header among the first rows, and a record for each row below it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError
from kpgan_jax.formats.records import Records, Unreadable
from kpgan_jax.formats.roles import find_roles, listed_names, plain_name, require_roles

Row = tuple[list[str] | Unreadable, str]  # its cells, and the words that name it in a message

ROWS_SEARCHED = 50  # for the header, which can have a title and notes above it
_ROWS_AFTER_A_CANDIDATE = 8  # that are searched for a better one; few, since a pipe has to wait for them
_LONGEST_NAME = 200
_FENCE = "```"  # around a table that was copied from Markdown
_logger = logging.getLogger(__name__)


def header_rank(cells: Sequence[str], columns: Columns) -> int:
    """How many roles these cells would name as a header. 0 if none of them is a text."""
    roles = find_roles(tuple(cell[:_LONGEST_NAME] for cell in cells[:1000]), columns)
    if roles.found == 1 and any(len(cell) > _LONGEST_NAME or cell.isdigit() for cell in cells):
        return 0  # a record in which one cell happens to say "Abstract" or "Summary"
    return roles.found if roles.text_fields else 0


def is_search_over(ranks: Sequence[int]) -> bool:
    """Whether the header is among the rows that have these ranks. One known name may be a mere heading."""
    if ranks[-1] > 1 or len(ranks) >= ROWS_SEARCHED:
        return True
    return 1 in ranks[:-_ROWS_AFTER_A_CANDIDATE]


def _filled(cells: list[str] | Unreadable) -> list[str]:
    return [] if isinstance(cells, Unreadable) else [cell for cell in cells if cell.strip()]


def _split_at_header(rows: Iterator[Row], columns: Columns) -> tuple[list[Row], list[Row]]:
    """The rows above the header, and those that were read from the header on."""
    head: list[Row] = []
    ranks: list[int] = []
    for row in rows:
        head.append(row)
        ranks.append(header_rank(_filled(row[0]), columns))
        if is_search_over(ranks):
            break
    widths = [len(cells) if len(_filled(cells)) > 1 else 0 for cells, _ in head]  # a lone cell is rather a heading
    place = max(range(len(head)), key=lambda index: (ranks[index], widths[index]), default=0)
    return head[:place], head[place:]


def _field_names(header: list[str], columns: Columns, origin: str) -> list[str]:
    """A repeated name gets its column's number, so that no column is lost."""
    firsts = {name: index for index, name in reversed(list(enumerate(header)))}
    names = [name if firsts[name] == index else f"{name}.{index + 1}" for index, name in enumerate(header)]
    roles = require_roles(tuple(names), columns, origin)
    if repeated := [name for name in roles.text_fields if header.count(name) > 1]:
        raise KpganError(f"{origin}: several columns are named {repeated[0]}")
    if columns.keyphrase_column and not roles.keyphrases:
        found = listed_names(names)
        raise KpganError(f"{origin}: no field for keyphrase_column={columns.keyphrase_column}; found {found}")
    return names


def _record(cells: list[str], names: Sequence[str]) -> dict[str, str] | Unreadable:
    surplus = len(cells) - len(names)
    if surplus > 0 and "".join(cells[len(names) :]).strip():
        # Scopus gives some records more funding columns than its header names.
        funding = [index for index, name in enumerate(names) if plain_name(name).startswith("fundingtext")]
        if not funding:
            advice = "a cell that holds the separator needs quotes"
            return Unreadable(f"{len(cells)} cells under a header of {len(names)}; {advice}")
        start, end = funding[-1], funding[-1] + surplus + 1
        cells = [*cells[:start], " ".join(filter(None, cells[start:end])), *cells[end:]]
    return dict(zip_longest(names, cells[: len(names)], fillvalue=""))


def _is_stray(cells: list[str], header: list[str]) -> bool:
    """Whether a row has text only to the right of the last column that has a name."""
    first = next(index for index, cell in enumerate(cells) if cell.strip())
    return 0 < first < len(header) and not "".join(header[first:]).strip()


def _note_key(cells: list[str] | Unreadable) -> tuple[str, int]:
    """What a note is known again by: its first text, and how many cells have text."""
    filled = _filled(cells)
    return filled[0], len(filled)


def _notes(above_header: list[Row]) -> set[tuple[str, int]]:
    notes = {_note_key(cells) for cells, _ in above_header if _filled(cells)}
    if any(text.startswith(_FENCE) for text, _ in notes):
        notes.add((_FENCE, 1))  # the fence that closes the table
    return notes


def table_records(rows: Iterable[Row], columns: Columns) -> Records:
    """A record for each row below the header.

    Empty rows are passed over. So are the header and the notes above it, where joined files repeat them.
    """
    rows = (row for row in rows if isinstance(row[0], Unreadable) or any(map(str.strip, row[0])))
    above, head = _split_at_header(rows, columns)
    if not head:
        return
    header, origin = head[0]
    if isinstance(header, Unreadable):
        raise KpganError(f"{origin}: {header.cause}")
    names = _field_names(header, columns, origin)
    rank = header_rank(header, columns)
    text_name = find_roles(tuple(names), columns).text_fields[0]
    notes = _notes(above)
    for cells, origin in chain(head[1:], rows):
        if isinstance(cells, Unreadable):
            yield cells, origin
        elif cells == header or (rank > 1 and text_name in cells and header_rank(cells, columns) >= rank):
            header = cells
            names = _field_names(header, columns, origin)
        elif not header[-1] and _is_stray(cells, header):
            _logger.warning("%s: a cell outside the table is not read", origin)
        elif not notes or _note_key(cells) not in notes:
            yield _record(cells, names), origin
