"""The equations that set each published system apart, on literal values."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax.models.attention import AdditiveAttention
from kpgan_jax.models.diversity import orthogonality_loss, semantic_coverage_loss
from kpgan_jax.models.hierarchical import HierarchicalDiscriminator, PhraseLists, phrase_contexts
from kpgan_jax.models.review import Review
from kpgan_jax.models.title import title_context
from kpgan_jax.ops.tiles import Tiles

# With these, a score is tanh(key + state + w_u * coverage).
ONE_WIDE = {
    "key_kernel": jnp.ones((1, 1)),
    "query": {"kernel": jnp.ones((1, 1)), "bias": jnp.zeros(1)},
    "vector": jnp.ones(1),
}


def softmax(*scores):
    return np.exp(scores) / np.exp(scores).sum()


def test_catseq_attention():
    attention, keys = AdditiveAttention(1, "float32"), jnp.array([[[0.0], [1.0]]])
    scores = attention.apply({"params": ONE_WIDE}, jnp.array([[[0.5]]]), keys)
    assert_allclose(scores[0, 0], [0.46212, 0.90515], atol=1e-5)


def test_catseq_d_orthogonality_counts_only_the_states_at_delimiters():
    states = jnp.array([[[1.0, 0], [9, 9], [1, 1]], [[1.0, 0], [0, 1], [9, 9]]])
    delimits = jnp.array([[True, False, True], [True, True, False]])
    assert_allclose(orthogonality_loss(states, delimits), [3**0.5, 0], atol=1e-5)  # H'H - I = [[0, 1], [1, 1]]


def test_catseq_d_semantic_coverage_picks_the_own_document_among_real_ones():
    written, documents = jnp.array([[[1.0], [5]], [[2.0], [5]], [[0.0], [0]]]), jnp.array([[1.0], [0], [9]])
    delimits = jnp.array([[True, False], [True, False], [False, False]])
    losses = semantic_coverage_loss(written, documents, jnp.ones((1, 1)), delimits, jnp.array([True, True, False]))
    assert_allclose(losses, [np.log(1 + np.exp(-1)), np.log(1 + np.exp(2)), 0], atol=1e-5)


def test_catseq_corr_coverage_holds_only_earlier_attention():
    params = {"params": ONE_WIDE | {"coverage_vector": jnp.array([-2.0])}}
    arguments = jnp.zeros((1, 2, 1)), jnp.array([[[0.0], [1.0], [7.0]]]), jnp.array([[True, True, False]])
    attention = AdditiveAttention(1, "float32", covers=True).apply(params, *arguments, method="covering")[0]
    first = softmax(0, np.tanh(1))
    assert_allclose(attention, [[*first, 0], [*softmax(*np.tanh([0, 1] - 2 * first)), 0]], atol=1e-5)


def test_catseq_corr_review_attends_to_the_earlier_states():
    reviewed = Review(1, "float32").apply(
        {"params": {"attention": ONE_WIDE}},
        jnp.array([[2.0]]),
        jnp.array([[[-1.0], [0.5], [0], [0]]]),
        Tiles(jnp.array([0]), 1, 4),
    )
    assert_allclose(reviewed[0, :2, 0], [2, softmax(np.tanh(2.5), np.tanh(-0.5)) @ [2, -1]], atol=1e-5)


def test_catseq_tg_summarises_the_title_for_each_word():
    states, title = (
        jnp.array([[[1.0], [1.0]], [[0.0], [0.0]]]),
        jnp.array([[[1.0], [1.0]], [[3.0], [3.0]], [[9.0], [9.0]]]),
    )
    in_title = jnp.array([[True, False], [True, False], [False, False]])
    context = title_context(states, title, jnp.array([[0.5]]), in_title)[..., 0]
    assert_allclose(context, [[softmax(0.5, 1.5) @ [1, 3], 0], [2, 0]], atol=1e-5)


def test_swaminathan_context_is_an_attention_average_over_real_words():
    contexts = phrase_contexts(
        jnp.array([[[1.0], [0.0]]]), jnp.array([[[1.0], [2.0], [9.0]]]), jnp.array([[True, True, False]])
    )
    assert_allclose(contexts[0, :, 0], [softmax(1, 2) @ [1, 2], 1.5], atol=1e-5)


@pytest.mark.slow
def test_swaminathan_score_reads_the_document_and_earlier_phrases_but_no_later_ones_or_padding():
    module = HierarchicalDiscriminator(20, 8, 4)
    phrases = jnp.array([[[[7, 4, 0], [8, 9, 2], [0, 0, 0]], [[7, 4, 0], [10, 2, 0], [0, 0, 0]]]])
    inputs = PhraseLists(jnp.array([[7, 8, 9, 2]]), phrases)
    params, apply = jax.jit(module.init)(jax.random.key(0), inputs), jax.jit(module.apply)
    (first, second), *_ = logits = apply(params, inputs)
    assert first[0] == pytest.approx(second[0]) and first[1] != pytest.approx(second[1]) and first[2] == first[1]
    assert_allclose(apply(params, inputs._replace(sources=jnp.array([[7, 8, 9, 2, 0, 0]]))), logits, atol=1e-6)
    assert not np.allclose(apply(params, inputs._replace(sources=jnp.array([[11, 8, 9, 2]]))), logits)


def test_coverage_over_tiles_in_turn_equals_coverage_over_whole_rows():
    attention, keys = AdditiveAttention(3, "float32", covers=True), jax.random.normal(jax.random.key(0), (2, 5, 3))
    states, is_real = jax.random.normal(jax.random.key(1), (2, 8, 3)), jnp.arange(5)[None] < jnp.array([[5], [3]])
    params = attention.init(jax.random.key(2), states, keys, is_real, method="covering")
    whole = attention.apply(params, states, keys, is_real, method="covering")
    tiles = Tiles(jnp.array([0, 1, 2]), 2, 8)
    parts = tiles.cut(states), tiles.spread(keys), tiles.spread(is_real), tiles.first_steps > 0
    assert_allclose(attention.apply(params, *parts, method="covering"), tiles.cut(whole), atol=1e-6)
