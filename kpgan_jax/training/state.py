"""What a step changes."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from kpgan_jax import devices

Metrics = dict[str, Any]


class TrainState(NamedTuple):
    params: Any
    optimiser: Any
    rate_factor: Array


def initial_state(optimiser: optax.GradientTransformation, params: Any) -> TrainState:
    """Holds a copy of the parameters, since steps donate their state."""

    @partial(jax.jit, out_shardings=devices.everywhere())
    def start(params: Any) -> TrainState:
        return TrainState(jax.tree.map(jnp.copy, params), optimiser.init(params), jnp.ones(()))

    state: TrainState = start(params)
    return state


def apply_update(optimiser: Any, state: TrainState, gradient: Any, **extra: Any) -> TrainState:
    updates, moments = optimiser.update(gradient, state.optimiser, state.params, **extra)
    params = optax.apply_updates(state.params, optax.tree.scale(state.rate_factor, updates))
    return devices.gathered(TrainState(params, moments, state.rate_factor))
