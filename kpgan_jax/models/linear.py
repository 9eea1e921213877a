"""A dense layer, and the initialiser that all layers share."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.ops.products import affine


def uniform(bound: float) -> nn.initializers.Initializer:
    """Draws evenly from -bound to bound."""
    return lambda key, shape, dtype=jnp.float32, *_: jax.random.uniform(key, shape, dtype, -bound, bound)


class Linear(nn.Module):
    """A dense layer that starts as PyTorch's does: uniform within one over the root of the fan-in."""

    features: int
    dtype: str = "float32"

    @nn.compact
    def __call__(self, inputs: Float[Array, "*rows inputs"]) -> Float[Array, "*rows outputs"]:
        """`inputs @ kernel + bias`."""
        fan_in = inputs.shape[-1]
        kernel = self.param("kernel", uniform(fan_in**-0.5), (fan_in, self.features))
        bias = self.param("bias", uniform(fan_in**-0.5), (self.features,))
        return affine(inputs, kernel, bias, self.dtype)
