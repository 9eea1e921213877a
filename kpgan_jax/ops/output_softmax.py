"""The softmax over the output vocabulary, where a large model spends most of its time.

Each pass over the logits costs about as much as the product that made them, so there are as few as can be.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.ops.products import product, weight_gradient

# A word that beats the target by this much leaves it a probability far below the 1e-8 that the loss adds.
_LARGEST_LEAD = 40


def stack_weights(kernel: Array, bias: Array, dtype: str, multiple: int = 1) -> Array:
    """The kernel with the bias as its last row, widened by impossible words to a multiple of columns."""
    spare = ((0, 0), (0, -len(bias) % multiple))
    return jnp.concatenate([jnp.pad(kernel, spare), jnp.pad(bias[None], spare, constant_values=-1e9)]).astype(dtype)


def _with_ones(hidden: Array) -> Array:
    return jnp.pad(hidden.reshape(-1, hidden.shape[-1]), ((0, 0), (0, 1)), constant_values=1)


def output_logits(hidden: Float[Array, "*rows hidden"], weights: Array) -> Float[Array, "*rows words"]:
    """From the weights that `stack_weights` gave."""
    return product("ni,io->no", _with_ones(hidden).astype(weights.dtype), weights).reshape(*hidden.shape[:-1], -1)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def output_probability(dtype: str, hidden: Array, kernel: Array, bias: Array, ids: Array) -> Array:
    """softmax(hidden @ kernel + bias) at one id per row; zero for an id beyond the vocabulary."""
    return _forward(dtype, hidden, kernel, bias, ids)[0]


def _forward(dtype: str, hidden: Array, kernel: Array, bias: Array, ids: Array) -> tuple[Array, tuple[Array, ...]]:
    weights = stack_weights(kernel, bias, dtype)
    logits = output_logits(hidden, weights).reshape(ids.size, -1)
    targets = ids.reshape(-1, 1).clip(0, len(bias) - 1)
    # The other words' odds against the target need no search for the largest logit.
    leads = jnp.minimum(logits - jnp.take_along_axis(logits, targets, axis=-1), _LARGEST_LEAD)
    odds = jnp.where(jnp.arange(len(bias))[None] == targets, 0, jnp.exp(leads)).astype(dtype)
    against = odds.sum(-1, dtype=jnp.float32, keepdims=True)
    probability = jnp.where(ids < len(bias), 1 / (1 + against.reshape(ids.shape)), 0)
    return probability, (hidden, kernel, weights, targets[:, 0], odds, against, probability)


def _backward(dtype: str, residuals: tuple[Array, ...], cotangent: Array) -> tuple[Array, Array, Array, None]:
    # A logit's gradient is its odds times a factor per row, which is applied to the small side of each product.
    hidden, kernel, weights, targets, odds, against, probability = residuals
    factor = (-cotangent * probability**2).reshape(-1, 1)
    scaled = factor * _with_ones(hidden)
    stacked = weight_gradient(scaled[:, :-1], factor, odds)
    stacked = stacked.at[:, targets].add(-(against * scaled).T)
    d_hidden = factor * (product("no,io->ni", odds, weights)[:, :-1] - against * kernel[:, targets].T)
    return d_hidden.reshape(hidden.shape), stacked[:-1], stacked[-1], None


output_probability.defvjp(_forward, _backward)
