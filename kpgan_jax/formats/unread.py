"""Warns of text in a field that is not read, where a record lacks its title or its abstract."""

import logging
import re
from functools import lru_cache

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.formats.roles import find_roles

# Long fields that hold something other than an abstract, and the two-letter tags of citation indexes.
_OTHER_FIELDS = re.compile(
    r"(?!.*(abstract|summary)).*(author|editor|affiliation|address|institution|conference|reference|citation|funding"
    r"|sponsor|copyright|keyword|terms|mesh|topics?\.|concepts\.)|(?-i:[A-Z][A-Z0-9]$)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\u3040-\u9fff]{2}|(?<!\S)\W?[^\W\d_]{2,}")
_FEWEST_WORDS = 2
_FEWEST_WORDS_OF_AN_ABSTRACT = 20
_logger = logging.getLogger(__name__)


@lru_cache(maxsize=256)
def _suspects(names: tuple[object, ...], columns: Columns, part: str) -> tuple[list[object], int]:
    """The fields that may hold the missing title or abstract, and the fewest words that make one likely."""
    roles = find_roles(names, columns)
    read = {roles.id, *roles.text_fields, *roles.keyphrases}
    unknown = [name for name in names if name not in read]
    has_field = roles.title is not None if part == "title" else (roles.abstract, roles.text) != (None, None)
    if not has_field:
        return unknown, _FEWEST_WORDS
    # Most exports leave some abstracts empty, so only a field that could stand in for one is worth a warning.
    others = [name for name in unknown if not _OTHER_FIELDS.match(str(name))]
    return others, _FEWEST_WORDS if part == "title" else _FEWEST_WORDS_OF_AN_ABSTRACT


def _count_words(value: object) -> int:
    """In the start of a string, or of the strings in a list or an object."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(_count_words, value[:100]))
    return len(_WORD.findall(value[:500])) if isinstance(value, str) else 0


class UnreadText:
    """Looks at each document of one reading, and names each such field once."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._named: set[object] = set()

    def check(self, document: Document) -> None:
        """Warns if the document lacks a part that one of its unknown fields may hold."""
        record = document.record
        if record is None or (document.title and document.body.strip()):
            return
        part = "title" if document.body.strip() else "abstract"
        names, fewest = _suspects(tuple(record), self._columns, part)
        if unread := [name for name in names if name not in self._named and _count_words(record[name]) >= fewest]:
            self._named.update(unread)
            listed = ", ".join(repr(str(name)[:40]) for name in unread[:10])
            message = "%s: no %s, and the text in %s is not read; if that is the %s, name it with --%s_column"
            _logger.warning(message, document.origin, part, listed, part, part)
