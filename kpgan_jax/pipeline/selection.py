"""One document's ranked phrases, and how many of them to give."""

from collections.abc import Callable, Iterator, Sequence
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
