"""A GRU's loop over time, with every product that does not depend on the state moved out of it, in both passes."""

from collections.abc import Callable
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from kpgan_jax.ops.products import affine
from kpgan_jax.runtime.arrays import PyTree

_STEPS_PER_LAUNCH = 8


def _scan(step: Callable[..., PyTree], start: PyTree, sequence: PyTree, reverse: bool) -> PyTree:
    # On a GPU a step is too small to repay its launch; on a CPU unrolling only lengthens compilation.
    unroll = 1 if jax.default_backend() == "cpu" else _STEPS_PER_LAUNCH
    return jax.lax.scan(step, start, sequence, reverse=reverse, unroll=unroll)


def gru_cell(from_input: Array, from_state: Array, state: Array) -> Array:
    """h' = (1 - z) n + z h, with n = tanh(W_n x + r U_n h), from the gates' projections of the input and the state."""
    input_reset, input_update, input_new = jnp.split(from_input, 3, axis=-1)
    state_reset, state_update, state_new = jnp.split(from_state, 3, axis=-1)
    update = nn.sigmoid(input_update + state_update)
    new = jnp.tanh(input_new + nn.sigmoid(input_reset + state_reset) * state_new)
    return (1 - update) * new + update * state


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def unroll_gru(reverse: bool, dtype: str, inputs: Array, initial: Array, kernel: Array, bias: Array) -> Array:
    """The state after each step, from inputs [time, rows, gates] that are projected already."""
    return _unroll_forward(reverse, dtype, inputs, initial, kernel, bias)[0]


def _unroll_forward(
    reverse: bool, dtype: str, inputs: Array, initial: Array, kernel: Array, bias: Array
) -> tuple[Array, tuple[Array, ...]]:
    # Each step's input is fetched a step early: fused with the fetch, the cell is not vectorised on the CPU.
    def step(carried: tuple[Array, Array], time: Array) -> tuple[PyTree, PyTree]:
        state, from_input = carried
        from_state = state @ kernel + bias[None]
        state = gru_cell(from_input, from_state, state)
        following = jax.lax.dynamic_index_in_dim(inputs, time + (-1 if reverse else 1), keepdims=False)
        return (state, following), (state, from_state)

    first = (initial, inputs[-1 if reverse else 0])
    _, (states, from_states) = _scan(step, first, jnp.arange(len(inputs)), reverse)
    previous = jnp.concatenate([states[1:], initial[None]] if reverse else [initial[None], states[:-1]])
    return states, (inputs, from_states, previous, kernel, bias)


def _unroll_backward(reverse: bool, dtype: str, residuals: tuple[Array, ...], cotangents: Array) -> tuple[Array, ...]:
    inputs, from_states, previous, kernel, bias = residuals

    def step(d_state: Array, now: tuple[Array, ...]) -> tuple[Array, tuple[Array, Array]]:
        cotangent, *cell_inputs = jax.lax.optimization_barrier(now)  # or the cell is fused with the fetch
        d_input, d_from_state, d_previous = jax.vjp(gru_cell, *cell_inputs)[1](d_state + cotangent)
        return d_previous + d_from_state @ transposed, (d_input, d_from_state)

    transposed, zeros = jax.lax.optimization_barrier(kernel.T), jnp.zeros_like(previous[0])
    d_initial, (d_inputs, d_from_states) = _scan(step, zeros, (cotangents, inputs, from_states, previous), not reverse)
    d_kernel, d_bias = jax.vjp(partial(affine, previous, dtype=dtype), kernel, bias)[1](d_from_states)
    return d_inputs, d_initial, d_kernel, d_bias


unroll_gru.defvjp(_unroll_forward, _unroll_backward)
