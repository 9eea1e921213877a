"""Turns the values of a record's fields into a document."""

import math
import re
from collections.abc import Mapping
from datetime import date

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document, Fields
from kpgan_jax.errors import KpganError
from kpgan_jax.formats import openalex
from kpgan_jax.formats.keyphrase_lists import as_list, split_at, trimmed
from kpgan_jax.formats.records import Unreadable, require_size
from kpgan_jax.formats.roles import FieldName, Roles, find_roles, listed_names, require_roles

_PHRASE_NAMES = ("display_name", "keyword", "text", "name", "term", "value")  # where a keyphrase is an object
# What R, pandas, spreadsheets and citation indexes write in the place of a missing value.
_MISSING = re.compile(r"NA|#?N/A|n/a|nan|NaN|(?i:\[?(no (abstract|title)( is)?( available)?)\.?]?\.?)")
_NO_ABSTRACT = re.compile(rf"{_MISSING.pattern}|(?i:null|none|n\.a\.|(abstract )?not available\.?)")


def _value(record: Fields, name: FieldName) -> object:
    """None for a missing field, which pandas marks with NaN; and lists for NumPy's arrays."""
    value = None if name is None else record[name]
    if isinstance(value, str):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _as_text(value: object) -> str | None:
    """A string, a number or date as it is written, or a list of tokens or sentences. None for anything else."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        parts = [_as_text(part) for part in value]
        return None if None in parts else " ".join(filter(None, parts))
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return str(value) if isinstance(value, int | date) and not isinstance(value, bool) else None


def _text(record: Fields, name: FieldName, origin: str) -> str:
    value = _value(record, name)
    text = openalex.abstract_from_index(value) if openalex.is_index(name) else _as_text(value)
    if text is None:
        raise KpganError(f"{origin}: {name} must be text, not {type(value).__name__}")
    return text


def _phrase(item: object) -> str | None:
    if isinstance(item, Mapping):
        return next((_as_text(item[name]) for name in _PHRASE_NAMES if name in item), None)
    return _as_text(item)


def _phrases(value: object, origin: str, separator: str | None) -> tuple[str, ...] | None:
    """None for a field in no known form, which must not stop a prediction."""
    if isinstance(value, str):
        value = as_list(value, separator)
    items = value if isinstance(value, (list, tuple, set)) else [value]
    texts: list[str] = []
    for item in items:
        text = item if isinstance(item, str) else _phrase(item)
        if text is None:
            return None
        texts.append(text)
    if separator:
        texts = [part for text in texts for part in split_at(text, separator)]
    phrases = trimmed(texts)
    return () if len(phrases) == 1 and _MISSING.fullmatch(phrases[0]) else phrases


def _keyphrases(record: Fields, roles: Roles, origin: str, separator: str | None) -> tuple[str, ...] | None:
    keyphrases: list[str] = []
    for name in roles.keyphrases:
        if (phrases := _phrases(_value(record, name), origin, separator)) is None:
            return None
        keyphrases += phrases
    return tuple(keyphrases) if roles.keyphrases else None


def _title_and_body(record: Fields, roles: Roles, origin: str) -> tuple[str | None, str]:
    title = _text(record, roles.title, origin)
    body = _text(record, roles.abstract, origin)
    if _NO_ABSTRACT.fullmatch(body.strip()):
        body = ""
    if body and _MISSING.fullmatch(title.strip()):
        title = ""
    if body or roles.text is None:
        return title, body
    body = _text(record, roles.text, origin)
    if title and _NO_ABSTRACT.fullmatch(body.strip()):
        body = ""
    return title or None, body


def to_document(record: object, position: int, origin: str, columns: Columns) -> Document:
    """Reads a mapping of fields, or a text. A record with no id gets its position, from 0."""
    if isinstance(record, Unreadable):
        raise KpganError(f"{origin}: {record.cause}")
    record = {"text": record} if isinstance(record, str) else record
    if not isinstance(record, Mapping):
        raise KpganError(f"{origin}: a record must be an object with fields, not {type(record).__name__}")
    roles = require_roles(tuple(record), columns, origin)
    title, body = _title_and_body(record, roles, origin)
    require_size(len(title or "") + len(body), origin)
    keyphrases = _keyphrases(record, roles, origin, columns.keyphrase_separator)
    identifier = position if roles.id is None else _value(record, roles.id)
    return Document(identifier, title, body, keyphrases, origin=origin, record=record)


def require_keyphrases(document: Document, columns: Columns) -> None:
    """Refuses a document whose field of keyphrases is missing or in no known form. An empty one will do."""
    if document.keyphrases is not None:
        return
    names = tuple(document.record or ())
    if fields := find_roles(names, columns).keyphrases:
        raise KpganError(f"{document.origin}: {listed_names(fields)} must be a list of strings or one string")
    advice = f"found {listed_names(names)}. Name their field with --keyphrase_column" if names else "no _trg.txt"
    raise KpganError(f"{document.origin}: no keyphrases, which training needs; {advice}")
