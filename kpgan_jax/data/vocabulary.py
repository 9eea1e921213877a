"""Chooses the model's words and renumbers a corpus so that they come first."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.text.tokens import CONTROL_TOKENS


def build_vocabulary(corpus: Corpus, size: int) -> list[str]:
    """The control tokens, then the words of sources and targets by falling count, ties in alphabetical order."""
    counts = np.zeros(len(corpus.words), np.int64)
    for side in (corpus.sources, corpus.targets):
        np.add.at(counts, side.values, 1)
    counts[: len(CONTROL_TOKENS)] = 0
    ranked = sorted((-int(counts[index]), corpus.words[index]) for index in np.flatnonzero(counts))
    return [*CONTROL_TOKENS, *(word for _, word in ranked)][:size]


def renumber(corpus: Corpus, vocabulary: Sequence[str]) -> Corpus:
    ids = {word: index for index, word in enumerate(vocabulary)}
    new_ids = np.array([ids.setdefault(word, len(ids)) for word in corpus.words], np.int32)
    return replace(
        corpus,
        words=list(ids),
        sources=replace(corpus.sources, values=new_ids[corpus.sources.values]),
        targets=replace(corpus.targets, values=new_ids[corpus.targets.values]),
    )


def vocabulary_fingerprint(vocabulary: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(vocabulary).encode()).hexdigest()[:16]
