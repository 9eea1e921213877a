import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax.models.gru import GRU
from kpgan_jax.ops.dropout import dropout
from kpgan_jax.ops.output_softmax import output_probability
from kpgan_jax.ops.products import affine, batch_matmul


def normal(*shape):
    return jnp.asarray(np.random.default_rng(shape).normal(size=shape), jnp.float32)


def assert_same_value_and_gradient(ours, reference, *arguments, tolerance=1e-5):
    def both(function):
        value, pullback = jax.vjp(function, *arguments)
        return value, pullback(normal(*value.shape))

    results = (jax.tree.leaves(jax.jit(both, static_argnums=0)(function)) for function in (ours, reference))
    for got, expected in zip(*results, strict=True):
        assert_allclose(got, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("bfloat16", 2e-2)])
def test_products_match_the_plain_ones(dtype, tolerance):
    arguments = normal(2, 5, 7), normal(7, 3), normal(3)
    ours, plain = (lambda *a: affine(*a, dtype)), (lambda x, w, b: x @ w + b[None, None])
    assert_same_value_and_gradient(ours, plain, *arguments, tolerance=tolerance)
    arguments = normal(2, 5, 7), normal(2, 7, 3)
    assert_same_value_and_gradient(lambda *a: batch_matmul(*a, dtype), jnp.matmul, *arguments, tolerance=tolerance)


@pytest.mark.parametrize(
    ("dtype", "scale", "tolerance"), [("float32", 1, 1e-5), ("float32", 12, 1e-4), ("bfloat16", 1, 3e-2)]
)
def test_output_probability_matches_the_softmax_and_is_zero_beyond_it(dtype, scale, tolerance):
    ids = jnp.array([0, 6, 6, 7, 1, 2, 3, 4, 5] * 4)

    def reference(hidden, kernel, bias):
        return jnp.pad(jax.nn.softmax(hidden @ kernel + bias[None]), ((0, 0), (0, 1)))[jnp.arange(36), ids]

    arguments = scale * normal(36, 4), normal(4, 7), normal(7)
    assert_same_value_and_gradient(
        lambda *a: output_probability(dtype, *a, ids), reference, *arguments, tolerance=tolerance
    )


@pytest.mark.parametrize("reverse", [False, True])
def test_gru_follows_pytorchs_equations_and_skips_padding(reverse):
    gru, mask = GRU(3, 4, "float32"), jnp.arange(5)[:, None] < jnp.array([[5, 2]])
    params = gru.init(jax.random.key(0), normal(5, 2, 3), mask, normal(2, 4))

    def reference(params, inputs, state):
        weights, states = params["params"], {}
        for time in reversed(range(5)) if reverse else range(5):
            x = jnp.split(inputs[time] @ weights["input_kernel"] + weights["input_bias"][None], 3, -1)
            h = jnp.split(state @ weights["state_kernel"] + weights["state_bias"][None], 3, -1)
            r, z = jax.nn.sigmoid(x[0] + h[0]), jax.nn.sigmoid(x[1] + h[1])
            states[time] = state = jnp.where(
                mask[time, :, None], (1 - z) * jnp.tanh(x[2] + r * h[2]) + z * state, state
            )
        return jnp.stack([states[time] for time in range(5)])

    def ours(params, inputs, state):
        return gru.apply(params, inputs, mask, state, reverse)

    assert_same_value_and_gradient(ours, reference, params, normal(5, 2, 3), normal(2, 4))


def test_dropout_is_unbiased_and_its_masks_are_independent():
    first, second = (np.asarray(dropout(jnp.ones((400, 500)), 0.1, jax.random.key(seed))) for seed in (0, 1))
    assert (first == 0).mean() == pytest.approx(0.1, abs=0.003)
    assert first.mean() == pytest.approx(1, abs=0.004)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01
