"""The data that a run began with, and whether the files that it resumes with hold that data.

Releases differ in how they read and clean text, so the same files need not give the same tokens.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.preparation.selection import VALID_DUPLICATES, Counts

# For each of `test`, `valid`, `train` and `unlabelled`, a digest of its files' bytes. A pipe has none.
Digests = dict[str, str | None]

_COUNT_TOLERANCE = 0.05
_LEAST_KNOWN_TERMS = 0.85


def _terms(vocabulary: Vocabulary | None) -> set[str]:
    if vocabulary is None:
        return set()
    lexicon = vocabulary.lexicon
    return {*vocabulary.words, *lexicon.stems, *lexicon.phrases} if lexicon else set(vocabulary.words)


def _is_near(count: int, earlier: int) -> bool:
    return abs(count - earlier) <= 1 + _COUNT_TOLERANCE * earlier


@dataclass(frozen=True)
class EarlierData:
    """What a workdir remembers of its data. Formats 1 and 2 have neither `files` nor `split`."""

    vocabulary: Vocabulary
    counts: Counts
    files: Digests | None
    split: Ints | None

    def familiarity(self, corpus: Corpus, counts: Counts, rows: Ints) -> NDArray[np.floating] | Ints | None:
        """How surely each training record was trained on.

        One usable record more or less changes the whole seeded draw, which would validate on trained documents.
        """
        if self.split is not None and len(self.split) == len(rows):
            return self.split
        if counts.items() <= self.counts.items():
            return None
        # With no stored split, the vocabulary tells: it was counted on the trained documents alone.
        records = corpus.take(rows)
        words = set(self.vocabulary.words)
        lexicon = self.vocabulary.lexicon
        is_known = np.array([word in words for word in records.words])[records.sources.values]
        known_shares = np.add.reduceat(is_known, records.sources.starts) / records.sources.lengths
        return known_shares + lexicon.has_counted(records) if lexicon else known_shares

    def has_files(self, files: Digests, names: list[str]) -> bool:
        """Whether the named settings' files have the same bytes as before."""
        earlier = self.files or {}
        return all(files[name] is not None and files[name] == earlier.get(name) for name in names)

    def has_counts(self, counts: Counts, names: list[str]) -> bool:
        """Whether about as many records were read as before, and about as many documents are left."""
        for name in ("train", "valid", "unlabelled"):
            now, before = counts.get(name, 0), self.counts.get(name, 0)
            if name == "valid" and now < before:
                now = min(now + counts.get(VALID_DUPLICATES, 0), before)
            if name in names and not _is_near(now, before):
                return False
        return _is_near(counts["read"], self.counts["read"])

    def has_terms(self, rebuilt: Vocabulary, inherited: Vocabulary | None) -> bool:
        """Whether the run's vocabulary holds nearly all that the documents would now add to an `inherited` one."""
        added = _terms(rebuilt) - _terms(inherited)
        return len(added & _terms(self.vocabulary)) >= _LEAST_KNOWN_TERMS * len(added)
