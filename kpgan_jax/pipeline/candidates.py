"""Phrases that may be keyphrases: one at a time, and as arrays for a whole corpus."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.data.stemmed import phrase_keys
from kpgan_jax.text.phrases import Phrase
from kpgan_jax.text.stems import stem_phrase

NO_WORD = -1


class Candidate(NamedTuple):
    """A phrase that may be a keyphrase of a document."""

    tokens: Phrase
    stems: str
    score: float
    votes: float = 0.0  # its share of the neighbours' votes
    logit: float | None = None  # the rescorer's, if it read this one


Ranked = Sequence[Sequence[Candidate]]  # each document's candidates


def is_gold(corpus: Corpus, row: int, candidates: Iterable[Candidate]) -> list[bool]:
    """Whether each has the stems of one of the document's real keyphrases."""
    gold = set(map(stem_phrase, corpus.gold(row)))
    return [candidate.stems in gold for candidate in candidates]


def numbered(phrases: Sequence[Sequence[str]]) -> tuple[list[str], Ints]:
    """The phrases' distinct words, and the phrases as rows of indices into those, padded with `NO_WORD`."""
    indices: dict[str, int] = {}
    flat = [indices.setdefault(word, len(indices)) for word in chain.from_iterable(phrases)]
    lengths = np.array(list(map(len, phrases)), int)
    ids = np.full((len(phrases), lengths.max(initial=1)), NO_WORD)
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = flat
    return list(indices), ids


@dataclass(frozen=True, eq=False)
class CandidateTable:
    """The candidates of all documents of a corpus, with an entry in each array for each, in the order of the rows.

    Dozens are found for a document and a few are given, so they become objects only when they are asked for.
    """

    corpus: Corpus
    words: Sequence[str]
    rows: Ints
    ids: Ints  # [candidates, words]: indices into `words`, padded with `NO_WORD`
    scores: np.ndarray
    votes: np.ndarray
    logits: np.ndarray  # NaN where the rescorer gave none

    @classmethod
    def of_phrases(cls, corpus: Corpus, words: Sequence[str], rows: Ints, ids: Ints, scores: np.ndarray) -> Self:
        """With no votes or logits yet."""
        return cls(corpus, words, rows, ids, scores, np.zeros(len(rows)), np.full(len(rows), np.nan))

    @classmethod
    def of_lists(cls, corpus: Corpus, ranked: Ranked) -> Self:
        """From a list for each document."""
        items = list(chain.from_iterable(ranked))
        words, ids = numbered([item.tokens for item in items])
        numbers = np.array([(item.score, item.votes, item.logit) for item in items], float).reshape(-1, 3)
        return cls(corpus, words, np.repeat(np.arange(len(ranked)), list(map(len, ranked))), ids, *numbers.T)

    @cached_property
    def stems(self) -> Ints:
        """As `ids`, but those of the corpus's stems."""
        return np.append(self.corpus.stemmed.ids_of(self.words), NO_WORD)[self.ids]

    @cached_property
    def keys(self) -> np.ndarray:
        """Equal for candidates of one document that have the same stems."""
        return phrase_keys(self.rows, self.stems)

    @cached_property
    def is_present(self) -> np.ndarray:
        """Whether its document holds each."""
        return self.corpus.stemmed.holds(self.rows, self.stems)

    @cached_property
    def bounds(self) -> list[int]:
        """Where each document's candidates start, and where the last one's end."""
        return np.searchsorted(self.rows, np.arange(len(self.corpus) + 1)).tolist()

    def take(self, places: Ints) -> Self:
        """These candidates, in this order."""
        columns = {name: getattr(self, name)[places] for name in ("rows", "ids", "scores", "votes", "logits")}
        taken = replace(self, **columns)
        # What has been worked out for each candidate holds in any order.
        vars(taken).update({name: vars(self)[name][places] for name in ("stems", "is_present") if name in vars(self)})
        return taken

    def by_score(self, scores: np.ndarray) -> Self:
        """With these scores, and each document's best first."""
        order = np.lexsort((-scores, self.rows))
        ranked = self.take(order)
        ranked.scores[:] = scores[order]
        return ranked

    def joined(self, other: Self) -> Self:
        """With the other's candidates after these, which leaves them out of the order of the rows."""
        width = max(self.ids.shape[1], other.ids.shape[1])
        shifted = np.where(other.ids == NO_WORD, NO_WORD, other.ids + len(self.words))
        ids = [
            np.pad(part, ((0, 0), (0, width - part.shape[1])), constant_values=NO_WORD) for part in (self.ids, shifted)
        ]
        names = "rows", "scores", "votes", "logits"
        columns = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        return type(self)(self.corpus, [*self.words, *other.words], ids=np.concatenate(ids), **columns)

    def candidate(self, place: int) -> Candidate:
        """One of them."""
        tokens = tuple([self.words[index] for index in self.ids[place].tolist() if index != NO_WORD])
        logit = self.logits.item(place)
        score, votes = self.scores.item(place), self.votes.item(place)
        return Candidate(tokens, stem_phrase(tokens), score, votes, None if math.isnan(logit) else logit)

    def __iter__(self) -> Iterator[list[Candidate]]:
        """Each document's candidates."""
        return (list(map(self.candidate, range(start, end))) for start, end in pairwise(self.bounds))
