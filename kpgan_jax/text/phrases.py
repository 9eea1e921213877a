"""How keyphrases are cleaned, found in a document, ordered and told apart."""

import re
from collections.abc import Iterable, Iterator, Sequence

from kpgan_jax.text.cleaning import clean
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import CONTROL_TOKENS, DIGIT, tokenise

Phrase = tuple[str, ...]

_DELETED = str.maketrans("", "", "\\|[]?")
_BRACKETED = re.compile(r"\(([^()]*)\)")
_PLACEHOLDER = re.compile(f"({'|'.join((DIGIT, *CONTROL_TOKENS))})")
_CONTROL = frozenset(CONTROL_TOKENS)


def _tokens(text: str, pretokenised: bool) -> Phrase:
    if pretokenised:
        return tuple(tokenise(text, pretokenised))
    tokens: list[str] = []
    for index, piece in enumerate(_PLACEHOLDER.split(text)):
        is_placeholder = index % 2 == 1
        tokens += tokenise(piece, is_placeholder)
    return tuple(tokens)


def phrase_tokens(text: str, pretokenised: bool) -> Phrase:
    """Cleans and tokenises a phrase, which may come from a system that writes `<digit>` or `<unk>`."""
    return _tokens(clean(text, pretokenised), pretokenised)


def gold_tokens(text: str, pretokenised: bool) -> Phrase:
    """As `phrase_tokens`, less a gloss in brackets: "support vector machine (SVM)" loses its acronym."""
    text = clean(text, pretokenised)
    if not pretokenised:
        text = text.translate(_DELETED)
        if glosses := _BRACKETED.findall(text):
            text = _BRACKETED.sub(" ", text).strip() or glosses[-1]
    return _tokens(text, pretokenised)


def has_only_words(phrase: Phrase) -> bool:
    """Whether a phrase has at least one token, and no control token such as `<unk>`."""
    return bool(phrase) and _CONTROL.isdisjoint(phrase)


def is_valid(phrase: Phrase) -> bool:
    """Chan's filter on predictions: no control token, comma or full stop."""
    return has_only_words(phrase) and "," not in phrase and "." not in phrase


class StemmedSource:
    """A document in which a phrase is present if its stems occur as a run of whole tokens."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self._text = f" {stem_phrase(tokens)} "

    def __contains__(self, stems: str) -> bool:
        return f" {stems} " in self._text

    def occurrences(self, stems: str) -> Iterator[int]:
        """The index of the first token of each occurrence."""
        index = previous = 0
        offset = -1
        while (offset := self._text.find(f" {stems} ", offset + 1)) >= 0:
            index += self._text.count(" ", previous, offset)
            previous = offset
            yield index


def order_phrases(
    source: Sequence[str], phrases: Iterable[Phrase], source_spelling: bool = False
) -> tuple[list[Phrase], list[Phrase]]:
    """The present phrases by first occurrence, and the absent ones as given. Exact repeats are dropped."""
    stemmed = StemmedSource(source)
    first = {phrase: next(stemmed.occurrences(stem_phrase(phrase)), -1) for phrase in phrases}
    present = sorted((phrase for phrase in first if first[phrase] >= 0), key=first.__getitem__)
    if source_spelling:
        as_in_source = (tuple(source[first[phrase] : first[phrase] + len(phrase)]) for phrase in present)
        present = list(dict.fromkeys(as_in_source))
    absent = [phrase for phrase in first if first[phrase] < 0]
    return present, absent
