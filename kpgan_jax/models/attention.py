"""Scores of source positions for decoder states."""

import jax.numpy as jnp
from jaxtyping import Array, Float


def additive_scores(
    queries: Float[Array, "rows queries hidden"],
    keys: Float[Array, "rows width hidden"],
    vector: Float[Array, " hidden"],
) -> Float[Array, "rows queries width"]:
    """Bahdanau's v . tanh(key + query)."""
    return jnp.tanh(keys[:, None] + queries[:, :, None]) @ vector
