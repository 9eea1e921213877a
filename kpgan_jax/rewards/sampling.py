"""The generated lists that a discriminator of whole lists learns to tell from real ones."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.pipeline.one2seq import generate_lists
from kpgan_jax.pipeline.stages import Pipeline

_DOCUMENTS_SAMPLED_AT_ONCE = 768


def _sample(pipeline: Pipeline, corpus: Corpus, seeds: Ints) -> list[Rollouts]:
    settings = pipeline.with_decoding("sample").settings
    lists = dict(generate_lists(pipeline.generator, pipeline.params, corpus, settings, seeds))
    return [lists[row] for row in range(len(corpus))]


def sampled_steps(pipeline: Pipeline, corpus: Corpus, schedule: Schedule) -> Callable[[int], list[Rollouts]]:
    """A fresh list for each document of a step. The generator is fixed, so many steps' lists are drawn at once."""
    steps = max(_DOCUMENTS_SAMPLED_AT_ONCE // schedule.batch_size, 1)

    @lru_cache(maxsize=1)
    def block(first: int) -> list[list[Rollouts]]:
        plans = [schedule.plan(step) for step in range(first, min(first + steps, schedule.steps))]
        part = corpus.take(np.concatenate([plan.rows for plan in plans]))
        lists = iter(_sample(pipeline, part, schedule.seeds(first, 1 + len(part))[1:]))
        return [[next(lists) for _ in plan.rows] for plan in plans]

    return lambda number: block(number - number % steps)[number % steps]


def sampled_validation(pipeline: Pipeline, valid: Corpus, documents: int) -> list[Rollouts]:
    """The same lists at every call, for the first so many documents."""
    rows = np.arange(min(len(valid), documents), dtype=np.uint32)
    return _sample(pipeline, valid.take(rows), rows)
