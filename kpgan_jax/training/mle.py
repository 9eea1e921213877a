"""Maximum-likelihood training of the generator."""

from collections.abc import Callable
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
from kpgan_jax.training.phrase_dropout import hide_phrases
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState, apply_update
from kpgan_jax.training.validation import f1_badness


def mle_loss(generator: Generator, params: Any, sources: Sources, targets: Targets, key: Array) -> Array:
    """The negative log-probability of the targets and the architecture's further losses, per real target token."""
    log_probs, sown = generator.apply(params, sources, targets, train=True, rngs={"dropout": key}, mutable="losses")
    return (sum(jax.tree.leaves(sown)) - log_probs.sum()) / targets.mask.sum().clip(1)


def mle_phase(config: Config, generator: Generator, data: PreparedData, validate_f1: Callable[[Any], Metrics]) -> Phase:
    optimiser = optax.chain(optax.clip_by_global_norm(config.clip_norm), optax.adam(config.mle_learning_rate))
    is_fine_tuning = config.init_from is not None
    schedule = Schedule("mle", config.seed, data.train, config.mle_batch_size, config.mle_epochs)

    @partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, sources: Sources, targets: Targets, seed: Array) -> tuple[TrainState, Metrics]:
        key = jax.random.key(seed)
        if config.phrase_dropout:
            sources = hide_phrases(sources, targets, config.phrase_dropout, jax.random.fold_in(key, 1))
        loss, gradient = jax.value_and_grad(mle_loss, 1)(generator, state.params, sources, targets, key)
        return apply_update(optimiser, state, gradient, config.mle_averaging, is_fine_tuning), {"loss": loss}

    @jax.jit
    def log_likelihood(params: Any, sources: Sources, targets: Targets) -> Array:
        log_probs: Any = generator.apply(params, sources, targets)
        return log_probs.sum()

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        batch = pad_pairs(data.train, schedule.plan(number), config.mle_batch_size, devices.count())
        return update(state, *devices.shard(batch), schedule.seeds(number, 1)[0])

    def validate(params: Any) -> Metrics:
        plans = plan_epoch(data.valid, config.mle_batch_size, [0], groups=3 if devices.coarseness() == 1 else 1)
        batches = (pad_pairs(data.valid, plan, config.mle_batch_size, devices.count()) for plan in plans)
        sums = [log_likelihood(params, *devices.shard(batch)) for batch in batches]
        loss = -sum(map(float, sums)) / int(data.valid.targets.lengths.sum())
        by_f1 = config.mle_criterion == "f1"
        return {"valid_loss": loss} | (validate_f1(params) if by_f1 else {})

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
        validate_first=is_fine_tuning,
    )
