"""Policy-gradient training of the generator against any reward."""

import logging
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.batches import TILE, Sources, Targets, count_tiles, pad_sources, round_up, tile_targets
from kpgan_jax.data.corpus import EOS_ID, Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Lists
from kpgan_jax.generation import rollouts
from kpgan_jax.models.generator import Generator
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.policy_gradient import reinforce
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState, apply_update
from kpgan_jax.training.validation import f1_badness

# From rows of the corpus and their lists, greedy first, to the return of each sampled token, [rows, lists, steps].
# The greedy list's entries are the baseline at each of those steps. A last axis of 1 gives all steps one return.
Reward = Callable[[Ints, Lists], Any]

GREEDY, SAMPLED = 0, 1
_STEPS_PER_SHAPE = 24  # over all epochs, to repay its compilation
_logger = logging.getLogger(__name__)


def join_samples(lists: Lists, returns: np.ndarray, steps: int, lone: bool) -> tuple[Ints, Ints, np.ndarray]:
    """Each row's samples end to end: ids, lengths, and [rows, 2, steps] of baselines and returns.

    A lone phrase that is unfinished, or for which there is no room, is left out.
    """
    ids, lengths = lists.ids[:, SAMPLED:], lists.lengths[:, SAMPLED:]
    lengths = lengths * (ids == EOS_ID).any(-1) if lone else lengths
    lengths = lengths * (lengths.cumsum(-1) <= steps)
    rows, samples, times = np.nonzero(np.arange(ids.shape[-1]) < lengths[..., None])
    places = (lengths.cumsum(-1) - lengths)[rows, samples] + times
    joined, paired = np.zeros((len(ids), steps), np.int32), np.zeros((len(ids), 2, steps), np.float32)
    joined[rows, places] = ids[rows, samples, times]
    paired[rows, GREEDY, places] = returns[rows, GREEDY, times]
    paired[rows, SAMPLED, places] = returns[rows, SAMPLED + samples, times]
    return joined, lengths.sum(-1), paired


def _tiled(ids: Ints, lengths: Ints, exact: bool) -> Targets:
    """In one of three sizes if `exact`, so that few shapes are compiled."""
    most, needed = ids.size // TILE, count_tiles(lengths).sum()
    tiles = next(size for size in (most // 4, most // 2, most) if size >= needed) if exact else most
    return tile_targets(ids, lengths, round_up(tiles, devices.count()))


def g_phase(
    config: Config, generator: Generator, corpus: Corpus, name: str, reward: Reward, validate: Callable[[Any], Metrics]
) -> Phase:
    descend = {"adam": optax.adam, "adagrad": partial(optax.adagrad, initial_accumulator_value=0, eps=1e-20)}
    optimiser = optax.chain(
        reinforce(), optax.clip_by_global_norm(config.clip_norm), descend[config.g_optimiser](config.g_learning_rate)
    )
    least = math.ceil(_STEPS_PER_SHAPE / max(config.g_epochs, 3))
    schedule = Schedule(name, config.seed, corpus, config.g_batch_size, config.g_epochs, groups=4, least=least)
    height, lone = round_up(config.g_batch_size, devices.count()), config.lone_phrases
    steps = config.max_phrase_tokens + 1 if lone else config.max_length
    has_signal = False

    @partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, sources: Sources, sampled: Targets, returns: Array) -> tuple[TrainState, Metrics]:
        log_probs: Any
        log_probs, pullback = jax.vjp(lambda params: generator.apply(params, sources, sampled), state.params)
        ours, baseline, mask = returns[:, SAMPLED], returns[:, GREEDY], sampled.mask
        rewards: dict[str, Any] = {"sampled_rewards": ours, "greedy_rewards": baseline}
        state = apply_update(optimiser, state, None, config.g_averaging, pullback=pullback, mask=mask, **rewards)
        is_real = mask[:, 0]
        metrics = {
            "loss": -jnp.mean((ours - baseline) * log_probs, where=mask),
            "sampled_reward": ours[:, 0].mean(where=is_real),
            "greedy_reward": baseline[:, 0].mean(where=is_real),
            "advantage_mean": (ours - baseline).mean(where=mask),
            "advantage_std": (ours - baseline).std(where=mask),
            "sampled_length": mask.sum(-1).mean(where=is_real),
        }
        return state, {name: jnp.where(mask.any(), value, 0) for name, value in metrics.items()}

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        nonlocal has_signal
        plan = schedule.plan(number)
        sources = devices.shard(pad_sources(corpus, plan.rows, (height, plan.width)))
        seeds = devices.shard(schedule.seeds(number, height))
        lists = jax.device_get(rollouts(generator, state.params, sources, seeds, steps, config.g_samples, True))
        returns = np.zeros(lists.ids.shape, np.float32)
        returns[: len(plan.rows)] = reward(plan.rows, lists)
        ids, lengths, returns = join_samples(lists, returns, round_up(config.max_length, TILE), lone)
        has_signal |= bool(np.any(returns[:, SAMPLED] != returns[:, GREEDY]))
        sampled = _tiled(ids, lengths, exact=not lone and devices.coarseness() == 1)
        return update(state, sources, *devices.shard((sampled, returns)))

    def validate_and_warn(params: Any) -> Metrics:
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
        validate_every=config.g_validate_every,
        patience=config.g_patience,
        averaged=config.g_averaging > 0,
    )
