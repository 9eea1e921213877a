"""PyTorch's GRU, with everything that does not depend on the state moved out of the loop, in both passes."""

from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from kpgan_jax.models.linear import affine, uniform

_SATURATING = 1e4
_STEPS_PER_LAUNCH = 8


def _scan(step: Any, start: Any, sequence: Any, reverse: bool) -> Any:
    # On a GPU a step is too small to repay its launch; on a CPU unrolling only lengthens compilation.
    unroll = 1 if jax.default_backend() == "cpu" else _STEPS_PER_LAUNCH
    return jax.lax.scan(step, start, sequence, reverse=reverse, unroll=unroll)


def _cell(from_input: Array, from_state: Array, state: Array) -> Array:
    input_reset, input_update, input_new = jnp.split(from_input, 3, axis=-1)
    state_reset, state_update, state_new = jnp.split(from_state, 3, axis=-1)
    update = nn.sigmoid(input_update + state_update)
    new = jnp.tanh(input_new + nn.sigmoid(input_reset + state_reset) * state_new)
    return (1 - update) * new + update * state


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _unroll(reverse: bool, dtype: str, inputs: Array, initial: Array, kernel: Array, bias: Array) -> Array:
    return _unroll_forward(reverse, dtype, inputs, initial, kernel, bias)[0]


def _unroll_forward(
    reverse: bool, dtype: str, inputs: Array, initial: Array, kernel: Array, bias: Array
) -> tuple[Array, tuple[Array, ...]]:
    # Each step's input is fetched a step early: fused with the fetch, the cell is not vectorised on the CPU.
    def step(carried: tuple[Array, Array], time: Array) -> tuple[Any, Any]:
        state, from_input = carried
        from_state = state @ kernel + bias[None]
        state = _cell(from_input, from_state, state)
        following = jax.lax.dynamic_index_in_dim(inputs, time + (-1 if reverse else 1), keepdims=False)
        return (state, following), (state, from_state)

    first = (initial, inputs[-1 if reverse else 0])
    _, (states, from_states) = _scan(step, first, jnp.arange(len(inputs)), reverse)
    previous = jnp.concatenate([states[1:], initial[None]] if reverse else [initial[None], states[:-1]])
    return states, (inputs, from_states, previous, kernel, bias)


def _unroll_backward(reverse: bool, dtype: str, residuals: tuple[Array, ...], cotangents: Array) -> tuple[Array, ...]:
    inputs, from_states, previous, kernel, bias = residuals
    # The cell is elementwise, so its derivatives at all steps come from one pass, and the loop only scales them.
    by_input, by_from_state, by_state = jax.vjp(_cell, inputs, from_states, previous)[1](jnp.ones_like(previous))

    def step(carried: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        total = carried + now[0]
        return total * now[1] + (jnp.tile(total, 3) * now[2]) @ transposed, total

    transposed, zeros = jax.lax.optimization_barrier(kernel.T), jnp.zeros_like(previous[0])
    d_initial, totals = _scan(step, zeros, (cotangents, by_state, by_from_state), not reverse)
    totals = jnp.tile(totals, 3)
    d_kernel, d_bias = jax.vjp(partial(affine, previous, dtype=dtype), kernel, bias)[1](totals * by_from_state)
    return totals * by_input, d_initial, d_kernel, d_bias


_unroll.defvjp(_unroll_forward, _unroll_backward)


class GRU(nn.Module):
    inputs: int
    features: int
    dtype: str

    def setup(self) -> None:
        start, gates = uniform(self.features**-0.5), 3 * self.features
        self.input_kernel = self.param("input_kernel", start, (self.inputs, gates))
        self.input_bias = self.param("input_bias", start, (gates,))
        self.state_kernel = self.param("state_kernel", start, (self.features, gates))
        self.state_bias = self.param("state_bias", start, (gates,))

    def _project(self, inputs: Array, restart: Array | None) -> Array:
        """A restart shuts the reset and update gates, so that the new state depends on the input alone."""
        projected = affine(inputs, self.input_kernel, self.input_bias, self.dtype)
        if restart is None:
            return projected
        is_gate = jax.lax.broadcasted_iota(jnp.int32, projected.shape, projected.ndim - 1) < 2 * self.features
        return projected - jnp.where(restart[..., None] & is_gate, _SATURATING, 0)

    def __call__(
        self,
        inputs: Float[Array, "time rows inputs"],
        mask: Bool[Array, "time rows"],
        initial: Float[Array, "rows features"] | None = None,
        reverse: bool = False,
        restart: Bool[Array, "time rows"] | None = None,
    ) -> Float[Array, "time rows features"]:
        """The state after each step. Padding saturates the update gate, which leaves the state exactly as it is."""
        projected = self._project(inputs, restart)
        projected += jnp.where(mask, 0, _SATURATING)[..., None]
        initial = jnp.zeros((inputs.shape[1], self.features)) if initial is None else initial
        return _unroll(reverse, self.dtype, projected, initial, self.state_kernel, self.state_bias)

    def step(
        self,
        inputs: Float[Array, "*rows inputs"],
        state: Float[Array, "*rows features"],
        restart: Bool[Array, "*rows"] | None = None,
    ) -> Float[Array, "*rows features"]:
        from_input = self._project(inputs, restart)
        return _cell(from_input, affine(state, self.state_kernel, self.state_bias, "float32"), state)


def both_ways(forward: GRU, backward: GRU, inputs: Array, mask: Array) -> Float[Array, "time rows features"]:
    return jnp.concatenate([forward(inputs, mask), backward(inputs, mask, reverse=True)], axis=-1)


def final_states(states: Float[Array, "time rows features"]) -> Float[Array, "rows features"]:
    """Of `both_ways`: where the backward pass ends, and then where the forward one does."""
    forward, backward = jnp.split(states, 2, axis=-1)
    return jnp.concatenate([backward[0], forward[-1]], axis=-1)


class BiGRU(nn.Module):
    inputs: int
    features: int
    dtype: str

    @nn.compact
    def __call__(self, inputs: Array, mask: Array) -> Array:
        forward, backward = (GRU(self.inputs, self.features, self.dtype, name=name) for name in ("forward", "backward"))
        return both_ways(forward, backward, inputs, mask)
