"""Matrix products in the operand type and the layouts that XLA runs fastest."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Residuals = tuple[Array, Array]


def product(spec: str, left: Array, right: Array) -> Array:
    """An einsum whose sums are kept in float32, whatever the operands' type."""
    return jnp.einsum(spec, left, right, preferred_element_type=jnp.float32)


def weight_gradient(inputs: Array, bias_inputs: Array, cotangent: Array) -> Array:
    """The kernel's gradient, with the bias's as a last row.

    On the CPU, contracting or summing over a first axis is several times slower than transposing first. The extra row
    also stops XLA from folding the transpose back into the product.
    """
    return product("in,no->io", jnp.concatenate([inputs.T, bias_inputs.T]).astype(cotangent.dtype), cotangent)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _affine(dtype: str, inputs: Array, kernel: Array, bias: Array) -> Array:
    return _affine_forward(dtype, inputs, kernel, bias)[0]


def _affine_forward(dtype: str, inputs: Array, kernel: Array, bias: Array) -> tuple[Array, Residuals]:
    inputs, kernel = inputs.astype(dtype), kernel.astype(dtype)
    return product("ni,io->no", inputs, kernel) + bias[None], (inputs, kernel)


def _affine_backward(dtype: str, residuals: Residuals, cotangent: Array) -> tuple[Array, Array, Array]:
    inputs, kernel = residuals
    cotangent = cotangent.astype(dtype)
    stacked = weight_gradient(inputs, jnp.ones((len(inputs), 1), dtype), cotangent)
    return product("no,io->ni", cotangent, kernel), stacked[:-1], stacked[-1]


_affine.defvjp(_affine_forward, _affine_backward)


def affine(
    inputs: Float[Array, "*rows inputs"],
    kernel: Float[Array, "inputs outputs"],
    bias: Float[Array, " outputs"],
    dtype: str,
) -> Float[Array, "*rows outputs"]:
    """`inputs @ kernel + bias`, with operands rounded to `dtype` and sums kept in float32."""
    outputs = _affine(dtype, inputs.reshape(-1, inputs.shape[-1]), kernel, bias)
    return outputs.reshape(*inputs.shape[:-1], -1)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def batch_matmul(left: Array, right: Array, dtype: str) -> Array:
    """`left @ right` over equal leading axes, with operands rounded to `dtype` in both passes."""
    return _batch_matmul_forward(left, right, dtype)[0]


def _batch_matmul_forward(left: Array, right: Array, dtype: str) -> tuple[Array, Residuals]:
    left, right = left.astype(dtype), right.astype(dtype)
    return product("...ik,...kj->...ij", left, right), (left, right)


def _batch_matmul_backward(dtype: str, residuals: Residuals, cotangent: Array) -> tuple[Array, Array]:
    left, right = residuals
    cotangent = cotangent.astype(dtype)
    return product("...ij,...kj->...ik", cotangent, right), product("...ki,...ij->...kj", left.mT, cotangent)


batch_matmul.defvjp(_batch_matmul_forward, _batch_matmul_backward)
