import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from kpgan_jax.data.batches import pad_sources, tile_targets
from kpgan_jax.pipeline.generation import rollouts
from kpgan_jax.rl.policy_gradient import reinforce


def estimate(log_probs, params, sampled, greedy, mask, other=None):
    pullback = jax.vjp(log_probs, params)[1]
    rewards = {"sampled_rewards": sampled, "greedy_rewards": greedy}
    return reinforce().update(other, reinforce().init(params), pullback=pullback, mask=mask, **rewards)[0]


def test_expected_gradient_equals_exact_enumeration():
    """Two steps over three words, where the second word depends on the first."""
    random = np.random.default_rng(0)
    logits, rewards = jnp.asarray(random.normal(size=(4, 3))), jnp.asarray(random.normal(size=(3, 3)))
    sequences = list(itertools.product(range(3), repeat=2))

    def log_probs(logits, first, second):
        return jax.nn.log_softmax(logits)[jnp.array([3, first]), jnp.array([first, second])]

    def expected_reward(logits):
        return sum(jnp.exp(log_probs(logits, *words).sum()) * rewards[words] for words in sequences)

    first = int(logits[3].argmax())
    baseline, mask = jnp.full(2, rewards[first, logits[first].argmax()]), jnp.ones(2, bool)
    expectation = sum(
        jnp.exp(log_probs(logits, *words).sum())
        * estimate(lambda x, words=words: log_probs(x, *words), logits, jnp.full(2, rewards[words]), baseline, mask)
        for words in sequences
    )
    assert_allclose(expectation, -jax.grad(expected_reward)(logits) / 2, atol=1e-6)  # a mean over two tokens


def test_gradient_equals_the_surrogate_loss_gradient_on_the_real_model(tiny):
    _, generator, params, corpus = tiny
    sources = pad_sources(corpus, np.arange(3), (4, 16))
    lists = jax.device_get(rollouts(generator, params, sources, np.arange(4, dtype=np.uint32), 12, 3, True))
    targets = tile_targets(lists.ids[:, 1], lists.lengths[:, 1], 12)
    sources, targets = jax.device_put((sources, targets))
    sampled, greedy = jax.random.normal(jax.random.key(0), (2, 4, 12))

    def log_probs(params):
        return generator.apply(params, sources, targets)

    def surrogate(params):
        return -((sampled - greedy) * log_probs(params) * targets.mask).sum() / targets.mask.sum()

    ours = jax.jit(lambda params: estimate(log_probs, params, sampled, greedy, jnp.asarray(targets.mask)))(params)
    assert optax.tree.norm(ours) > 0.1
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-5), ours, jax.jit(jax.grad(surrogate))(params))


def test_another_losss_gradient_is_added():
    gradient = estimate(
        lambda x: x, jnp.zeros(2), jnp.array([3.0, 9]), jnp.ones(2), jnp.array([True, False]), jnp.ones(2)
    )
    assert gradient.tolist() == [-1, 1]


def test_the_rewards_are_required():
    with pytest.raises(TypeError, match="sampled_rewards"):
        optax.chain(reinforce()).update(None, (optax.EmptyState(),), pullback=None)
