"""One document's ranked phrases, and how many of them to give."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from kpgan_jax.pipeline.candidates import Candidate, CandidateTable

_COUNTED = 32  # candidates whose probabilities add up to the expected number of keyphrases


class Ranking(NamedTuple):
    """One document's candidates, best first. Each is known by its place in the lists."""

    places: Sequence[int]
    scores: Sequence[float]
    is_present: Sequence[bool]
    candidate: Callable[[int], Candidate]

    def without(self, dropped: Sequence[int]) -> Self:
        """Less the candidates in these places."""
        return self._replace(places=[place for place in self.places if place not in dropped])

    def by_presence(self) -> tuple[Self, Self]:
        """Its present candidates, and its absent ones."""
        present = [place for place in self.places if self.is_present[place]]
        absent = [place for place in self.places if not self.is_present[place]]
        return self._replace(places=present), self._replace(places=absent)


def rankings(table: CandidateTable) -> Iterator[Ranking]:
    """That of each document."""
    scores, is_present = table.scores.tolist(), table.is_present.tolist()
    return (Ranking(range(start, end), scores, is_present, table.candidate) for start, end in pairwise(table.bounds))


def merge_windows(windows: Iterable[Ranking], most: int) -> Ranking:
    """Ranks by the root mean square of the windows' scores, so that one window counts and many count more."""
    squares, first, present, count = dict[str, float](), dict[str, Candidate](), set[str](), 0
    for window in windows:
        count += 1
        for place in window.places:
            item = window.candidate(place)
            first.setdefault(item.stems, item)
            squares[item.stems] = squares.get(item.stems, 0) + item.score**2
            if window.is_present[place]:
                present.add(item.stems)
    ranked = sorted(squares, key=lambda stems: -squares[stems])[:most]
    scores = [math.sqrt(squares[stems] / count) for stems in ranked]
    items = [Candidate(first[stems].tokens, stems, score) for stems, score in zip(ranked, scores, strict=True)]
    return Ranking(range(len(items)), scores, [stems in present for stems in ranked], items.__getitem__)


def best_length(scores: Sequence[float]) -> int:
    """The k for which the expected F1, 2 (p_1 + ... + p_k) / (k + the expected number of keyphrases), is highest."""
    hits = list(accumulate(scores[:_COUNTED]))
    f1 = [found / (length + hits[-1]) for length, found in enumerate(hits, 1)]
    return f1.index(max(f1)) + 1 if f1 else 0


def least_by_expected_f1(ranking: Ranking) -> float:
    """The score of the last of the present phrases with the best expected F1. An absent one must be as likely."""
    places, scores, is_present, _ = ranking
    counted = [scores[place] for place in places if is_present[place]] or [scores[place] for place in places]
    return counted[best_length(counted) - 1] if counted else 0.0
