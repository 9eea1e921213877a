"""Shows some training documents as the generator will meet others: in a language that it lacks, or without case."""

from dataclasses import replace

import numpy as np

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.features import spelling
from kpgan_jax.features.lexicon import forget_counts
from kpgan_jax.text.forms import NO_FORM
from kpgan_jax.text.tokens import CONTROL_TOKENS

_SHARED_WORDS = 0.08  # that a new language has in common with those that the model knows


def without_forms(batch: Corpus, rate: float, random: np.random.Generator) -> Corpus:
    """A share `rate` of the documents lose their letter case and hyphens, as pretokenised text has."""
    assert batch.spelling is not None
    features = batch.spelling.values.copy()
    features[(random.random(len(batch)) < rate)[batch.sources.rows], spelling.FORM] = NO_FORM
    return replace(batch, spelling=replace(batch.spelling, values=features))


def in_unknown_language(batch: Corpus, rate: float, random: np.random.Generator) -> Corpus:
    """In a share `rate` of the documents, nearly all words get new ids, meaningless affixes and no counts.

    What is left is where and how often a word stands, its length and its case. The new ids lie beyond `batch.words`.
    """
    assert batch.spelling is not None
    sources, targets, features = batch.sources, batch.targets, batch.spelling.values.copy()
    is_chosen = random.random(len(batch)) < rate
    is_new = random.random(len(batch.words)) >= _SHARED_WORDS
    is_new[sources.values[~spelling.is_of_a_language(features)]] = False
    is_new[: len(CONTROL_TOKENS)] = False
    in_sources, in_targets = (is_chosen[side.rows] & is_new[side.values] for side in (sources, targets))
    shifts = random.integers(spelling.SPELLING_IDS, size=len(batch))[sources.rows[in_sources], None]
    features[in_sources, spelling.AFFIXES] = spelling.other_affixes(features[in_sources, spelling.AFFIXES], shifts)
    lexical = batch.lexical
    if lexical is not None:
        lexical = replace(lexical, values=lexical.values.copy())
        forget_counts(lexical.values, in_sources)
    return replace(
        batch,
        sources=replace(sources, values=np.where(in_sources, sources.values + len(batch.words), sources.values)),
        targets=replace(targets, values=np.where(in_targets, targets.values + len(batch.words), targets.values)),
        lexical=lexical,
        spelling=replace(batch.spelling, values=features),
    )
