"""JSON Lines, and JSON files that hold a list of records."""

import json
from collections.abc import Iterable
from itertools import chain
from typing import Any

from kpgan_jax.data.fields import Columns, Records, find_roles
from kpgan_jax.data.formats.streams import Line
from kpgan_jax.data.formats.whole import read_whole
from kpgan_jax.errors import KpganError

MOST_NESTING = 100
_TOO_DEEP = f"nested deeper than the limit of {MOST_NESTING} levels"


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MOST_NESTING):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [member for group in members for member in group if isinstance(member, dict | list)]
        if not level:
            return False
    return True


def _loads(text: str, origin: str) -> Any:
    try:
        value = json.loads(text, strict=False)
    except RecursionError:
        raise KpganError(f"{origin}: {_TOO_DEEP}") from None
    if isinstance(value, dict | list) and text.count("[") + text.count("{") > MOST_NESTING and _is_too_deep(value):
        raise KpganError(f"{origin}: {_TOO_DEEP}")
    return value


def parse_line(line: str, origin: str) -> Any:
    try:
        return _loads(line, origin)
    except ValueError as error:
        cause = f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise KpganError(f"{origin}: not a line of JSON ({cause})") from error


def read_json_lines(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    return ((parse_line(line, origin), origin) for line, origin in lines if line.strip())


def _unwrapped(value: Any, columns: Columns) -> list[Any]:
    """A list of records, the one list of an object such as {"papers": [...]}, or a single record."""
    if isinstance(value, dict) and not find_roles(tuple(value), columns).has_text:
        lists = [member for member in value.values() if isinstance(member, list) and member]
        value = lists[0] if len(lists) == 1 and isinstance(lists[0][0], dict) else value
    return value if isinstance(value, list) else [value]


def read_json(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Data sets often call JSON Lines `.json` too: a first line that is a whole object, with more after it, tells."""
    lines, head, written = iter(lines), list[Line](), list[str]()
    while len(written) < 2 and (line := next(lines, None)):
        head.append(line)
        written += [line[0].strip()] if line[0].strip() else []
    if not written or (len(written) == 2 and written[0].startswith("{") and written[0].endswith("}")):
        return read_json_lines(chain(head, lines), name, columns)
    try:
        value = _loads(read_whole(chain(head, lines), name), name)
    except ValueError as error:
        place = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise KpganError(f"{name}{place}: not JSON ({getattr(error, 'msg', error)})") from error
    records = _unwrapped(value, columns)
    return ((item, head[0][1] if item is value else f"{name}, record {at}") for at, item in enumerate(records, 1))
