from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax.data.batches import pad_sources, tile_targets
from kpgan_jax.data.corpus import EOS_ID, SEP_ID, UNK_ID, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.pipeline.one2seq import by_consensus, in_output_order, list_candidates
from kpgan_jax.pipeline.searches import beams, rollouts

ROWS, SEEDS = np.arange(3), np.arange(4, dtype=np.uint32)


@pytest.fixture(scope="module")
def decoded(tiny):
    _, generator, params, corpus = tiny
    sources = pad_sources(corpus, ROWS, (4, 16))
    return sources, jax.device_get(rollouts(generator, params, sources, SEEDS, 12, 3, True))


def teacher_forced(tiny, sources, lists, index):
    _, generator, params, _ = tiny
    return jax.jit(generator.apply)(params, sources, tile_targets(lists.ids[:, index], lists.lengths[:, index], 12))


@pytest.mark.parametrize("index", range(4))
def test_teacher_forced_and_step_by_step_log_probabilities_agree(tiny, decoded, index):
    sources, lists = decoded
    assert lists.lengths[:3, index].min() > 0
    assert_allclose(teacher_forced(tiny, sources, lists, index), lists.log_probs[:, index], atol=1e-4)


def test_padding_rows_decode_nothing_and_every_id_has_a_word(tiny, decoded):
    lists = decoded[1]
    assert not lists.lengths[3].any()
    assert 0 <= lists.ids.min() and lists.ids.max() < len(tiny[3].words)


@pytest.mark.slow
def test_padding_and_batch_mates_change_no_list(tiny, decoded):
    _, generator, params, corpus = tiny
    alone = rollouts(generator, params, pad_sources(corpus, ROWS[1:2], (1, 64)), SEEDS[1:2], 12, 3, True)
    assert alone.spelled[0].tolist() == decoded[1].spelled[1].tolist()


@pytest.fixture
def on_lists(tiny):
    if tiny[0].lone_phrases:
        pytest.skip("searches whole lists")


@pytest.mark.slow
def test_beam_of_one_equals_greedy(tiny, decoded, on_lists):
    sources, lists = decoded
    beam = beams(tiny[1], tiny[2], sources, 12, 1)
    assert beam.spelled[:, 0].tolist() == lists.spelled[:, 0].tolist()
    assert_allclose(beam.log_probs[:, 0], lists.log_probs[:, 0], atol=1e-4)


@pytest.mark.slow
def test_more_beams_than_words_give_only_possible_and_distinct_lists(tiny, decoded, on_lists):
    sources = decoded[0]
    lists = jax.device_get(beams(tiny[1], tiny[2], sources, 1, 50))
    assert lists.lengths.sum(-1).tolist()[:3] == [14, 18, 14]  # the vocabulary, and row 1's own four words
    lists = jax.device_get(beams(tiny[1], tiny[2], sources, 12, 50))
    assert len({tuple(ids) for ids in lists.ids[0].tolist()}) == 50
    assert np.all(np.diff(lists.log_probs[0].sum(-1) / lists.lengths[0]) <= 1e-5)
    assert_allclose(teacher_forced(tiny, sources, lists, 49), lists.log_probs[:, 49], atol=1e-4)


@pytest.mark.slow
def test_unk_is_replaced_by_a_source_word(tiny, on_lists):
    config, generator, params, corpus = tiny
    forced = {"output_bias": params["params"]["output_bias"].at[UNK_ID].set(99.0)}
    forced["gate"] = params["params"]["gate"] | {"bias": np.array([99.0], np.float32)}
    found = list(
        list_candidates(generator, {"params": params["params"] | forced}, corpus, replace(config, max_length=1), 0)
    )
    assert all(found[row][0].tokens[0] in corpus.source_tokens(row) for row in range(3))


def lists_of(corpus, *texts):
    ids = np.zeros((len(texts), 16), int)
    lengths = np.array([len(text.split()) + 1 for text in texts])
    for row, text in enumerate(texts):
        ids[row, : lengths[row]] = [SEP_ID if x == ";" else corpus.words.index(x) for x in text.split()] + [EOS_ID]
    return Rollouts(ids, ids, np.full(ids.shape, np.log(0.5)), lengths)


WORDS = encode_documents([Document(0, None, "neural network networks search , graph")])


def test_repeats_empty_phrases_and_control_tokens_are_dropped():
    lists = lists_of(WORDS, "neural network ; neural networks ; ; <pad> ; graph , ; search")
    found = [(" ".join(candidate.tokens), candidate.score) for candidate in in_output_order(WORDS, lists, 1)]
    assert found == [("neural network", 0.25), ("search", 0.5)]


def test_consensus_counts_each_list_once():
    lists = lists_of(WORDS, "graph ; graph ; graph ; network", "networks", "search ; network", "search")
    assert [(found.stems, found.score) for found in by_consensus(WORDS, lists)] == [
        ("network", 0.75),
        ("search", 0.5),
        ("graph", 0.25),
    ]
