"""A corpus's source tokens as ids of stems, for counting and matching in many documents at once."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.text.stems import stem


@cache
def _multipliers(count: int) -> np.ndarray:
    """Odd 64-bit numbers. More of them start with the same ones."""
    return np.random.SeedSequence(0).generate_state(count, np.uint64) | np.uint64(1)


def phrase_keys(rows: Ints, stems: Ints) -> np.ndarray:
    """A 64-bit hash of each phrase's document and stem ids. The ids are [phrases, words], padded with -1."""
    columns = np.column_stack([rows, stems + 1]).astype(np.uint64)
    return (columns * _multipliers(columns.shape[1])).sum(1)


def _is_among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return others[np.searchsorted(others, keys).clip(max=len(others) - 1)] == keys


class Stemmed:
    """Arrays have one entry per token, the closing `<eos>` included, unless said."""

    def __init__(self, words: Sequence[str], sources: Ragged, title_lengths: Ints) -> None:
        used = np.flatnonzero(np.bincount(sources.values))
        self._known: dict[str, int] = {}
        of_word = np.zeros(len(words), np.int64)
        of_word[used] = [self._known.setdefault(stem(words[word]), len(self._known)) for word in used.tolist()]
        self.names, self.ids = list(self._known), of_word[sources.values]
        self.rows, self.positions = sources.rows, sources.positions
        self.remaining = sources.lengths[self.rows] - self.positions
        self.in_title = self.positions < title_lengths[self.rows]
        # A type is a stem in one document. `firsts` has each type's first token.
        keys = self.rows * len(self.names) + self.ids
        _, self.firsts, self.types = np.unique(keys, return_index=True, return_inverse=True)

    def ids_of(self, words: Sequence[str]) -> Ints:
        """The id of each word's stem. Stems that no source holds are numbered on from the others."""
        ids = dict(self._known)
        return np.array([ids.setdefault(stems, len(ids)) for stems in map(stem, words)], np.int64)

    def holds(self, rows: Ints, stems: Ints) -> np.ndarray:
        """Whether each phrase occurs in its document, as a run of stems. Arguments are as for `phrase_keys`."""
        keys, lengths = phrase_keys(rows, stems), (stems >= 0).sum(1)
        multipliers = _multipliers(1 + stems.shape[1])
        runs, tokens = self.rows.astype(np.uint64) * multipliers[0], (self.ids + 1).astype(np.uint64)
        is_held = np.zeros(len(rows), bool)
        for length in range(1, min(stems.shape[1], len(tokens)) + 1):
            # A run that leaves its document holds an `<eos>`, which no phrase does.
            runs = runs[: len(tokens) - length + 1] + tokens[length - 1 :] * multipliers[length]
            is_held[lengths == length] = _is_among(keys[lengths == length], runs)
        return is_held
