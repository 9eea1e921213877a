"""What the d-steps of every discriminator share."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import jax
import numpy as np
import optax
from jaxtyping import Array

from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Lists
from kpgan_jax.generation import generate_lists
from kpgan_jax.models.generator import Generator
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState, apply_update

_DOCUMENTS_SAMPLED_AT_ONCE = 768


def _sample(config: Config, generator: Generator, params: Any, corpus: Corpus, seeds: Ints) -> list[Lists]:
    lists = dict(generate_lists(generator, params, corpus, replace(config, decoding="sample"), seeds))
    return [lists[row] for row in range(len(corpus))]


def sampled_steps(
    config: Config, generator: Generator, params: Any, corpus: Corpus, schedule: Schedule
) -> Callable[[int], list[Lists]]:
    """A fresh list for each document of a step. The generator is fixed, so many steps' lists are drawn at once."""
    steps = max(_DOCUMENTS_SAMPLED_AT_ONCE // config.d_batch_size, 1)

    @lru_cache(maxsize=1)
    def block(first: int) -> list[list[Lists]]:
        plans = [schedule.plan(step) for step in range(first, min(first + steps, schedule.steps))]
        part = corpus.take(np.concatenate([plan.rows for plan in plans]))
        lists = iter(_sample(config, generator, params, part, schedule.seeds(first, 1 + len(part))[1:]))
        return [[next(lists) for _ in plan.rows] for plan in plans]

    return lambda number: block(number - number % steps)[number % steps]


def sampled_validation(config: Config, generator: Generator, params: Any, valid: Corpus) -> list[Lists]:
    """The same lists at every call, for the first `d_valid_docs` documents."""
    rows = np.arange(min(len(valid), config.d_valid_docs), dtype=np.uint32)
    return _sample(config, generator, params, valid.take(rows), rows)


def d_update(
    optimiser: optax.GradientTransformation, assess: Callable[..., Metrics]
) -> Callable[..., tuple[TrainState, Metrics]]:
    """A jitted step that lowers the `loss` of `assess(params, dropout_key, *batch)`."""

    def update(state: TrainState, seed: Array, *batch: Any) -> tuple[TrainState, Metrics]:
        def loss(params: Any) -> tuple[Array, Metrics]:
            metrics = assess(params, jax.random.key(seed), *batch)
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
