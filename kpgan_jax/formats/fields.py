"""Which of a record's fields are its id, title, text and keyphrases, and how they become a document."""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError
from kpgan_jax.formats import openalex
from kpgan_jax.text.escapes import entity_edits

Record = dict[str, Any]  # values by the names of their fields
Records = Iterator[tuple[object, str]]  # each a record or `Unreadable`, with the words that name its place in a message

MOST_CHARACTERS = 2**24  # of one record: five times War and Peace
TOO_LARGE = f"the record is over the limit of {MOST_CHARACTERS:,} characters"

# The usual names, and those of citation indexes, reference managers and the Hub's data sets, best first.
_IDS = ("id", "eid", "ut", "ut (unique wos id)", "key")
_TITLES = (
    *("title", "document title", "article title", "paper title", "item title", "title primary", "primary title", "ti"),
    *("display name", "dc title", "headline", "titel", "titre", "título", "titulo", "titolo", "标题", "题名"),
)
_ABSTRACTS = (
    *("abstract", "abstract note", "ab", "abstract text", "paper abstract", "article abstract", "original abstract"),
    "abstract inverted index",
)
_TEXTS = (
    *("text", "document", "full text", "content", "body", "summary", "description", "dc description"),
    *("zusammenfassung", "résumé", "resumen", "resumo", "摘要"),
)
_KEYPHRASES = (
    *((name,) for name in ("keyphrases", "author keywords", "keywords", "key phrases", "keyword", "de")),
    ("extractive keyphrases", "abstractive keyphrases"),
    ("manual tags", "automatic tags"),
    ("keywords display name",),
)
_PHRASE_NAMES = ("display_name", "keyword", "text", "name", "term", "value")  # where a keyphrase is an object
_NOT_IN_NAMES = re.compile(r"[\s_.,:-]+")
# What R, pandas, spreadsheets and citation indexes write in the place of a missing value.
_MISSING = re.compile(r"NA|#?N/A|n/a|nan|NaN|(?i:\[?(no (abstract|title)( is)?( available)?)\.?]?\.?)")
_NO_ABSTRACT = re.compile(rf"{_MISSING.pattern}|(?i:null|none|n\.a\.|(abstract )?not available\.?)")
_OTHER_SEPARATORS = [re.compile(pattern) for pattern in (r"[\r\n|·•]", r"(?!(?<=\d),\d),(?![^(]{0,80}\))")]
_LIST_LITERAL = re.compile(r"""\[\s*(?:['"].*['"]\s*)?]""", re.DOTALL)
_MOST_LITERAL_CHARACTERS = 100_000


class Unreadable(NamedTuple):
    """What a reader yields in the place of a bad record, so that it can go on to the next."""

    cause: str


class Roles(NamedTuple):
    """Names of fields, as the record spells them."""

    id: Any
    title: Any
    abstract: Any
    text: Any
    keyphrases: tuple[Any, ...]

    @property
    def text_fields(self) -> list[Any]:
        """Those of the title, abstract and text that the record has."""
        return [name for name in (self.title, self.abstract, self.text) if name is not None]

    @property
    def found(self) -> int:
        """How many of the roles have a field."""
        return len([role for role in self if role not in (None, ())])


def plain_name(name: object) -> str:
    """The same for `Abstract Note`, `abstract_note` and `abstractNote`."""
    return _NOT_IN_NAMES.sub("", str(name).lower())


@lru_cache(maxsize=256)
def find_roles(names: tuple[Any, ...], columns: Columns) -> Roles:
    """The fields that the user names, and for the other roles those with a usual name."""
    spelled = {plain_name(name): name for name in reversed(names)}

    def present(wanted: tuple[str, ...]) -> tuple[Any, ...]:
        return tuple(spelled[name] for name in map(plain_name, wanted) if name in spelled)

    def first(given: str | None, usual: tuple[str, ...]) -> Any:
        if given and given in names:
            return given
        return next(iter(present((given,) if given else usual)), None)

    groups = [(columns.keyphrase_column,)] if columns.keyphrase_column else _KEYPHRASES
    return Roles(
        first(columns.id_column, ("ut",) if {"pt", "ut"} <= spelled.keys() else _IDS),  # Web of Science's ID is no id
        first(columns.title_column, _TITLES),
        first(columns.abstract_column, _ABSTRACTS),
        None if columns.abstract_column else first(None, _TEXTS),
        next(filter(None, map(present, groups)), ()),
    )


def listed_names(names: Sequence[object]) -> str:
    """For a message."""
    return ", ".join(str(name)[:40] for name in names[:60]) or "nothing"


