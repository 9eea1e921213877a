import itertools
from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax.data.batches import pad_sources, tile_targets
from kpgan_jax.data.corpus import EOS_ID, Corpus
from kpgan_jax.data.ragged import Ragged
from kpgan_jax.decoding.phrases import Phrases, PhraseSearch
from kpgan_jax.pipeline import one2one
from kpgan_jax.pipeline.searches import encode, phrase_beams

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("tiny", ["compact"], indirect=True)]


def of_lengths(tiny, lengths):
    """Documents of random words and features."""
    corpus, random, lengths = tiny[3], np.random.default_rng(0), np.array(lengths)
    ids = random.integers(6, len(corpus.words), lengths.sum(), np.int32)
    ids[lengths.cumsum() - 1] = EOS_ID
    lexical = random.random((len(ids), corpus.lexical.values.shape[1])).astype(np.float16)
    return Corpus(
        corpus.words, Ragged(ids, lengths), 0 * lengths, Ragged(ids[:0], 0 * lengths), Ragged(lexical, lengths)
    )


def search(tiny, sizes, corpus):
    """The phrases of each document."""
    found = {}
    for rows, phrases in one2one._search(tiny[1], tiny[2], corpus, sizes):
        found |= {row: Phrases(phrases.ids[index], phrases.log_probs[index]) for index, row in enumerate(rows)}
    return [found[row] for row in range(len(corpus))]


def forced(tiny, phrases, corpus, row=0):
    """The log-probability of each phrase for a document, written one after another in a single target."""
    _, generator, params, _ = tiny
    ids = np.array([[token for phrase in phrases for token in (*phrase, EOS_ID)]])
    length, ids = ids.size, np.pad(ids, ((0, 0), (0, -ids.size % 64)))  # so that few shapes are compiled
    targets = tile_targets(ids, np.array([length]), -(-ids.size // 4))
    log_probs = jax.jit(generator.apply)(params, pad_sources(corpus, np.array([row]), (1, 160)), targets)[0]
    return np.add.reduceat(np.asarray(log_probs), np.cumsum([0, *(len(phrase) + 1 for phrase in phrases[:-1])]))


def test_a_wide_search_finds_the_likeliest_phrases_with_their_teacher_forced_probabilities(tiny):
    _, generator, params, corpus = tiny
    words = range(6, generator.outputs)
    phrases = [*itertools.product(words), *itertools.product(words, words)]
    exact = dict(zip(phrases, forced(tiny, phrases, corpus), strict=True))
    (found,) = search(tiny, PhraseSearch(64, 14, 2, 192), corpus.take(np.array([0])))
    likeliest = sorted(exact, key=exact.get, reverse=True)[:10]
    assert [tuple(filter(None, ids)) for ids in found.ids[:10].tolist()] == likeliest
    assert_allclose(found.log_probs[:10], [exact[phrase] for phrase in likeliest], atol=1e-3)
    assert np.isfinite(found.log_probs).sum() <= len(phrases)


def test_documents_of_several_pages_in_one_row_get_their_teacher_forced_probabilities(tiny):
    corpus = of_lengths(tiny, [150, 3, 64, 65])
    for row, found in enumerate(search(tiny, PhraseSearch(6, 3, 5, 8), corpus)):
        phrases = [tuple(filter(None, ids)) for ids in found.ids.tolist()]
        assert_allclose(found.log_probs, forced(tiny, phrases, corpus, row), atol=2e-3)


def test_the_programs_for_few_and_for_many_documents_find_the_same(tiny, monkeypatch):
    corpus, sizes = of_lengths(tiny, [150, 3, 64, 1100]), PhraseSearch(6, 3, 5, 18)
    few = search(tiny, sizes, corpus)
    monkeypatch.setattr(one2one, "FEW_DOCUMENTS", 0)
    for ours, theirs in zip(search(tiny, sizes, corpus), few, strict=True):
        assert_allclose(ours.log_probs, theirs.log_probs, atol=1e-4)
        assert ours.ids[:5].tolist() == theirs.ids[:5].tolist()


def test_no_length_needs_a_program_of_its_own(tiny):
    sizes = PhraseSearch(6, 3, 5, 8)
    search(tiny, sizes, of_lengths(tiny, [5]))
    compiled = encode._cache_size(), phrase_beams._cache_size()
    search(tiny, sizes, of_lengths(tiny, [1, 130, 300, 500, 1001]))
    assert (encode._cache_size(), phrase_beams._cache_size()) == compiled


@pytest.mark.parametrize("decoding", ["greedy", "beam", "consensus"])
def test_every_decoding_gives_distinct_words_whose_probabilities_sum_to_at_most_one(tiny, decoding):
    config, generator, params, corpus = tiny
    for found in one2one.phrase_candidates(
        generator, params, corpus, replace(config, decoding=decoding, beam_size=50), 0
    ):
        assert len({item.stems for item in found}) == len(found)
        assert not any("<" in item.stems for item in found) and sum(item.score for item in found) <= 1.001
