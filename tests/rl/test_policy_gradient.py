import ast
import itertools
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kpgan_jax import rl
from kpgan_jax.data.batches import pad_sources, tile_targets
from kpgan_jax.pipeline.searches import rollouts
from kpgan_jax.rl import reinforce, self_critical_loss


def estimate(log_probs, params, sampled, greedy, mask, other=None):
    pullback = jax.vjp(log_probs, params)[1]
    rewards = {"sampled_rewards": sampled, "greedy_rewards": greedy, "other_gradient": other}
    return reinforce().update(None, reinforce().init(params), pullback=pullback, mask=mask, **rewards)[0]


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


@pytest.mark.slow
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
        return self_critical_loss(log_probs(params), sampled, greedy, targets.mask)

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


def test_the_loss_has_its_known_value_whatever_the_padding_holds():
    log_probs, mask = jnp.array([[-1.0, -2.0], [-4.0, -jnp.inf]]), jnp.array([[True, True], [True, False]])
    sampled, greedy = jnp.array([[3.0, 3.0], [0.0, jnp.nan]]), jnp.ones((2, 1))
    assert self_critical_loss(log_probs, sampled, greedy, mask) == pytest.approx((2 * 1 + 2 * 2 - 1 * 4) / 3)
    by_log_probs, by_rewards = jax.grad(self_critical_loss, (0, 1))(log_probs, sampled, greedy, mask)
    assert_allclose(by_log_probs, [[-2 / 3, -2 / 3], [1 / 3, 0]], atol=1e-7)
    assert not by_rewards.any()


def toy_log_probs(params):
    return jax.nn.log_softmax(params["logits"])[:, :3]


PARAMS = {"logits": jnp.arange(8.0).reshape(2, 4) / 4}
REWARD_SHAPES = st.sampled_from([(), (2, 1), (2, 3)])


@settings(max_examples=30)
@given(st.integers(0, 1000), REWARD_SHAPES, REWARD_SHAPES, st.sampled_from([0, 0.5, 1]))
def test_the_transform_and_the_loss_have_one_gradient(seed, sampled_shape, greedy_shape, share):
    random = np.random.default_rng(seed)
    batch = random.normal(size=sampled_shape), random.normal(size=greedy_shape), random.random((2, 3)) < share
    expected = jax.grad(lambda params: self_critical_loss(toy_log_probs(params), *batch))(PARAMS)
    assert_allclose(estimate(toy_log_probs, PARAMS, *batch)["logits"], expected["logits"], atol=1e-6, equal_nan=False)


def test_one_reward_per_sequence_is_not_taken_for_one_per_step():
    with pytest.raises(ValueError, match=r"rewards\[..., None\]"):
        self_critical_loss(jnp.zeros((2, 2)), jnp.array([1.0, 0.0]), 0.0, jnp.ones((2, 2), bool))


def step(optimiser, state, reward, updates=None):
    """The updates and the next state, from a batch in which the first sequence earns `reward`."""
    batch = {"sampled_rewards": jnp.array([[reward], [0.5]]), "greedy_rewards": 0.0, "mask": jnp.ones((2, 3), bool)}
    return optimiser.update(updates, state, PARAMS, pullback=jax.vjp(toy_log_probs, PARAMS)[1], **batch)


def test_in_the_documented_order_gradients_accumulate_and_a_broken_batch_is_passed_over():
    descend = optax.chain(optax.clip_by_global_norm(10), optax.sgd(0.1, momentum=0.9))
    optimiser = optax.chain(reinforce(), optax.apply_if_finite(optax.MultiSteps(descend, 2), 3))
    state, jitted = optimiser.init(PARAMS), jax.jit(step, static_argnums=0)
    for reward in (1.0, jnp.nan):
        updates, state = jitted(optimiser, state, reward)
        assert not updates["logits"].any()
    updates, state = jitted(optimiser, state, 5.0)
    plain = optax.chain(reinforce(), descend)
    of_the_mean, _ = step(plain, plain.init(PARAMS), 3.0)
    assert optax.tree.norm(of_the_mean) > 0.01
    assert_allclose(updates["logits"], of_the_mean["logits"], atol=1e-7)


WRAPPERS = {
    "MultiSteps": lambda inner: optax.MultiSteps(inner, 2),
    "apply_if_finite": lambda inner: optax.apply_if_finite(inner, 3),
    "masked": lambda inner: optax.masked(inner, {"logits": True}),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_around_the_chain_fails(wrapper):
    optimiser = WRAPPERS[wrapper](optax.chain(reinforce(), optax.sgd(0.1)))
    with pytest.raises(ValueError, match="must follow it, not wrap it"):
        step(optimiser, optimiser.init(PARAMS), 1.0, optax.tree.zeros_like(PARAMS))
    with pytest.raises((TypeError, ValueError), match="None"):  # which the wrapper finds unlike the parameters
        step(optimiser, optimiser.init(PARAMS), 1.0)


def test_it_imports_only_jax_and_optax():
    imported = set()
    for path in Path(rl.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported.add(getattr(node, "module", node.names[0].name))
    foreign = {name.split(".")[0] for name in imported if not name.startswith("kpgan_jax.rl.")}
    assert foreign - sys.stdlib_module_names == {"jax", "optax"}
    code = "import sys, kpgan_jax.rl; sys.exit(bool({'flax', 'orbax', 'transformers'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