@lru_cache(maxsize=256)
def _lack(names: tuple[Any, ...], columns: Columns) -> str | None:
    """Why a record with these fields cannot be read, if it cannot."""
    roles = find_roles(names, columns)
    named = {"id_column": roles.id, "title_column": roles.title, "abstract_column": roles.abstract}
    missing = [flag for flag, field in named.items() if field is None and getattr(columns, flag)]
    if missing:
        flags = ", ".join(f"{flag}={getattr(columns, flag)}" for flag in missing)
        return f"no field for {flags}; found {listed_names(names)}"
    if not roles.text_fields:
        advice = "Name other fields with --title_column and --abstract_column"
        return f"a record needs title and abstract, or text; found {listed_names(names)}. {advice}"
    return None


def require_roles(names: tuple[Any, ...], columns: Columns, origin: str) -> Roles:
    """As `find_roles`, but some field must hold text, and the id, title and abstract that the user names must exist."""
    if lack := _lack(names, columns):
        raise KpganError(f"{origin}: {lack}")
    return find_roles(names, columns)


def require_keyphrases(document: Document, columns: Columns) -> None:
    """Refuses a document whose field of keyphrases is missing or in no known form. An empty one will do."""
    if document.keyphrases is not None:
        return
    names = tuple(document.record or ())
    if fields := find_roles(names, columns).keyphrases:
        raise KpganError(f"{document.origin}: {listed_names(fields)} must be a list of strings or one string")
    advice = f"found {listed_names(names)}. Name their field with --keyphrase_column" if names else "no _trg.txt"
    raise KpganError(f"{document.origin}: no keyphrases, which training needs; {advice}")


def require_size(characters: int, origin: str) -> None:
    """Refuses a record that is over the limit."""
    if characters > MOST_CHARACTERS:
        raise KpganError(f"{origin}: {TOO_LARGE}")


def _split(text: str, separator: str) -> list[str]:
    """The semicolon that closes an entity, as in `R&amp;D`, separates nothing."""
    if separator != ";" or "&" not in text:
        return text.split(separator)
    in_entities = {index for edit in entity_edits(text) for index in range(edit.start, edit.end)}
    cuts = [index for index, character in enumerate(text) if character == ";" and index not in in_entities]
    return [text[before + 1 : after] for before, after in pairwise([-1, *cuts, len(text)])]


def _listed(text: str, separator: str | None) -> Any:
    if separator:
        return _split(text, separator)
    if len(text) < _MOST_LITERAL_CHARACTERS and _LIST_LITERAL.fullmatch(text.strip()):
        try:  # as pandas writes a list or an array into a cell
            return ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", text.strip()))
        except (ValueError, SyntaxError, MemoryError, RecursionError):
            pass
    if len(parts := _split(text, ";")) > 1:
        return parts
    for pattern in _OTHER_SEPARATORS:
        if len(parts := pattern.split(text.strip())) > 1:
            return parts
    return [text]


def _trimmed(phrases: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, phrases)))


def split_phrases(value: object, origin: str, separator: str | None = ";") -> tuple[str, ...]:
    """Keyphrases from a list, or from one string. With no `separator`, the string shows what separates them."""
    if isinstance(value, str):
        value = _listed(value, separator)
    if not isinstance(value, list | tuple) or not all(isinstance(phrase, str) for phrase in value):
        raise KpganError(f"{origin}: keyphrases must be a list of strings or one string separated by ';'")
    return _trimmed(value)


def _value(record: Mapping[Any, Any], name: Any) -> Any:
    """None for a missing field, which pandas marks with NaN; and lists for NumPy's arrays."""
    value: Any = None if name is None else record[name]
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


def _text(record: Mapping[Any, Any], name: Any, origin: str) -> str:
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
        value = _listed(value, separator)
    items: Any = value if isinstance(value, (list, tuple, set)) else [value]
    items = [item if isinstance(item, str) else _phrase(item) for item in items]
    if None in items:
        return None
    if separator:
        items = [part for item in items for part in _split(item, separator)]
    phrases = _trimmed(items)
    return () if len(phrases) == 1 and _MISSING.fullmatch(phrases[0]) else phrases


def _keyphrases(record: Mapping[Any, Any], roles: Roles, origin: str, separator: str | None) -> tuple[str, ...] | None:
    keyphrases: list[str] = []
    for name in roles.keyphrases:
        if (phrases := _phrases(_value(record, name), origin, separator)) is None:
            return None
        keyphrases += phrases
    return tuple(keyphrases) if roles.keyphrases else None


def _title_and_body(record: Mapping[Any, Any], roles: Roles, origin: str) -> tuple[str | None, str]:
    title, body = _text(record, roles.title, origin), _text(record, roles.abstract, origin)
    if _NO_ABSTRACT.fullmatch(body.strip()):
        body = ""
    if body and _MISSING.fullmatch(title.strip()):
        title = ""
    if body or roles.text is None:
        return title, body
    body = _text(record, roles.text, origin)
    return title or None, "" if title and _NO_ABSTRACT.fullmatch(body.strip()) else body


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
