"""Maximum-likelihood training of the generator."""

from functools import partial
from typing import Any

import jax
import optax
from jaxtyping import Array

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.batches import Sources, Targets, pad_pairs, plan_epoch
from kpgan_jax.data.preparation import PreparedData
from kpgan_jax.models.generator import Generator
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState, apply_update
from kpgan_jax.training.validation import f1_badness, validation_f1


def mle_loss(generator: Generator, params: Any, sources: Sources, targets: Targets, key: Array) -> Array:
    """The mean negative log-probability of real target tokens."""
    log_probs: Any = generator.apply(params, sources, targets, train=True, rngs={"dropout": key})
    return -log_probs.sum() / targets.mask.sum().clip(1)


def mle_phase(config: Config, generator: Generator, data: PreparedData) -> Phase:
    optimiser = optax.chain(optax.clip_by_global_norm(config.clip_norm), optax.adam(config.mle_learning_rate))
    schedule = Schedule("mle", config.seed, data.train, config.mle_batch_size, config.mle_epochs)

    @partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, sources: Sources, targets: Targets, seed: Array) -> tuple[TrainState, Metrics]:
        loss, gradient = jax.value_and_grad(mle_loss, 1)(
            generator, state.params, sources, targets, jax.random.key(seed)
        )
        return apply_update(optimiser, state, gradient, config.mle_averaging), {"loss": loss}

    @jax.jit
    def log_likelihood(params: Any, sources: Sources, targets: Targets) -> Array:
        log_probs: Any = generator.apply(params, sources, targets)
        return log_probs.sum()

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        batch = pad_pairs(data.train, schedule.plan(number), config.mle_batch_size, devices.count())
        return update(state, *devices.shard(batch), schedule.seeds(number, 1)[0])

    def validate(params: Any) -> Metrics:
        plans = plan_epoch(data.valid, config.mle_batch_size, [0], groups=3)
        batches = (pad_pairs(data.valid, plan, config.mle_batch_size, devices.count()) for plan in plans)
        sums = [log_likelihood(params, *devices.shard(batch)) for batch in batches]
        loss = -sum(map(float, sums)) / int(data.valid.targets.lengths.sum())
        by_f1 = config.mle_criterion == "f1"
        return {"valid_loss": loss} | (validation_f1(config, generator, data.valid, params) if by_f1 else {})

    def badness(scores: Metrics) -> float:
        if config.mle_criterion == "loss":
            return scores["valid_loss"]
        # On few documents F1 stays level for epochs, so the loss breaks ties.
        return f1_badness(scores) + 1e-9 * scores["valid_loss"]

    return Phase(
        "mle",
        schedule,
        optimiser,
        step,
        validate,
        badness=badness,
        validate_every=config.mle_validate_every,
        patience=config.mle_patience,
        halve_rate_on_miss=True,
        averaged=config.mle_averaging > 0,
    )
