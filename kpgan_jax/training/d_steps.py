"""What the d-steps of every discriminator share."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import optax
from jaxtyping import Array

from kpgan_jax.config import Config
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState, apply_update


def d_update(
    module: nn.Module, optimiser: optax.GradientTransformation, assess: Callable[..., Metrics]
) -> Callable[..., tuple[TrainState, Metrics]]:
    """A jitted step that lowers the `loss` of `assess(scores, inputs, *labels)`."""

    def update(state: TrainState, seed: Array, inputs: Any, *labels: Array) -> tuple[TrainState, Metrics]:
        def loss(params: Any) -> tuple[Array, Metrics]:
            scores = module.apply(params, inputs, train=True, rngs={"dropout": jax.random.key(seed)})
            metrics = assess(scores, inputs, *labels)
            return metrics["loss"], metrics

        gradient, metrics = jax.grad(loss, has_aux=True)(state.params)
        return apply_update(optimiser, state, gradient), metrics

    return jax.jit(update, donate_argnums=0)


def d_phase(
    config: Config,
    name: str,
    schedule: Schedule,
    optimiser: optax.GradientTransformation,
    step: Callable[[TrainState, int], tuple[TrainState, Metrics]],
    validate: Callable[[Any], Metrics],
) -> Phase:
    """`validate` gives the metrics of a step, on validation documents."""
    return Phase(
        name,
        schedule,
        optimiser,
        step,
        lambda params: {f"valid_{key}": float(value) for key, value in validate(params).items()},
        badness=lambda scores: scores["valid_loss"],
        validate_every=config.d_validate_every,
        patience=config.d_patience,
    )
