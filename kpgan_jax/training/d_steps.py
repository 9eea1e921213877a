"""The d-steps: training of any discriminator, on the objective that its reward model sets."""

from functools import partial

import jax
from jaxtyping import Array

from kpgan_jax.config.sections import DiscriminatorSettings
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.rewards.reward import RewardContext
from kpgan_jax.rewards.reward_model import Objective, RewardModel
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Metrics, Params, PyTree
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.state import TrainState, apply_update


def d_phase(
    name: str, settings: DiscriminatorSettings, seed: int, reward: RewardModel, context: RewardContext, params: Params
) -> tuple[Phase, Objective]:
    """The phase that trains on from `params`, and its objective, which says which of them it changes."""
    grouping = devices.coarseness(), reward.length_groups, reward.least_batches
    schedule = Schedule(name, seed, context.data.train, settings.d_batch_size, settings.d_epochs, *grouping)
    objective = reward.objective(context, params, schedule)

    @partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, seed: Array, *batch: PyTree) -> tuple[TrainState, Metrics]:
        def loss(params: Params) -> tuple[Array, Metrics]:
            metrics = objective.assess(params, jax.random.key(seed), *batch)
            return metrics["loss"], metrics

        gradient, metrics = jax.grad(loss, has_aux=True)(state.params)
        return apply_update(objective.optimiser, state, gradient), metrics

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        return update(state, schedule.seeds(number, 1)[0], *objective.batch(number))

    def validate(params: Params) -> Validation:
        return Validation({f"valid_{key}": float(value) for key, value in objective.validate(params).items()})

    phase = Phase(
        name,
        schedule,
        objective.optimiser,
        step,
        validate,
        badness=lambda metrics: metrics["valid_loss"],
        validate_every=settings.d_validate_every,
        patience=settings.d_patience,
    )
    return phase, objective
