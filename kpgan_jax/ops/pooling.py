"""The mean state of each word over its occurrences in a document."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

States = Float[Array, "time rows hidden"]


def pool_padded(states: States, ids: Int[Array, "rows time"]) -> States:
    """For rows of one document each."""
    same = (ids[:, None] == ids[..., None]).astype(jnp.float32)
    return (same / same.sum(-1, keepdims=True) @ states.swapaxes(0, 1)).swapaxes(0, 1)


def pool_packed(states: States, firsts: Int[Array, "rows time"]) -> States:
    """For long rows of several documents, where `firsts` has the position of each word's first occurrence."""
    time, rows, hidden = states.shape
    words = (firsts.T * rows + jnp.arange(rows)[None]).ravel()
    totals = jax.ops.segment_sum(states.reshape(-1, hidden), words, time * rows)
    counts = jax.ops.segment_sum(jnp.ones((time * rows, 1)), words, time * rows)
    return (totals[words] / counts[words]).reshape(states.shape)
