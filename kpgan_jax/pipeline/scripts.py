"""Tells text that a model cannot cut into words, for which it would give whole clauses or stray letters."""

import logging
from collections.abc import Sequence
from functools import cached_property

import regex

from kpgan_jax.data.documents import Document
from kpgan_jax.text.tokens import is_unspaced

_HAN = regex.compile(r"\p{Han}")
_UNKNOWN_HAN = 0.5  # how much such a character counts, since rare and traditional ones stand among known ones
_MOST_UNREADABLE = 0.35
_MOST_WARNINGS = 5
_logger = logging.getLogger(__name__)


class ScriptCheck:
    """Judges the documents of one call for a model that has these `words`."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words, self._refused = words, 0

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(filter(is_unspaced, self._words))

    def _unreadable_share(self, tokens: Sequence[str]) -> float:
        unknown = [token for token in filter(is_unspaced, tokens) if token not in self._known]
        if not unknown:
            return 0
        unreadable = sum(_UNKNOWN_HAN if _HAN.fullmatch(token) else len(token) for token in unknown)
        return unreadable / sum(map(len, tokens))

    def passes(self, document: Document, tokens: Sequence[str]) -> bool:
        """Whether the model can read it. If not, a warning says so."""
        if document.pretokenised or document.text.isascii() or self._unreadable_share(tokens) <= _MOST_UNREADABLE:
            return True
        self._refused += 1
        if self._refused <= _MOST_WARNINGS:
            _logger.warning(
                "%s: no keyphrases, since the model has not learned this script, which has no spaces between words%s",
                document.origin or f"document {document.id}",
                "; further such documents are not named" if self._refused == _MOST_WARNINGS else "",
            )
        return False
