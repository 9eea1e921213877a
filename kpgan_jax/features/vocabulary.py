"""Chooses the model's words and renumbers a corpus so that they come first."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kpgan_jax.config.sections import FeatureSettings
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.features.lexicon import Lexicon, count_lexicon
from kpgan_jax.features.neighbours import Neighbours, remember
from kpgan_jax.features.usage import count_spellings
from kpgan_jax.text.tokens import CONTROL_TOKENS


@dataclass(frozen=True)
class Vocabulary:
    """All that a model keeps of its training documents beside its weights."""

    words: Sequence[str]
    outputs: int  # the first so many words can be generated; the others only read and copied
    lexicon: Lexicon | None = None
    neighbours: Neighbours | None = None
    spellings: Mapping[str, str] = field(default_factory=dict)  # of keyphrases, by their stems

    def fingerprint(self) -> str:
        """A digest, which ties weights to their words and counts."""
        return hashlib.sha256(repr((list(self.words), self.outputs, self.lexicon)).encode()).hexdigest()[:16]


def _ranked_words(corpus: Corpus, settings: FeatureSettings) -> list[tuple[str, bool]]:
    """The output words and then the others, each by falling count and then alphabetically; and which are which."""
    counts = np.bincount(corpus.targets.values, minlength=len(corpus.words))
    is_output = counts >= settings.min_output_count
    np.add.at(counts, corpus.sources.values, 1)
    counts[: len(CONTROL_TOKENS)] = 0
    kept = np.flatnonzero(counts >= np.where(is_output & (settings.min_output_count > 0), 1, settings.min_word_count))
    ranked = sorted((not is_output[index], -int(counts[index]), corpus.words[index]) for index in kept.tolist())
    return [(word, not input_only) for input_only, _, word in ranked]


def build_vocabulary(corpus: Corpus, settings: FeatureSettings, base: Vocabulary | None = None) -> Vocabulary:
    """With a `base`, its words and counts stay, and its output words keep their ids."""
    base = base or Vocabulary(CONTROL_TOKENS, len(CONTROL_TOKENS))
    is_output = {word: index < base.outputs for index, word in enumerate(base.words)}
    for word, generated in _ranked_words(corpus, settings):
        if word in is_output or len(is_output) < settings.vocabulary_size:
            is_output[word] = generated or is_output.get(word, False)
    new, least = base.lexicon.uncounted(corpus) if base.lexicon else corpus, settings.min_lexicon_count
    return Vocabulary(
        sorted(is_output, key=lambda word: not is_output[word]),
        sum(is_output.values()),
        count_lexicon(new, least, base.lexicon) if settings.lexical_features else None,
        remember(new, settings.neighbour_terms, least, base.neighbours) if settings.neighbour_terms else None,
        count_spellings(new, least, base.spellings),
    )


def renumber(corpus: Corpus, words: Sequence[str]) -> Corpus:
    """The same corpus, with these words first and its own further ones after them."""
    ids = {word: index for index, word in enumerate(words)}
    new_ids = np.array([ids.setdefault(word, len(ids)) for word in corpus.words], np.int32)
    return replace(
        corpus,
        words=list(ids),
        sources=replace(corpus.sources, values=new_ids[corpus.sources.values]),
        targets=replace(corpus.targets, values=new_ids[corpus.targets.values]),
    )
