import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import kpgan_jax
from kpgan_jax.data.batches import Plan, pad_pairs, pad_sources
from kpgan_jax.data.corpus import BOS_ID, UNK_ID
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.pipeline.building import build_generator, initial_generator
from kpgan_jax.training.mle_steps import mle_loss

ROWS = np.arange(3)


def first_distribution(generator, params, corpus, lists):
    sources = jax.tree.map(jnp.asarray, pad_sources(corpus, ROWS, (3, 16)))
    state, fixed = generator.apply(params, sources, lists, 1, method="start")
    return generator.apply(params, fixed, state, jnp.full((3, lists), BOS_ID), method="step")[1]


def all_probabilities(generator, params, corpus):
    words = len(corpus.words)
    ids = jnp.tile(jnp.arange(words)[None], (3, 1))
    return np.asarray(jax.jit(lambda: jnp.exp(first_distribution(generator, params, corpus, words).log_prob(ids)))())


def test_published_sizes_give_the_published_parameter_count():
    generator, _ = build_generator(kpgan_jax.recipe("catseq"), Vocabulary([""] * 50_002, 50_002))
    shapes = jax.eval_shape(lambda: initial_generator(generator, 0))
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) == 21_001_003


def test_copy_distribution_sums_to_one_and_no_row_copies_anothers_words(tiny):
    _, generator, params, corpus = tiny
    probabilities = all_probabilities(generator, params, corpus)
    assert_allclose(probabilities.sum(-1), 1, atol=1e-5)
    foreign = [corpus.words.index(word) for word in ("zorblat", "quenix", "frindle", "lattices")]
    assert min(foreign) >= generator.words
    assert probabilities[1, foreign].min() > 1e-6
    assert probabilities[[0, 2]][:, foreign].max() < 2e-8


@pytest.mark.slow
def test_best_words_are_the_likeliest_of_the_mixture(tiny):
    _, generator, params, corpus = tiny
    probabilities = all_probabilities(generator, params, corpus)
    log_probs, ids = jax.jit(lambda: first_distribution(generator, params, corpus, 1).best(8))()
    assert ids[:, 0].tolist() == np.argsort(-probabilities)[:, :8].tolist()
    assert_allclose(np.exp(log_probs[:, 0]), -np.sort(-probabilities)[:, :8], atol=1e-6)


@pytest.mark.slow
def test_samples_follow_the_mixture(tiny):
    _, generator, params, corpus = tiny
    uniforms = jax.random.uniform(jax.random.key(0), (3, 8000, 2))
    ids = jax.jit(lambda: first_distribution(generator, params, corpus, 8000).sample(uniforms))()
    shares = [np.bincount(row, minlength=len(corpus.words)) / 8000 for row in np.asarray(ids)]
    assert_allclose(shares, all_probabilities(generator, params, corpus), atol=0.02)


def test_padding_and_batch_mates_change_no_log_probability(tiny):
    _, generator, params, corpus = tiny
    together = jax.jit(generator.apply)(params, *pad_pairs(corpus, Plan(ROWS, 40, 16, 11), 5, 1))
    alone = jax.jit(generator.apply)(params, *pad_pairs(corpus, Plan(ROWS[1:2], 9, 8, 2), 1, 1))
    assert_allclose(together[1, :8], alone[0], atol=1e-5)
    assert (np.asarray(together) != 0).sum() == corpus.targets.lengths.sum()


def test_a_target_that_cannot_be_reached_is_trained_as_unk(tiny):
    _, generator, params, corpus = tiny
    sources, targets = pad_pairs(corpus, Plan(ROWS, 40, 16, 11), 5, 1)
    replaced = targets._replace(ids=np.where(targets.ids == corpus.words.index("blorf"), UNK_ID, targets.ids))
    assert (replaced.ids != targets.ids).any()
    assert_allclose(*(jax.jit(generator.apply)(params, sources, batch) for batch in (targets, replaced)))


@pytest.mark.parametrize("gate_logit", [100.0, -100.0])
@pytest.mark.slow
def test_loss_and_gradients_are_finite_with_a_saturated_gate_an_empty_source_and_padding_rows(tiny, gate_logit):
    _, generator, params, corpus = tiny
    gate = params["params"]["gate"] | {"bias": jnp.array([gate_logit])}
    sources, targets = pad_pairs(corpus, Plan(ROWS, 40, 16, 11), 5, 1)
    sources.ids[2] = 0
    arguments = {"params": params["params"] | {"gate": gate}}, sources, targets, jax.random.key(0)
    results = jax.jit(jax.value_and_grad(mle_loss, 1), static_argnums=0)(generator, *arguments)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(results))
