"""Which of a record's fields are its id, title, abstract, text and keyphrases, going by their names."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError

FieldName = Any  # a string, except that a data frame or a mapping can have any key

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
_NOT_IN_NAMES = re.compile(r"[\s_.,:-]+")


class Roles(NamedTuple):
    """The name of the field in each role, as the record spells it."""

    id: FieldName | None
    title: FieldName | None
    abstract: FieldName | None
    text: FieldName | None
    keyphrases: tuple[FieldName, ...]

    @property
    def text_fields(self) -> list[FieldName]:
        """Those of the title, abstract and text that the record has."""
        return [name for name in (self.title, self.abstract, self.text) if name is not None]

    @property
    def found(self) -> int:
        """How many of the roles have a field."""
        return len([role for role in self if role not in (None, ())])


def plain_name(name: object) -> str:
    """A name without its case and punctuation: the same for `Abstract Note`, `abstract_note` and `abstractNote`."""
    return _NOT_IN_NAMES.sub("", str(name).lower())


@lru_cache(maxsize=256)
def find_roles(names: tuple[FieldName, ...], columns: Columns) -> Roles:
    """The fields that the user names, and for the other roles those with a usual name."""
    spelled = {plain_name(name): name for name in reversed(names)}

    def present(wanted: tuple[str, ...]) -> tuple[FieldName, ...]:
        return tuple(spelled[name] for name in map(plain_name, wanted) if name in spelled)

    def first(given: str | None, usual: tuple[str, ...]) -> FieldName:
        if given and given in names:
            return given
        return next(iter(present((given,) if given else usual)), None)

    groups = [(columns.keyphrase_column,)] if columns.keyphrase_column else _KEYPHRASES
    is_web_of_science = {"pt", "ut"} <= spelled.keys()  # whose field ID holds keywords
    return Roles(
        id=first(columns.id_column, ("ut",) if is_web_of_science else _IDS),
        title=first(columns.title_column, _TITLES),
        abstract=first(columns.abstract_column, _ABSTRACTS),
        text=None if columns.abstract_column else first(None, _TEXTS),
        keyphrases=next(filter(None, map(present, groups)), ()),
    )


def listed_names(names: Sequence[object]) -> str:
    """The names of fields, cut to a length that suits a message."""
    return ", ".join(str(name)[:40] for name in names[:60]) or "nothing"


@lru_cache(maxsize=256)
def _fault(names: tuple[FieldName, ...], columns: Columns) -> str | None:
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


def require_roles(names: tuple[FieldName, ...], columns: Columns, origin: str) -> Roles:
    """As `find_roles`, but some field must hold text, and the id, title and abstract that the user names must exist."""
    if fault := _fault(names, columns):
        raise KpganError(f"{origin}: {fault}")
    return find_roles(names, columns)
