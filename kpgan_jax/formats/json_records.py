"""JSON Lines, and JSON files that hold a collection of records."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError
from kpgan_jax.formats import shapes
from kpgan_jax.formats.output import UNPRINTABLE, Results
from kpgan_jax.formats.records import MOST_CHARACTERS, TOO_LARGE, Records, Unreadable
from kpgan_jax.formats.roles import find_roles
from kpgan_jax.formats.streams import Line, cut_lines, read_whole

SIGNATURE = re.compile(r'\s*(\{\s*("|$)|\[\s*([{"]|$))')
MOST_NESTING = 100
MOST_FILE_CHARACTERS = 2**29
_TOO_DEEP = f"nested deeper than the limit of {MOST_NESTING} levels"
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,\ufeff]*")
_INDENT = re.compile(r"[ \t]*")


def _is_too_deep(value: Iterable[object]) -> bool:
    level = [value]
    for _ in range(MOST_NESTING):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [member for group in members for member in group if isinstance(member, (dict, list))]
        if not level:
            return False
    return True


def _decode(text: str, start: int) -> tuple[object, int]:
    """The value that starts there, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise json.JSONDecodeError(_TOO_DEEP, text, start) from None
    except json.JSONDecodeError:
        raise
    except ValueError as error:  # an integer of thousands of digits
        raise json.JSONDecodeError(str(error), text, start) from error
    brackets = text.count("[", start, end) + text.count("{", start, end)
    if brackets > MOST_NESTING and isinstance(value, dict | list) and _is_too_deep(value):
        raise json.JSONDecodeError(_TOO_DEEP, text, start)
    return value, end


def _line_value(line: str) -> object:
    """The value of a line, or `Unreadable`."""
    if len(line) > MOST_CHARACTERS:
        return Unreadable(TOO_LARGE)
    try:
        value, end = _decode(line, len(line) - len(line.lstrip()))
    except json.JSONDecodeError as error:
        cause = error.msg if error.msg == _TOO_DEEP else f"not a line of JSON ({error.msg}, column {error.colno})"
        return Unreadable(cause)
    return Unreadable(f"not a line of JSON (Extra data, column {end + 1})") if line[end:].strip() else value


def parse_line(line: str, origin: str) -> Any:
    """The value of one line of JSON."""
    if isinstance(value := _line_value(line), Unreadable):
        raise KpganError(f"{origin}: {value.cause}")
    return value


def is_record(line: str, columns: Columns) -> bool:
    """Whether a line is an object with a title, an abstract or a text."""
    value = _line_value(line) if line.startswith("{") else None
    return isinstance(value, dict) and bool(find_roles(tuple(value), columns).text_fields)


def _from_lines(lines: Iterable[Line], columns: Columns) -> Records:
    """Lines can be pages of records, as a web service returns them, up to the first that is itself a record."""
    has_pages = True
    for line, origin in cut_lines(lines):
        if line.isspace() or not line:
            continue
        value = _line_value(line)
        if has_pages and (page := shapes.from_wrapper(value, columns)) is not None:
            yield from ((record, f"{origin}, record {number}") for number, record in enumerate(page, 1))
        else:
            has_pages = has_pages and not is_record(line, columns)
            yield value, origin


def _after_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _next_member(text: str, start: int) -> int:
    """Where the next line opens an object as far in as the one at `start`, or -1."""
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    found = text.find(f"\n{indent}{{", start) if _INDENT.fullmatch(indent) else -1
    return found if found < 0 else found + 1 + len(indent)


def _members(text: str, start: int, name: str) -> Records:
    """Those of a list that is not JSON as a whole. Past a bad one, the layout shows where the next begins."""
    start = _after_gap(text, start + 1)
    line = 1
    counted = 0  # how far the lines have been counted
    while start < len(text) and text[start] != "]":
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _decode(text, start)
        except json.JSONDecodeError as error:
            place = f"{name}, line {error.lineno}"
            cause = f"not JSON ({error.msg}, column {error.colno})"
            end = _next_member(text, start)
            is_last = end < 0 and text.find("{", error.pos) < 0
            if end < 0 and not is_last:
                raise KpganError(f"{place}: {cause}, and what follows cannot be read") from error
            yield Unreadable(cause), place
            if is_last:
                return
        else:
            yield value, f"{name}, line {line}"
        start = _after_gap(text, end)
    if text[start:].strip() != "]":
        line = text.count("\n", 0, start) + 1
        raise KpganError(f"{name}, line {line}: not JSON (the list does not end here)")


def _from_text(text: str, name: str, columns: Columns) -> Records:
    """One value, or several in a row, as joined files and `jq` have them."""
    start = _after_gap(text, 0)
    number = 0  # of the last record, from 1
    while start < len(text):
        try:
            value, end = _decode(text, start)
        except json.JSONDecodeError as error:
            if text[start] == "[":
                yield from _members(text, start, name)
                return
            yield Unreadable(f"not JSON ({error.msg}, column {error.colno})"), f"{name}, line {error.lineno}"
            number += 1
            start = _next_member(text, start)
            if start < 0:
                return
            continue
        for record in shapes.records_in(value, columns, name):
            number += 1
            yield record, f"{name}, record {number}"
        start = _after_gap(text, end)


def _peek(lines: Iterator[Line], head: list[Line], count: int) -> list[str]:
    """The next lines that are not blank. All that are passed join `head`."""

    def filled() -> Iterator[str]:
        for line in lines:
            head.append(line)
            if line[0].strip():
                yield line[0]

    return list(islice(filled(), count))


def _has_record_lines(lines: Iterator[Line], head: list[Line], name: str, columns: Columns) -> bool:
    """Whether this is JSON Lines. A first line that is a record tells at once, so that a pipe need not wait."""
    first = "".join(_peek(lines, head, 1))
    value = _line_value(first)
    is_named_so = name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
    if len(first) > MOST_CHARACTERS:
        return is_named_so and not first.lstrip().startswith("[")
    if isinstance(value, Unreadable):  # a bad first record, or the start of a value of many lines
        opens_list = first.lstrip().startswith("[")
        if is_named_so and not opens_list and first.strip() != "{":
            return True
        others = [] if opens_list else _peek(lines, head, 2)
        return bool(others) and all(isinstance(_line_value(line), dict) for line in others)
    if isinstance(value, list) or shapes.may_be_columns(value, columns):
        return bool(_peek(lines, head, 1))
    return True


def read_json(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Reads JSON Lines or one JSON value, under either ending: data sets often call JSON Lines `.json`."""
    lines = iter(lines)
    head: list[Line] = []
    if _has_record_lines(lines, head, name, columns):
        return _from_lines(chain(head, lines), columns)
    text = read_whole(chain(head, lines), MOST_FILE_CHARACTERS)
    if text is None:
        raise KpganError(f"{name}: over the limit of {MOST_FILE_CHARACTERS:,} characters; save it as JSON Lines")
    return _from_text(text, name, columns)


def _escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"


def write_json_lines(results: Results, file: IO[str]) -> None:
    """Writes an object for each document: its id, and its keyphrases with their scores and spans."""
    for _, prediction in results:
        record = {"id": prediction.id, "keyphrases": list(map(vars, prediction.keyphrases))}
        line = json.dumps(record, ensure_ascii=False, default=str)
        print(UNPRINTABLE.sub(_escape, line), file=file)
