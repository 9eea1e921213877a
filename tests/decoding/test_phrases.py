import itertools
from dataclasses import replace

import jax
import numpy as np
import pytest
from kpgan_jax.pipeline.generation import generate
from numpy.testing import assert_allclose

from kpgan_jax.data.batches import pad_sources, tile_targets
from kpgan_jax.data.corpus import EOS_ID
from kpgan_jax.pipeline.searches import phrase_beams

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("tiny", ["compact"], indirect=True)]


def forced(tiny, phrases):
    """The log-probability of each phrase for the first document, written one after another in a single target."""
    _, generator, params, corpus = tiny
    ids = np.array([[token for phrase in phrases for token in (*phrase, EOS_ID)]])
    targets = tile_targets(ids, np.array([ids.size]), -(-ids.size // 4))
    log_probs = jax.jit(generator.apply)(params, pad_sources(corpus, np.array([0]), (1, 16)), targets)[0]
    return np.add.reduceat(np.asarray(log_probs), np.cumsum([0, *(len(phrase) + 1 for phrase in phrases[:-1])]))


def test_a_wide_search_finds_the_likeliest_phrases_with_their_teacher_forced_probabilities(tiny):
    _, generator, params, corpus = tiny
    words = range(6, generator.outputs)
    phrases = [*itertools.product(words), *itertools.product(words, words)]
    exact = dict(zip(phrases, forced(tiny, phrases), strict=True))
    found = phrase_beams(generator, params, pad_sources(corpus, np.array([0]), (1, 16)), 2, 64, 14)
    likeliest = sorted(exact, key=exact.get, reverse=True)[:10]
    assert [tuple(filter(None, ids)) for ids in found.ids[0, :10].tolist()] == likeliest
    assert_allclose(found.log_probs[0, :10], [exact[phrase] for phrase in likeliest], atol=1e-3)
    assert np.isfinite(found.log_probs).sum() <= len(phrases)


@pytest.mark.parametrize("decoding", ["greedy", "beam", "consensus"])
def test_every_decoding_gives_distinct_words_whose_probabilities_sum_to_at_most_one(tiny, decoding):
    config, generator, params, corpus = tiny
    for found in generate(generator, params, corpus, replace(config, decoding=decoding, beam_size=50)):
        assert len({item.stems for item in found}) == len(found)
        assert not any("<" in item.stems for item in found) and sum(item.score for item in found) <= 1.001
