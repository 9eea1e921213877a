"""Dropout whose mask is a hash of each element's index.

XLA fuses the hash into the neighbouring arithmetic, whereas `jax.random.bernoulli` makes twenty passes over memory on
the CPU. The mask depends only on the key and the global index, so sharding does not change it.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


def _scramble(bits: Array) -> Array:
    """The 32-bit finaliser of MurmurHash3."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def dropout(values: Float[Array, "*shape"], rate: float, key: PRNGKeyArray) -> Float[Array, "*shape"]:
    """Zeroes a share `rate` of the values, and scales the others up."""
    first, second = jax.random.bits(key, (2,), jnp.uint32)
    index = jnp.arange(values.size, dtype=jnp.uint32).reshape(values.shape)
    kept = _scramble(_scramble(index + first) ^ second) >= jnp.uint32(rate * 2**32)
    return jnp.where(kept, values / (1 - rate), 0)
