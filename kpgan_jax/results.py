"""Keyphrases as users get them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from kpgan_jax.data.documents import Document
from kpgan_jax.text.phrases import Phrase, StemmedSource
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import DIGIT, Span


@dataclass(frozen=True)
class Keyphrase:
    text: str
    score: float
    present: bool
    spans: list[Span]


@dataclass(frozen=True)
class Prediction:
    id: Any
    keyphrases: list[Keyphrase]


def _has_words(tokens: Iterable[str]) -> bool:
    return any(character.isalnum() for token in tokens for character in token)


def spell_out(document: Document, scored: Iterable[tuple[Phrase, float]]) -> Iterator[Keyphrase]:
    """A present phrase takes the source's spelling, where possible of an occurrence in the very same words."""
    tokens = document.tokens()
    if not _has_words(tokens):
        return
    source, span, text = StemmedSource(tokens), document.locator(), document.text
    for phrase, score in scored:
        starts = list(source.occurrences(stem_phrase(phrase)))
        spans = [(span(start)[0], span(start + len(phrase) - 1)[1]) for start in starts]
        # An absent phrase has no number to stand for <digit>, but pretokenised text spells numbers that way.
        if not _has_words(phrase) or (DIGIT in phrase and not starts and not document.pretokenised):
            continue
        spelling = " ".join(phrase)
        if starts:
            exact = (
                index for index, start in enumerate(starts) if tuple(tokens[start : start + len(phrase)]) == phrase
            )
            spelling = " ".join(text[slice(*spans[next(exact, 0)])].split())
        yield Keyphrase(spelling, round(score, 4), bool(starts), spans)
