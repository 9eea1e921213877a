"""The g-steps: policy-gradient training of the generator against any reward."""

import logging
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from kpgan_jax.config.sections import PolicyGradientSettings, RunSettings
from kpgan_jax.data.batches import TILE, Sources, Targets, count_tiles, pad_sources, round_up, tile_targets
from kpgan_jax.data.corpus import EOS_ID
from kpgan_jax.data.ragged import Ints
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.pipeline.searches import rollouts
from kpgan_jax.rewards.reward import SAMPLED, Returns, ReturnsOf, RewardContext
from kpgan_jax.rl import reinforce
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import AnyArray, Metrics, Params
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.state import TrainState, apply_update
from kpgan_jax.training.validation import f1_badness

_OPTIMISERS = {"adam": optax.adam, "adagrad": partial(optax.adagrad, initial_accumulator_value=0, eps=1e-20)}
_STEPS_PER_SHAPE = 24  # over all epochs, to repay its compilation
_logger = logging.getLogger(__name__)


class Samples(NamedTuple):
    """Each row's sampled rollouts end to end, as one target. Arrays are [rows, steps]."""

    ids: Ints
    lengths: Ints  # [rows]
    returns: AnyArray
    baseline: AnyArray


def _closed(ids: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """With an `<eos>` after each rollout that was cut short, so that the decoder starts afresh for the next one."""
    is_cut = (lengths > 0) & ~(ids == EOS_ID).any(-1)
    return np.concatenate([ids, np.where(is_cut, EOS_ID, 0)[..., None]], axis=-1), lengths + is_cut


def join_samples(drawn: Rollouts, returns: Returns, steps: int, needs_eos: bool) -> Samples:
    """A rollout for which there is no room is left out. If each `needs_eos`, one that is added earns nothing."""
    ids, lengths = drawn.ids[:, SAMPLED:], drawn.lengths[:, SAMPLED:]
    drawn_shape = ids.shape[1:]
    if needs_eos:
        ids, lengths = _closed(ids, lengths)
    lengths = np.where(lengths.cumsum(-1) <= steps, lengths, 0)
    rows, samples, times = np.nonzero(np.arange(ids.shape[-1]) < lengths[..., None])
    places = (lengths.cumsum(-1) - lengths)[rows, samples] + times

    def joined(values: np.ndarray, dtype: type) -> np.ndarray:
        table: np.ndarray = np.zeros((len(ids), steps), dtype)
        table[rows, places] = values[rows, samples, times]
        return table

    def per_token(values: np.ndarray) -> np.ndarray:
        values = np.broadcast_to(values, (len(values), *drawn_shape))
        return joined(np.pad(values, ((0, 0), (0, 0), (0, 1))), np.float32)

    return Samples(
        joined(ids, np.int32), lengths.sum(-1), per_token(returns.sampled), per_token(returns.baseline[:, None])
    )


def _tiled(samples: Samples, trimmed: bool) -> Targets:
    """If `trimmed`, in the least of three sizes that will do, so that few shapes are compiled."""
    tiles = most = samples.ids.size // TILE
    if trimmed:
        needed = count_tiles(samples.lengths).sum()
        tiles = next(size for size in (most // 4, most // 2, most) if size >= needed)
    return tile_targets(samples.ids, samples.lengths, round_up(tiles, devices.count()))


def _metrics(log_probs: Array, returns: Array, baseline: Array, mask: Array) -> Metrics:
    is_real, advantages = mask[:, 0], returns - baseline
    metrics = {
        "loss": -jnp.mean(advantages * log_probs, where=mask),
        "sampled_reward": returns[:, 0].mean(where=is_real),
        "greedy_reward": baseline[:, 0].mean(where=is_real),
        "advantage_mean": advantages.mean(where=mask),
        "advantage_std": advantages.std(where=mask),
        "sampled_length": mask.sum(-1).mean(where=is_real),
    }
    return {name: jnp.where(mask.any(), value, 0) for name, value in metrics.items()}


def g_phase(
    name: str,
    settings: PolicyGradientSettings,
    run: RunSettings,
    context: RewardContext,
    returns_of: ReturnsOf,
    validate: Callable[[Params], Validation],
) -> Phase:
    """Each step draws a greedy rollout and sampled ones for its documents, and follows their advantages."""
    generator, decoding, corpus = context.pipeline.generator, context.pipeline.settings, context.data.rewarded
    descend = _OPTIMISERS[settings.g_optimiser](settings.g_learning_rate)
    optimiser = optax.chain(reinforce(), optax.clip_by_global_norm(run.clip_norm), descend)
    size, epochs = settings.g_batch_size, settings.g_epochs
    least = math.ceil(_STEPS_PER_SHAPE / max(epochs, 3))
    schedule = Schedule(name, run.seed, corpus, size, epochs, devices.coarseness(), groups=4, least=least)
    height = round_up(size, devices.count())
    # Where a rollout is one phrase, a row's samples are joined at their `<eos>`, at which the decoder starts afresh.
    is_phrase = decoding.paradigm.restarts
    rollout_steps = decoding.max_phrase_tokens + 1 if is_phrase else decoding.max_length
    has_signal = False

    @partial(jax.jit, donate_argnums=0)
    def update(
        state: TrainState, sources: Sources, sampled: Targets, returns: Array, baseline: Array
    ) -> tuple[TrainState, Metrics]:
        log_probs: AnyArray
        log_probs, pullback = jax.vjp(lambda params: generator.apply(params, sources, sampled), state.params)
        state = apply_update(
            optimiser,
            state,
            None,
            settings.g_averaging,
            pullback=pullback,
            sampled_rewards=returns,
            greedy_rewards=baseline,
            mask=sampled.mask,
        )
        return state, _metrics(log_probs, returns, baseline, sampled.mask)

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        nonlocal has_signal
        plan = schedule.plan(number)
        sources = devices.shard(pad_sources(corpus, plan.rows, (height, plan.width)))
        seeds = devices.shard(schedule.seeds(number, height))
        drawn = rollouts(generator, state.params, sources, seeds, rollout_steps, settings.g_samples, True)
        drawn = jax.device_get(drawn)
        samples = join_samples(drawn, returns_of(plan.rows, drawn), round_up(decoding.max_length, TILE), is_phrase)
        has_signal = has_signal or bool(np.any(samples.returns != samples.baseline))
        targets = _tiled(samples, trimmed=not is_phrase and devices.coarseness() == 1)
        return update(state, sources, *devices.shard((targets, samples.returns, samples.baseline)))

    def validate_and_warn(params: Params) -> Validation:
        if not has_signal:
            _logger.warning("%s: all advantages are zero, so the generator is learning nothing from the reward", name)
        return validate(params)

    return Phase(
        name,
        schedule,
        optimiser,
        step,
        validate_and_warn,
        badness=f1_badness,
        validate_every=settings.g_validate_every,
        patience=settings.g_patience,
        averaged=settings.g_averaging > 0,
    )
