"""What a step changes."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params


class TrainState(NamedTuple):
    """The parameters and their optimiser's state."""

    params: Params
    optimiser: optax.OptState
    rate_factor: Array
    average: Params | None  # a moving average of the parameters

    @property
    def result(self) -> Params:
        """The parameters to validate and keep."""
        return self.params if self.average is None else self.average


@jax.jit
def copied(params: Params) -> Params:
    """A copy, which outlives the steps to which a state is donated."""
    return jax.tree.map(jnp.copy, params)


def initial_state(optimiser: optax.GradientTransformation, params: Params, averaged: bool = False) -> TrainState:
    """Holds a copy of the parameters, since steps donate their state."""

    @partial(jax.jit, out_shardings=devices.everywhere())
    def start(params: Params) -> TrainState:
        params, average = jax.tree.map(jnp.copy, (params, params if averaged else None))
        return TrainState(params, optimiser.init(params), jnp.ones(()), average)

    state: TrainState = start(params)
    return state


def apply_update(
    optimiser: optax.GradientTransformation,
    state: TrainState,
    gradient: Params | None,
    decay: float = 0,
    anchored: bool = False,
    **extra: object,
) -> TrainState:
    """Unless `anchored` to the weights that it started from, an average forgets them fast, as a short run needs."""
    updates, moments = optimiser.update(gradient, state.optimiser, state.params, **extra)
    params = optax.apply_updates(state.params, optax.tree.scale(state.rate_factor, updates))
    if state.average is not None:
        share = jnp.maximum(1 - decay, 0 if anchored else 3 / (optax.tree.get(moments, "count") + 2))
        state = state._replace(average=optax.incremental_update(params, state.average, share))
    return devices.gathered(state._replace(params=params, optimiser=moments))
