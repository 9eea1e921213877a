"""GRU layers in PyTorch's form, which the published systems use."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from kpgan_jax.models.linear import uniform
from kpgan_jax.ops.products import affine
from kpgan_jax.ops.recurrence import gru_cell, unroll_gru

_SATURATING = 1e4


class GRU(nn.Module):
    """One layer in one direction."""

    inputs: int
    features: int
    dtype: str

    def setup(self) -> None:
        """Makes the layers."""
        start, gates = uniform(self.features**-0.5), 3 * self.features
        self.input_kernel = self.param("input_kernel", start, (self.inputs, gates))
        self.input_bias = self.param("input_bias", start, (gates,))
        self.state_kernel = self.param("state_kernel", start, (self.features, gates))
        self.state_bias = self.param("state_bias", start, (gates,))

    def _shut_gates(self, like: Array) -> Array:
        """A projected input under which the reset and update gates are zero, and so is the new state."""
        is_gate = jax.lax.broadcasted_iota(jnp.int32, like.shape, like.ndim - 1) < 2 * self.features
        return jnp.where(is_gate, -_SATURATING, 0.0)

    def _project(self, inputs: Array, restart: Array | None) -> Array:
        """A restart shuts the reset and update gates, so that the new state depends on the input alone."""
        projected = affine(inputs, self.input_kernel, self.input_bias, self.dtype)
        if restart is None:
            return projected
        return projected + jnp.where(restart[..., None], self._shut_gates(projected), 0)

    def __call__(
        self,
        inputs: Float[Array, "time rows inputs"],
        mask: Bool[Array, "time rows"],
        initial: Float[Array, "rows features"] | None = None,
        reverse: bool = False,
        restart: Bool[Array, "time rows"] | None = None,
        packed: bool = False,
    ) -> Float[Array, "time rows features"]:
        """The state after each step. Padding saturates the update gate, which leaves the state exactly as it is.

        If rows are `packed`, padding stands between documents, and zeroes the state instead.
        """
        projected = self._project(inputs, restart)
        if packed:
            projected = jnp.where(mask[..., None], projected, self._shut_gates(projected))
        else:
            projected += jnp.where(mask, 0, _SATURATING)[..., None]
        initial = jnp.zeros((inputs.shape[1], self.features)) if initial is None else initial
        return unroll_gru(reverse, self.dtype, projected, initial, self.state_kernel, self.state_bias)

    def step(
        self,
        inputs: Float[Array, "*rows inputs"],
        state: Float[Array, "*rows features"],
        restart: Bool[Array, "*rows"] | None = None,
    ) -> Float[Array, "*rows features"]:
        """The state after one more input."""
        from_input = self._project(inputs, restart)
        from_state = affine(state, self.state_kernel, self.state_bias, self.dtype)
        return gru_cell(from_input, from_state, state)


def both_ways(
    forward: GRU, backward: GRU, inputs: Array, mask: Array, packed: bool = False
) -> Float[Array, "time rows features"]:
    """The forward and the backward states, side by side."""
    return jnp.concatenate(
        [forward(inputs, mask, packed=packed), backward(inputs, mask, reverse=True, packed=packed)], axis=-1
    )


def final_states(states: Float[Array, "time rows features"]) -> Float[Array, "rows features"]:
    """Of `both_ways`: where the backward pass ends, and then where the forward one does."""
    forward, backward = jnp.split(states, 2, axis=-1)
    return jnp.concatenate([backward[0], forward[-1]], axis=-1)


class BiGRU(nn.Module):
    """One layer in both directions."""

    inputs: int
    features: int
    dtype: str

    @nn.compact
    def __call__(self, inputs: Array, mask: Array, packed: bool = False) -> Array:
        """As `both_ways`."""
        forward, backward = (GRU(self.inputs, self.features, self.dtype, name=name) for name in ("forward", "backward"))
        return both_ways(forward, backward, inputs, mask, packed)
