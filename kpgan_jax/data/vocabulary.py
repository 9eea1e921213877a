"""Chooses the model's words and renumbers a corpus so that they come first."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.lexicon import Lexicon, count_lexicon
from kpgan_jax.text.tokens import CONTROL_TOKENS


@dataclass(frozen=True)
class Vocabulary:
    words: Sequence[str]
    outputs: int  # the first so many words can be generated; the others only read and copied
    lexicon: Lexicon | None = None

    def fingerprint(self) -> str:
        return hashlib.sha256(repr((list(self.words), self.outputs, self.lexicon)).encode()).hexdigest()[:16]


def build_vocabulary(corpus: Corpus, config: Config) -> Vocabulary:
    """The control tokens, the output words and the other words, each by falling count and then alphabetically."""
    counts = np.zeros(len(corpus.words), np.int64)
    np.add.at(counts, corpus.targets.values, 1)
    is_output = counts >= config.min_output_count
    np.add.at(counts, corpus.sources.values, 1)
    counts[: len(CONTROL_TOKENS)] = 0
    kept = np.flatnonzero(counts >= np.where(is_output & (config.min_output_count > 0), 1, config.min_word_count))
    ranked = sorted((not is_output[index], -int(counts[index]), corpus.words[index]) for index in kept.tolist())
    ranked = ranked[: config.vocabulary_size - len(CONTROL_TOKENS)]
    return Vocabulary(
        [*CONTROL_TOKENS, *(word for *_, word in ranked)],
        len(CONTROL_TOKENS) + sum(not input_only for input_only, *_ in ranked),
        count_lexicon(corpus) if config.lexical_features else None,
    )


def renumber(corpus: Corpus, words: Sequence[str]) -> Corpus:
    ids = {word: index for index, word in enumerate(words)}
    new_ids = np.array([ids.setdefault(word, len(ids)) for word in corpus.words], np.int32)
    return replace(
        corpus,
        words=list(ids),
        sources=replace(corpus.sources, values=new_ids[corpus.sources.values]),
        targets=replace(corpus.targets, values=new_ids[corpus.targets.values]),
    )
