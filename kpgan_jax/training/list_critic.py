"""Lancioni et al.'s discriminator at work: its d-steps, and its score of a whole list as a reward."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np
import optax

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.batches import round_up
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.pieces import Passage, WordPieces
from kpgan_jax.data.preparation import PreparedData
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Lists
from kpgan_jax.generation import generate_lists
from kpgan_jax.models.bert import Bert
from kpgan_jax.models.bert_kernels import round_kernels
from kpgan_jax.models.discriminator import ListDiscriminator, initial_discriminator
from kpgan_jax.models.generator import Generator
from kpgan_jax.training.d_steps import d_phase, d_update
from kpgan_jax.training.g_steps import Reward
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState

_SCORED_PER_DEVICE = 4
_STEPS_SAMPLED_AT_ONCE = 256
_MOST_REMEMBERED_SCORES = 50_000
_LENGTH_GROUPS = 32


def separation(scores: Any, is_real_row: Any) -> Metrics:
    """How well scores tell real lists (even rows, target 1) from generated ones (odd rows, target 0)."""
    real, fake, where = scores[0::2], scores[1::2], is_real_row[0::2]
    return {
        "loss": ((real - 1) ** 2 + fake**2).mean(where=where),
        "real_score": real.mean(where=where),
        "generated_score": fake.mean(where=where),
        "accuracy": ((real > 0.5).mean(where=where) + (fake <= 0.5).mean(where=where)) / 2,
    }


class ListCritic:
    def __init__(self, config: Config, bert: Bert, generator: Generator, data: PreparedData) -> None:
        self._config, self._bert, self._generator, self._data = config, bert, generator, data
        self._module = ListDiscriminator(bert.module, generator.dtype)
        self.pieces = WordPieces(bert.tokeniser, min(config.bert_max_tokens, bert.max_tokens))
        is_matrix = partial(jax.tree.map, lambda leaf: leaf.ndim > 1)
        self.optimiser = optax.adamw(config.d_learning_rate, weight_decay=config.d_weight_decay, mask=is_matrix)
        self._update = d_update(
            self._module, self.optimiser, lambda scores, inputs: separation(scores, inputs.mask[:, 0] > 0)
        )
        self._forward = jax.jit(lambda params, inputs: devices.gathered(self._module.apply(params, inputs)))

    def initial_params(self) -> Any:
        return devices.replicate(initial_discriminator(self._module, self._bert.weights(), self._config.seed))

    def step(self, state: TrainState, passages: Sequence[Passage], seed: Any) -> tuple[TrainState, Metrics]:
        """`passages` are real and generated in turn."""
        height = round_up(2 * self._config.d_batch_size, 2 * devices.count())
        return self._update(state, seed, devices.shard(self.pieces.pad(passages, height)))

    def score(self, params: Any, passages: Sequence[Passage]) -> dict[Passage, float]:
        """Each distinct passage is read once, among others of its length."""
        distinct = sorted(dict.fromkeys(passages), key=lambda passage: -passage.length)
        height = _SCORED_PER_DEVICE * devices.count()
        batches = [distinct[first : first + height] for first in range(0, len(distinct), height)]
        launched = [self._forward(params, devices.shard(self.pieces.pad(batch, height))) for batch in batches]
        return dict(zip(distinct, (score for scores in launched for score in scores.tolist()), strict=False))

    def _real_and_sampled(self, corpus: Corpus, generator_params: Any, seeds: Ints) -> list[list[Passage]]:
        sampling = replace(self._config, decoding="sample")
        lists = dict(generate_lists(self._generator, generator_params, corpus, sampling, seeds))
        return [
            self.pieces.passages(corpus.source_tokens(row), [corpus.gold(row), *lists[row].phrases(corpus)])
            for row in range(len(corpus))
        ]

    def phase(self, name: str, generator_params: Any) -> Phase:
        config, train = self._config, self._data.train
        schedule = Schedule(name, config.seed, train, config.d_batch_size, config.d_epochs, groups=_LENGTH_GROUPS)

        # The generator is fixed in this phase, so the lists of many steps are sampled in full batches.
        @lru_cache(maxsize=1)
        def sample_block(first: int) -> list[list[Passage]]:
            plans = [schedule.plan(step) for step in range(first, min(first + _STEPS_SAMPLED_AT_ONCE, schedule.steps))]
            corpus = train.take(np.concatenate([plan.rows for plan in plans]))
            pairs = iter(self._real_and_sampled(corpus, generator_params, schedule.seeds(first, 1 + len(corpus))[1:]))
            return [[passage for _ in plan.rows for passage in next(pairs)] for plan in plans]

        def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
            index = number % _STEPS_SAMPLED_AT_ONCE
            return self.step(state, sample_block(number - index)[index], schedule.seeds(number, 1)[0])

        def validate(params: Any) -> Metrics:
            valid = self._data.valid.take(np.arange(min(len(self._data.valid), config.d_valid_docs)))
            pairs = self._real_and_sampled(valid, generator_params, np.arange(len(valid), dtype=np.uint32))
            passages = [passage for pair in pairs for passage in pair]
            scores = self.score(round_kernels(params, self._module.dtype), passages)
            return separation(np.array([scores[passage] for passage in passages]), np.ones(len(passages), bool))

        return d_phase(config, name, schedule, self.optimiser, step, validate)

    def reward(self, params: Any) -> Reward:
        params, train, known = round_kernels(params, self._module.dtype), self._data.train, dict[Passage, float]()

        def list_scores(rows: Ints, lists: Lists) -> Any:
            groups = [
                self.pieces.passages(train.source_tokens(row), lists.of_row(index).phrases(train))
                for index, row in enumerate(rows)
            ]
            if len(known) > _MOST_REMEMBERED_SCORES:
                known.clear()
            known.update(self.score(params, [passage for group in groups for passage in group if passage not in known]))
            return np.array([[known[passage] for passage in group] for group in groups])[..., None]

        return list_scores
