"""How keyphrases are cleaned, found in a document, ordered and told apart."""

import re
from collections.abc import Iterable, Iterator, Sequence

from kpgan_jax.text.cleaning import clean
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import BOUNDARIES, CHAN, CONTROL_TOKENS, DIGIT, Tokeniser

Phrase = tuple[str, ...]

_DELETED = str.maketrans("", "", "\\|[]?")
_BRACKETED = re.compile(r"\(([^()]*)\)")
_PLACEHOLDER = re.compile(f"({'|'.join((DIGIT, *CONTROL_TOKENS))})")
_CONTROL = frozenset(CONTROL_TOKENS)


def _tokens(text: str, pretokenised: bool, tokeniser: Tokeniser) -> Phrase:
    if pretokenised:
        return tuple(tokeniser(text, pretokenised))
    tokens: list[str] = []
    for index, piece in enumerate(_PLACEHOLDER.split(text)):
        is_placeholder = index % 2 == 1
        tokens += tokeniser(piece, is_placeholder)
    return tuple([token for token in tokens if token not in BOUNDARIES])


def phrase_tokens(text: str, pretokenised: bool) -> Phrase:
    """Cleans and tokenises a phrase, which may come from a system that writes `<digit>` or `<unk>`."""
    return _tokens(clean(text, pretokenised), pretokenised, CHAN)


def without_gloss(text: str) -> str:
    """Clean text less a gloss in brackets: "support vector machine (SVM)" loses its acronym."""
    text = text.translate(_DELETED)
    if glosses := _BRACKETED.findall(text):
        return _BRACKETED.sub(" ", text).strip() or glosses[-1]
    return text


def gold_tokens(text: str, pretokenised: bool, tokeniser: Tokeniser = CHAN) -> Phrase:
    """As `phrase_tokens`, `without_gloss`."""
    text = clean(text, pretokenised)
    return _tokens(text if pretokenised else without_gloss(text), pretokenised, tokeniser)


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
