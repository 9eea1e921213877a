"""Policy-gradient training of the generator against any reward."""

import logging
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
from kpgan_jax.data.batches import Sources, Targets, count_tiles, pad_sources, round_up, standard_width, tile_targets
from kpgan_jax.data.preparation import PreparedData
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Lists
from kpgan_jax.generation import rollouts
from kpgan_jax.models.generator import Generator
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.policy_gradient import reinforce
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState, apply_update
from kpgan_jax.training.validation import f1_badness, validation_f1

# From rows of the training corpus and their lists to the return of each token, [rows, lists, steps].
# A last axis of 1 gives one return to all tokens of a list.
Reward = Callable[[Ints, Lists], Any]

GREEDY, SAMPLED = 0, 1
_logger = logging.getLogger(__name__)


def _sampled_targets(lists: Lists) -> Targets:
    """In one of three sizes, so that few shapes are compiled."""
    ids, lengths = lists.ids[:, SAMPLED], lists.lengths[:, SAMPLED]
    most, needed = int(count_tiles(np.array(ids.shape[1]))) * len(ids), count_tiles(lengths).sum()
    tiles = next(size for size in (most // 4, most // 2, most) if size >= needed)
    return tile_targets(ids, lengths, round_up(tiles, devices.count()))


def g_phase(config: Config, generator: Generator, data: PreparedData, name: str, reward: Reward) -> Phase:
    optimiser = optax.chain(
        reinforce(), optax.clip_by_global_norm(config.clip_norm), optax.adam(config.g_learning_rate)
    )
    schedule = Schedule(name, config.seed, data.train, config.g_batch_size, config.g_epochs, groups=16, least=2)
    height = round_up(config.g_batch_size, devices.count())
    has_signal = False

    @partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, sources: Sources, sampled: Targets, returns: Array) -> tuple[TrainState, Metrics]:
        log_probs: Any
        log_probs, pullback = jax.vjp(lambda params: generator.apply(params, sources, sampled), state.params)
        ours, baseline = returns[:, SAMPLED], returns[:, GREEDY]
        state = apply_update(
            optimiser, state, None, pullback=pullback, sampled_rewards=ours, greedy_rewards=baseline, mask=sampled.mask
        )
        is_real = sampled.mask[:, 0]
        return state, {
            "loss": -jnp.mean((ours - baseline) * log_probs, where=sampled.mask),
            "sampled_reward": ours[:, 0].mean(where=is_real),
            "greedy_reward": baseline[:, 0].mean(where=is_real),
            "advantage_mean": (ours - baseline).mean(where=sampled.mask),
            "advantage_std": (ours - baseline).std(where=sampled.mask),
            "sampled_length": sampled.mask.sum(-1).mean(where=is_real),
        }

    def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
        nonlocal has_signal
        plan = schedule.plan(number)
        width = standard_width(data.train.sources.lengths[plan.rows].max())
        sources = devices.shard(pad_sources(data.train, plan.rows, (height, width)))
        seeds = devices.shard(schedule.seeds(number, height))
        lists = jax.device_get(rollouts(generator, state.params, sources, seeds, config.max_length, 1, True))
        sampled = _sampled_targets(lists)
        returns = np.zeros((height, 2, sampled.ids.shape[1]), np.float32)
        returns[: len(plan.rows), :, : config.max_length] = reward(plan.rows, lists)
        has_signal |= bool(np.any(returns[:, SAMPLED] != returns[:, GREEDY], where=sampled.mask))
        return update(state, sources, *devices.shard((sampled, returns)))

    def validate(params: Any) -> Metrics:
        if not has_signal:
            _logger.warning("%s: all advantages are zero, so the generator is learning nothing from the reward", name)
        return validation_f1(config, generator, data.valid, params)

    return Phase(
        name,
        schedule,
        optimiser,
        step,
        validate,
        badness=f1_badness,
        validate_every=config.g_validate_every,
        patience=config.g_patience,
    )
