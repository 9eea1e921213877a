"""Maximum-likelihood training of the generator."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import jax
import optax
from jaxtyping import Array

from kpgan_jax.config.sections import MleSettings, RunSettings
from kpgan_jax.data.batches import Pairs, Sources, Targets, pad_pairs, plan_epoch
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.packed_pairs import pack_pairs, part_shapes
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.models.generator import Generator
from kpgan_jax.pipeline.one2one import FEW_DOCUMENTS
from kpgan_jax.preparation.corpora import PreparedData
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import AnyArray, Metrics, Params
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.training.mle_steps import packed_steps, padded_steps
from kpgan_jax.training.phase import Phase, Rehearsal
from kpgan_jax.training.state import TrainState, apply_update, copied
from kpgan_jax.training.validation import f1_badness


def _valid_batches(valid: Corpus, size: int, is_packed: bool) -> Iterator[Pairs]:
    if is_packed:
        shapes = part_shapes(valid, size, devices.count(), devices.coarseness())
        return (part for block in valid.blocks() for part in pack_pairs(block, shapes))
    plans = plan_epoch(valid, size, [0], groups=3 if devices.coarseness() == 1 else 1)
    return (pad_pairs(valid, plan, size, devices.count()) for plan in plans)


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
    is_packed = generator.learns_from_packed_rows
    size, epochs = settings.mle_batch_size, settings.mle_epochs
    schedule = Schedule("mle", run.seed, data.train, size, epochs, devices.coarseness(), groups=1 if is_packed else 6)
    descend = partial(apply_update, optimiser, decay=settings.mle_averaging, anchored=is_fine_tuning)
    steps = (packed_steps if is_packed else padded_steps)(settings, generator, descend, data.train, schedule)

    @jax.jit
    def log_likelihood(params: Params, sources: Sources, targets: Targets) -> Array:
        log_probs: AnyArray = generator.apply(params, sources, targets)
        return log_probs.sum()

    def validate(params: Params) -> Validation:
        sums = [log_likelihood(params, *devices.shard(batch)) for batch in _valid_batches(data.valid, size, is_packed)]
        loss = -sum(map(float, sums)) / int(data.valid.targets.lengths.sum())
        by_f1 = validate_f1(params) if settings.mle_criterion == "f1" else Validation()
        return replace(by_f1, metrics={"valid_loss": loss} | by_f1.metrics)

    def rehearsals(state: TrainState, number: int) -> list[Rehearsal]:
        calls = steps.rehearsals(state, number)
        if is_packed and len(data.valid) <= FEW_DOCUMENTS:  # the search then takes far longer to compile than to run
            calls.append(partial(validate_f1, copied(state.params)))
        return calls

    def badness(metrics: Metrics) -> float:
        if settings.mle_criterion == "loss":
            return metrics["valid_loss"]
        # On few documents F1 stays level for epochs, so the loss breaks ties.
        return f1_badness(metrics) + 1e-9 * metrics["valid_loss"]

    return Phase(
        "mle",
        schedule,
        optimiser,
        steps.step,
        validate,
        badness=badness,
        validate_every=settings.mle_validate_every,
        patience=settings.mle_patience,
        halve_rate_on_miss=True,
        averaged=settings.mle_averaging > 0,
        validate_first=is_fine_tuning,
        rehearsals=rehearsals,
    )
