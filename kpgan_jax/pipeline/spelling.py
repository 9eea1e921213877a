"""Finds a model's phrases in a document, and spells them as the document does."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from kpgan_jax.data.documents import Document, Layout
from kpgan_jax.data.results import Keyphrase
from kpgan_jax.text.boundaries import is_unbroken
from kpgan_jax.text.phrases import Phrase, StemmedSource
from kpgan_jax.text.stopwords import STOPWORDS
from kpgan_jax.text.tokens import CHAN, DIGIT, Span, Tokeniser, joined_tokens

_MARKS = re.compile(r"\d+|[+#*]")
_ACRONYM = re.compile(r"([A-Z]{2,4})s?")
_SURROUNDINGS = 12  # characters on each side, which show whether a whole heading is in capitals


class _Occurrence(NamedTuple):
    tokens: Phrase
    span: Span  # in the clean text
    spelling: str
    acronym: str  # less a plural's s; empty if it is none


def _has_words(tokens: Iterable[str]) -> bool:
    return any(character.isalnum() for token in tokens for character in token)


@lru_cache(maxsize=1 << 12)
def _singular(tokens: Phrase) -> Phrase:
    """Among words with one stem, the same for `study` and `studies`, but not for `optimal` and `optimization`."""
    return tuple(token.rstrip("seyi") for token in tokens)


def _word_form(occurrence: _Occurrence) -> Hashable:
    """The same for a singular and its plural, but not for AIDS and `aid`, or SARS and SAR."""
    return occurrence.acronym or _singular(occurrence.tokens)


def _term(occurrence: _Occurrence) -> Hashable:
    """Also tells terms with the same tokens apart: GPT-2 from GPT-4, and C from C++."""
    return _word_form(occurrence), tuple(_MARKS.findall(unicodedata.normalize("NFKC", occurrence.spelling)))


def _commonest(
    occurrences: list[_Occurrence], key: Callable[[_Occurrence], Hashable], phrase: Phrase
) -> list[_Occurrence]:
    """The largest group with one key. Of equals, one in the phrase's very words, in lower case, and then the first."""
    groups = defaultdict[Hashable, list[_Occurrence]](list)
    for occurrence in occurrences:
        groups[key(occurrence)].append(occurrence)
    return max(groups.values(), key=lambda group: (len(group), group[0].tokens == phrase, group[0].spelling.islower()))


def _one_term(occurrences: list[_Occurrence], phrase: Phrase) -> list[_Occurrence]:
    """Of all that has the phrase's stems, the occurrences of the term that is meant."""
    nearest = (
        [item for item in occurrences if item.tokens == phrase]
        or [item for item in occurrences if _singular(item.tokens) == _singular(phrase)]
        or occurrences
    )
    if phrase[0] in STOPWORDS or len(phrase[0]) == 2:  # WHO and US, however often "who" and "us" occur
        nearest = [item for item in nearest if item.acronym] or nearest
    forms = set(map(_word_form, nearest))
    return _commonest([item for item in occurrences if _word_form(item) in forms], _term, phrase)


def _usual_spelling(occurrences: list[_Occurrence], phrase: Phrase) -> str:
    """Letters are voted on before their case, so that a capital after a full stop does not split a vote."""
    same_letters = _commonest(occurrences, lambda item: item.spelling.lower(), phrase)
    return _commonest(same_letters, lambda item: item.spelling, phrase)[0].spelling


class Speller:
    """Finds a model's phrases in a document, and spells them as it does.

    `spellings` has the usual way to write an absent phrase, by its stems.
    """

    def __init__(
        self, document: Document, tokeniser: Tokeniser = CHAN, spellings: Mapping[str, str] | None = None
    ) -> None:
        self._layout, self._spellings = Layout(document, tokeniser), spellings or {}
        self.tokens = self._layout.tokens
        self._pretokenised, self._has_words = document.pretokenised, _has_words(self.tokens)
        self._source = StemmedSource(self.tokens)

    def _unbroken(self, stems: str, length: int) -> Iterator[tuple[int, Span]]:
        """The first token and the span of each occurrence that crosses no boundary."""
        for first in self._source.occurrences(stems):
            span = self._layout.span(first)[0], self._layout.span(first + length - 1)[1]
            if is_unbroken(self._layout.text, span):
                yield first, span

    def _occurrence(self, tokens: Phrase, span: Span) -> _Occurrence:
        text, (start, end) = self._layout.text, span
        acronym = _ACRONYM.fullmatch(text, start, end)
        if acronym and text[max(start - _SURROUNDINGS, 0) : end + _SURROUNDINGS].isupper():
            acronym = None
        return _Occurrence(tokens, span, " ".join(text[start:end].split()), acronym[1] if acronym else "")

    def _absent(self, phrase: Phrase, stems: str, score: float) -> Keyphrase | None:
        text = self._spellings.get(stems) or joined_tokens(phrase)
        # An absent phrase has no number to stand for <digit>, but pretokenised text spells numbers that way.
        if (DIGIT in phrase and not self._pretokenised) or not is_unbroken(text, (0, len(text))):
            return None
        return Keyphrase(text, round(score, 4), False, [])

    def keyphrase(self, phrase: Phrase, stems: str, score: float) -> Keyphrase | None:
        """None for a phrase that has no words or cannot be written out, or that occurs only across boundaries."""
        if not self._has_words or not _has_words(phrase):
            return None
        if stems not in self._source:
            return self._absent(phrase, stems, score)
        occurrences = [
            self._occurrence(self.tokens[first : first + len(phrase)], span)
            for first, span in self._unbroken(stems, len(phrase))
        ]
        if not occurrences:
            return None
        if len({(item.tokens, item.spelling.lower(), item.acronym) for item in occurrences}) > 1:
            occurrences = _one_term(occurrences, phrase)
        spelling = occurrences[0].spelling
        if len({item.spelling for item in occurrences}) > 1:
            spelling = _usual_spelling(occurrences, phrase)
        spans = list(dict.fromkeys(self._layout.origin(item.span) for item in occurrences))  # a formula has one span
        return Keyphrase(spelling, round(score, 4), True, spans)
