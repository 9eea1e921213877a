"""Maximum-likelihood training of the generator."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
import optax
from jaxtyping import Array

from kpgan_jax.config.sections import MleSettings, RunSettings
from kpgan_jax.data.batches import Sources, Targets, pad_pairs, plan_epoch
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.models.generator import Generator
from kpgan_jax.preparation.corpora import PreparedData
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import AnyArray, Metrics, Params
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.phrase_dropout import hide_phrases
from kpgan_jax.training.state import TrainState, apply_update
from kpgan_jax.training.validation import f1_badness


def mle_loss(generator: Generator, params: Params, sources: Sources, targets: Targets, key: Array) -> Array:
    """The negative log-probability of the targets and the architecture's further losses, per real target token."""
    log_probs, sown = generator.apply(params, sources, targets, train=True, rngs={"dropout": key}, mutable="losses")
    return (sum(jax.tree.leaves(sown)) - log_probs.sum()) / targets.mask.sum().clip(1)


def mle_phase(
    settings: MleSettings,
    run: RunSettings,
    generator: Generator,
    data: PreparedData,
    validate_f1: Callable[[Params], Validation],
) -> Phase:
    """Teacher forcing on the real keyphrases. A run that is fine-tuned keeps its starting weights unless beaten."""
    optimiser = optax.chain(optax.clip_by_global_norm(run.clip_norm), optax.adam(settings.mle_learning_rate))
    is_fine_tuning = run.init_from is not None
    schedule = Schedule("mle", run.seed, data.train, settings.mle_batch_size, settings.mle_epochs, devices.coarseness())

    @partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, sources: Sources, targets: Targets, seed: Array) -> tuple[TrainState, Metrics]:
        key = jax.random.key(seed)
        if settings.phrase_dropout:
            sources = hide_phrases(sources, targets, settings.phrase_dropout, jax.random.fold_in(key, 1))
        loss, gradient = jax.value_and_grad(mle_loss, 1)(generator, state.params, sources, targets, key)
        return apply_update(optimiser, state, gradient, settings.mle_averaging, is_fine_tuning), {"loss": loss}

    @jax.jit
    def log_likelihood(params: Params, sources: Sources, targets: Targets) -> Array:
        log_probs: AnyArray = generator.apply(params, sources, targets)
        return log_probs.sum()

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        batch = pad_pairs(data.train, schedule.plan(number), settings.mle_batch_size, devices.count())
        return update(state, *devices.shard(batch), schedule.seeds(number, 1)[0])

    def validate(params: Params) -> Validation:
        plans = plan_epoch(data.valid, settings.mle_batch_size, [0], groups=3 if devices.coarseness() == 1 else 1)
        batches = (pad_pairs(data.valid, plan, settings.mle_batch_size, devices.count()) for plan in plans)
        sums = [log_likelihood(params, *devices.shard(batch)) for batch in batches]
        loss = -sum(map(float, sums)) / int(data.valid.targets.lengths.sum())
        by_f1 = validate_f1(params) if settings.mle_criterion == "f1" else Validation()
        return replace(by_f1, metrics={"valid_loss": loss} | by_f1.metrics)

    def badness(metrics: Metrics) -> float:
        if settings.mle_criterion == "loss":
            return metrics["valid_loss"]
        # On few documents F1 stays level for epochs, so the loss breaks ties.
        return f1_badness(metrics) + 1e-9 * metrics["valid_loss"]

    return Phase(
        "mle",
        schedule,
        optimiser,
        step,
        validate,
        badness=badness,
        validate_every=settings.mle_validate_every,
        patience=settings.mle_patience,
        halve_rate_on_miss=True,
        averaged=settings.mle_averaging > 0,
        validate_first=is_fine_tuning,
    )
