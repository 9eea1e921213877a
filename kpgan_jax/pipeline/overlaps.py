"""Keeps a list from saying one thing twice: by a phrase inside another, or by an acronym beside its long form."""

from collections.abc import Iterable, Iterator, Sequence

from kpgan_jax.pipeline.candidates import Candidate
from kpgan_jax.pipeline.selection import Ranking
from kpgan_jax.text.phrases import Phrase
from kpgan_jax.text.stopwords import STOPWORDS

_LONGER_ADVANTAGE = 1.3  # Of two phrases that are about as likely, a lone word is more often the fragment.


def _abbreviates(acronym: Phrase, long_form: Phrase) -> bool:
    """Whether one word is made of the other's initials, with or without those of short words: `iot`, `svms`."""
    if len(acronym) > 1 or len(long_form) < 2:
        return False
    every = "".join([word[0] for word in long_form])
    main = "".join([word[0] for word in long_form if word not in STOPWORDS and len(word) > 2])
    return len(acronym[0]) > 1 and not {every, main}.isdisjoint((acronym[0], acronym[0].removesuffix("s")))


def overlap(first: Candidate, second: Candidate) -> bool:
    """Whether one holds or abbreviates the other."""
    shorter, longer = (first, second) if len(first.tokens) <= len(second.tokens) else (second, first)
    return f" {shorter.stems} " in f" {longer.stems} " or _abbreviates(shorter.tokens, longer.tokens)


def distinct(ranking: Ranking, places: Iterable[int], least: float) -> Iterator[int]:
    """Less those that overlap one that is kept. A phrase with a score of at least `least` is always kept."""
    candidates = {place: ranking.candidate(place) for place in places}

    def merit(place: int) -> float:
        return ranking.scores[place] * (_LONGER_ADVANTAGE if len(candidates[place].tokens) > 1 else 1)

    kept: list[Candidate] = []
    for place in sorted(candidates, key=merit, reverse=True):
        if ranking.scores[place] >= least or not any(overlap(candidates[place], other) for other in kept):
            kept.append(candidates[place])
            yield place


def best_distinct(ranking: Ranking, count: int, least: float) -> Sequence[int]:
    """The best `count` that are `distinct`. Others only fill a list that would be too short."""
    kept = set(distinct(ranking, ranking.places[: 4 * count], least))
    return sorted(sorted(ranking.places, key=lambda place: place not in kept)[:count])
