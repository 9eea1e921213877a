"""The records in a JSON value or a Python mapping, in the shapes that web services and pandas give a collection."""

from collections.abc import Iterable, Mapping, Sequence

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Fields
from kpgan_jax.errors import KpganError
from kpgan_jax.formats.roles import FieldName, Roles, find_roles

_COLLECTIONS = {"results", "result", "data", "items", "records", "papers", "articles", "documents", "works", "entries"}
_LONGEST_TOKEN = 40


def _has_text(value: object, columns: Columns) -> bool:
    return isinstance(value, Mapping) and bool(find_roles(tuple(value), columns).text_fields)


def _any_has_text(members: Iterable[object], columns: Columns) -> bool:
    return any(_has_text(member, columns) for member in members)


def _cells(column: object) -> object:
    return column.tolist() if hasattr(column, "tolist") else column


def _is_token(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) <= _LONGEST_TOKEN and len(cell.split()) <= 1


def _are_columns(table: Fields, roles: Roles) -> bool:
    """Whether lists hold a cell for each paper, and not the tokens or sentences of one."""
    texts = [cells for name in roles.text_fields if isinstance(cells := table[name], list | tuple)]
    if len(texts) < len(roles.text_fields):
        return False
    if roles.id is not None:
        return isinstance(table[roles.id], list | tuple)
    if len(texts) > 1 and len(set(map(len, texts))) == 1:
        return True
    first = texts[0]
    is_one_title = len(texts) > 1 and len(first) == 1
    has_flat_keyphrases = any(_is_flat_beside(table[name], first) for name in roles.keyphrases)
    return not (is_one_title or has_flat_keyphrases or all(map(_is_token, first)))


def _is_flat_beside(keyphrases: object, texts: Sequence[object]) -> bool:
    return not isinstance(keyphrases, list | tuple) or len(keyphrases) != len(texts)


def _from_lists(table: Fields, roles: Roles, origin: str) -> list[object]:
    lists = {name: cells for name, cells in table.items() if isinstance(cells, list | tuple)}
    lengths = {name: len(lists[name]) for name in (roles.id, *roles.text_fields, *roles.keyphrases) if name in lists}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{length} in {name}" for name, length in lengths.items())
        raise KpganError(f"{origin}: the columns differ in length: {found}")
    length = lengths[roles.text_fields[0]]
    lists = {name: cells for name, cells in lists.items() if len(cells) == length}
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def _from_indexed(table: Mapping[FieldName, Fields]) -> list[object]:
    """The rows of columns that hold their cells by the row's label."""
    labels = dict.fromkeys(label for column in table.values() for label in column)
    return [{name: column.get(label) for name, column in table.items()} for label in labels]


def from_columns(value: object, columns: Columns, origin: str) -> list[object] | None:
    """The rows of a mapping whose values are columns, as lists or by pandas' index. None for anything else."""
    if not isinstance(value, Mapping):
        return None
    table = {name: _cells(column) for name, column in value.items()}
    header, rows = table.get("columns"), table.get("data")
    if isinstance(header, list) and isinstance(rows, list):  # pandas' orient="split"
        names = list(map(str, header))
        return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]
    roles = find_roles(tuple(table), columns)
    if not roles.text_fields:
        return None
    indexed = {name: column for name, column in table.items() if isinstance(column, Mapping)}
    if len(indexed) == len(table):
        return _from_indexed(indexed)
    return _from_lists(table, roles, origin) if _are_columns(table, roles) else None


def may_be_columns(value: object, columns: Columns) -> bool:
    """Whether `from_columns` takes this for a table, sound or not."""
    try:
        return from_columns(value, columns, "") is not None
    except KpganError:
        return True


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, Mapping) for item in value)


def _best_list(lists: Iterable[list[object]], columns: Columns) -> list[object] | None:
    """The only one, or else the only one whose members have text."""
    lists = list(lists)
    if len(lists) > 1:
        lists = [members for members in lists if _any_has_text(members, columns)]
    return lists[0] if len(lists) == 1 else None


def from_wrapper(value: object, columns: Columns) -> list[object] | None:
    """The records of a list, of an object such as {"results": [...]}, or of one that has them by id. Or else None."""
    if not isinstance(value, Mapping):
        return value if isinstance(value, list) and _is_list_of_objects(value) else None
    roles = find_roles(tuple(value), columns)
    if roles.abstract is not None:
        return None
    named = [value[name] for name in value if name in _COLLECTIONS]
    if roles.text_fields:  # a collection can have a title of its own
        lists = (members for members in named if _is_list_of_objects(members) and _any_has_text(members, columns))
        return _best_list(lists, columns)
    if value and all(_has_text(member, columns) for member in value.values()):
        return [_with_id(member, key, columns) for key, member in value.items()]
    lists = (members for members in value.values() if _is_list_of_objects(members))
    if records := _best_list((part for part in lists if part in named or _any_has_text(part, columns)), columns):
        return records
    inner = (from_wrapper(member, columns) for member in value.values() if isinstance(member, Mapping))
    if records := _best_list(filter(None, inner), columns):
        return records
    return [] if any(isinstance(members, list) and not members for members in named) else None


def _with_id(record: Fields, key: object, columns: Columns) -> Fields:
    return {"id": key, **record} if find_roles(tuple(record), columns).id is None else record


def records_in(value: object, columns: Columns, origin: str) -> list[object]:
    """The records of a value that is the whole input. It is itself the only one, unless it has one of the shapes."""
    if isinstance(value, list):
        return value
    records = from_columns(value, columns, origin)
    if records is None:
        records = from_wrapper(value, columns)
    return [value] if records is None else records
