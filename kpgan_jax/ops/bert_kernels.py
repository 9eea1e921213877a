"""Faster equivalents of the layers inside `FlaxBertModel`, swapped in with Flax's method interception."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from kpgan_jax.ops.dropout import dropout
from kpgan_jax.ops.products import affine, batch_matmul
from kpgan_jax.runtime.arrays import Params, PyTree


def _dense(layer: nn.Module, dtype: str, inputs: Array) -> Array:
    weights = layer.variables["params"]
    return affine(inputs, weights["kernel"], weights["bias"], dtype)


def _dropout(layer: nn.Module, dtype: str, inputs: Array, deterministic: bool) -> Array:
    return inputs if deterministic else dropout(inputs, layer.rate, layer.make_rng("dropout"))


def _intermediate(layer: nn.Module, dtype: str, inputs: Array) -> Array:
    hidden = layer.dense(inputs)
    if layer.config.hidden_act != "gelu":
        return layer.activation(hidden)
    # The exact GELU, by erf: jax.nn.gelu goes through erfc, which is far slower.
    return hidden * (0.5 + 0.5 * jax.lax.erf(hidden / math.sqrt(2)))


def _self_attention(
    layer: nn.Module, dtype: str, inputs: Array, mask: Array, deterministic: bool, **unused: object
) -> tuple[Array]:
    rows, length, _ = inputs.shape
    query, key, value = (
        project(inputs).reshape(rows, length, -1, layer.head_dim).swapaxes(1, 2)
        for project in (layer.query, layer.key, layer.value)
    )
    scores = batch_matmul(query / math.sqrt(layer.head_dim), key.mT, dtype)
    weights = _softmax(scores + jnp.where(mask > 0, 0.0, -1e9)[:, None, None, :])
    if not deterministic:
        # As in FlaxBertModel, rows and heads share one mask.
        rate = layer.config.attention_probs_dropout_prob
        weights *= dropout(jnp.ones((1, 1, length, length)), rate, layer.make_rng("dropout"))
    return (batch_matmul(weights, value, dtype).swapaxes(1, 2).reshape(inputs.shape),)


@jax.custom_jvp
def _softmax(scores: Array) -> Array:
    return jax.nn.softmax(scores)


@_softmax.defjvp
def _softmax_tangent(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    weights = _softmax(*primals)
    return weights, weights * (tangents[0] - (weights * tangents[0]).sum(-1, keepdims=True))


_KERNELS: dict[str, Callable[..., PyTree]] = {
    "Dense": _dense,
    "Dropout": _dropout,
    "FlaxBertIntermediate": _intermediate,
    "FlaxBertSelfAttention": _self_attention,
}


def fast_kernels(dtype: str) -> AbstractContextManager[None]:
    """Within this context BERT computes the same function, with matrix products in `dtype`."""

    def intercept(
        original: Callable[..., PyTree], args: PyTree, kwargs: PyTree, context: nn.module.InterceptorContext
    ) -> PyTree:
        kernel = _KERNELS.get(type(context.module).__name__)
        if kernel is None or context.method_name != "__call__":
            return original(*args, **kwargs)
        return kernel(context.module, dtype, *args, **kwargs)

    return nn.intercept_methods(intercept)


def round_kernels(params: Params, dtype: str) -> Params:
    """For weights that no longer train: rounds BERT's kernels once, rather than in every forward pass."""

    def round_kernel(path: Sequence[jax.tree_util.DictKey], leaf: Array) -> Array:
        return leaf.astype(dtype) if path[-1].key == "kernel" and any(part.key == "encoder" for part in path) else leaf

    return jax.tree.map_with_path(round_kernel, params)
