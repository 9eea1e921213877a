"""One step of maximum-likelihood training, on a padded batch or on packed parts."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Array

from kpgan_jax.config.sections import MleSettings
from kpgan_jax.data.batches import Pairs, Sources, Targets, pad_pairs
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.packed_pairs import pack_pairs, part_shapes
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.models.generator import Generator
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Metrics, Params
from kpgan_jax.training.disguises import in_unknown_language, without_forms
from kpgan_jax.training.phase import Rehearsal, no_rehearsals
from kpgan_jax.training.phrase_dropout import hide_phrases
from kpgan_jax.training.state import TrainState

Descend = Callable[[TrainState, Params], TrainState]  # along a gradient
Total = tuple[Array, Params]  # a loss and its gradient
Part = tuple[Pairs, np.uint32, np.float32]  # with its seed and its share

_add = jax.jit(optax.tree.add, donate_argnums=0)


class Steps(NamedTuple):
    """As in a `Phase`."""

    step: Callable[[TrainState, int], tuple[TrainState, Metrics]]
    rehearsals: Callable[[TrainState, int], list[Rehearsal]]


def mle_loss(generator: Generator, params: Params, sources: Sources, targets: Targets, key: Array) -> Array:
    """The negative log-probability of the targets and the architecture's further losses, per real target token."""
    log_probs, sown = generator.apply(params, sources, targets, train=True, rngs={"dropout": key}, mutable="losses")
    return (sum(jax.tree.leaves(sown)) - log_probs.sum()) / targets.mask.sum().clip(1)


def _loss_and_gradient(
    generator: Generator, phrase_dropout: float, params: Params, batch: Pairs, seed: Array, share: Array | float = 1
) -> Total:
    """Of `mle_loss`, times the batch's `share` of its step."""
    key, (sources, targets) = jax.random.key(seed), batch
    if phrase_dropout:
        sources = hide_phrases(sources, targets, phrase_dropout, jax.random.fold_in(key, 1))
    return jax.value_and_grad(lambda params: share * mle_loss(generator, params, sources, targets, key))(params)


def _documents(settings: MleSettings, corpus: Corpus, schedule: Schedule, number: int) -> Corpus:
    batch, random = corpus.take(schedule.plan(number).rows), np.random.default_rng(schedule.seeds(number, 4))
    if settings.case_dropout:
        batch = without_forms(batch, settings.case_dropout, random)
    if settings.language_dropout:
        batch = in_unknown_language(batch, settings.language_dropout, random)
    return batch


def padded_steps(
    settings: MleSettings, generator: Generator, descend: Descend, corpus: Corpus, schedule: Schedule
) -> Steps:
    """Each takes its documents as one batch, with a row for each."""

    @partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, batch: Pairs, seed: Array) -> tuple[TrainState, Metrics]:
        loss, gradient = _loss_and_gradient(generator, settings.phrase_dropout, state.params, batch, seed)
        return descend(state, gradient), {"loss": loss}

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        documents = _documents(settings, corpus, schedule, number)
        plan = schedule.plan(number)._replace(rows=np.arange(len(documents)))
        batch = pad_pairs(documents, plan, schedule.batch_size, devices.count())
        return update(state, devices.shard(batch), schedule.seeds(number, 1)[0])

    return Steps(step, no_rehearsals)


def packed_steps(
    settings: MleSettings, generator: Generator, descend: Descend, corpus: Corpus, schedule: Schedule
) -> Steps:
    """Each takes its documents in packed parts, and adds up their gradients by their shares of the target tokens."""
    shapes = part_shapes(corpus, schedule.batch_size, devices.count(), devices.coarseness())

    @jax.jit
    def of_part(params: Params, part: Pairs, seed: Array, share: Array) -> Total:
        return devices.gathered(_loss_and_gradient(generator, settings.phrase_dropout, params, part, seed, share))

    @partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, total: Total) -> tuple[TrainState, Metrics]:
        loss, gradient = total
        return descend(state, gradient), {"loss": loss}

    def parts_of(number: int) -> list[Part]:
        batch = _documents(settings, corpus, schedule, number)
        parts = list(pack_pairs(batch, shapes))
        shares = [np.float32(targets.mask.sum() / batch.targets.lengths.sum()) for _, targets in parts]
        return list(zip(map(devices.shard, parts), schedule.seeds(number, len(parts)), shares, strict=True))

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        def run(part: Part) -> Total:
            return devices.finished_on_cpu(of_part(state.params, *part))

        return update(state, reduce(_add, devices.overlapped(run, parts_of(number))))

    def rehearsals(state: TrainState, number: int) -> list[Rehearsal]:
        total = (state.rate_factor, state.params)  # which have the shapes of one
        calls = (of_part, state.params, *parts_of(number)[0]), (update, state, total), (_add, total, total)
        return [partial(devices.compile_for, *call) for call in calls]

    return Steps(step, rehearsals)
