"""The per-phrase discriminator at work: it learns which of the generator's candidates are real keyphrases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.batches import round_up
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.preparation import PreparedData
from kpgan_jax.decoding.ranking import Candidate
from kpgan_jax.generation import generate
from kpgan_jax.judging import EVIDENCE, JUDGED, WEIGHTS, PhraseJudge, Ranked, fit_weights, rerank
from kpgan_jax.models.bert import Bert
from kpgan_jax.models.discriminator import initial_discriminator
from kpgan_jax.models.generator import Generator
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.training.d_steps import d_phase, d_update
from kpgan_jax.training.phase import Phase
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState
from kpgan_jax.training.validation import score_candidates

_TRAINING_SAMPLES = 32


def _is_gold(corpus: Corpus, row: int, candidates: Sequence[Candidate]) -> list[bool]:
    gold = set(map(stem_phrase, corpus.gold(row)))
    return [candidate.stems in gold for candidate in candidates]


def phrase_separation(logits: Any, is_gold: Any, is_judged: Any) -> Metrics:
    def mean(values: Array, where: Array) -> Array:
        return jnp.where(where, values, 0).sum() / where.sum().clip(1)

    return {
        "loss": mean(optax.sigmoid_binary_cross_entropy(logits, is_gold), is_judged),
        "real_score": mean(jax.nn.sigmoid(logits), is_judged & is_gold),
        "generated_score": mean(jax.nn.sigmoid(logits), is_judged & ~is_gold),
        "accuracy": mean((logits > 0) == is_gold, is_judged),
    }


class PhraseCritic:
    def __init__(self, config: Config, bert: Bert, generator: Generator, data: PreparedData) -> None:
        self._config, self._bert, self._generator, self._data = config, bert, generator, data
        self._judge = PhraseJudge(config, bert)
        self._proposals: dict[str, tuple[Any, Ranked]] = {}

    def initial_params(self) -> Any:
        return devices.replicate(initial_discriminator(self._judge.module, self._bert.weights(), self._config.seed))

    def _candidates(self, split: str, generator_params: Any) -> Ranked:
        if self._proposals.get(split, (None,))[0] is not generator_params:
            config = self._config if split == "valid" else replace(self._config, consensus_samples=_TRAINING_SAMPLES)
            ranked = generate(self._generator, generator_params, getattr(self._data, split), config)
            self._proposals[split] = generator_params, ranked
        return self._proposals[split][1]

    def _validation_evidence(self, params: Any, generator_params: Any, documents: int) -> tuple[list[np.ndarray], Any]:
        ranked, valid = self._candidates("valid", generator_params)[:documents], self._data.valid
        labels = [label for row, found in enumerate(ranked) for label in _is_gold(valid, row, found)]
        return self._judge.evidence(params, valid, ranked), np.array(labels, bool)

    def phase(self, name: str, generator_params: Any) -> Phase:
        config, train = self._config, self._data.train
        schedule = Schedule(name, config.seed, train, config.d_batch_size, config.d_epochs, groups=8, least=4)
        height, last = round_up(config.d_batch_size, devices.count()), max(schedule.steps, 2)
        rate = optax.warmup_cosine_decay_schedule(0, config.d_learning_rate, last // 10, last)
        optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(rate, weight_decay=config.d_weight_decay))
        update = d_update(
            self._judge.module,
            optimiser,
            lambda logits, inputs, is_gold: phrase_separation(logits, is_gold, inputs.own.any(-1)),
        )

        def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
            rows, ranked = schedule.plan(number).rows, self._candidates("train", generator_params)
            is_gold = np.zeros((height, JUDGED), bool)
            for index, row in enumerate(rows):
                is_gold[index, : len(ranked[row])] = _is_gold(train, row, ranked[row][:JUDGED])
            inputs = self._judge.pad([self._judge.hear(train.source_tokens(row), ranked[row]) for row in rows], height)
            return update(state, schedule.seeds(number, 1)[0], *devices.shard((inputs, is_gold)))

        def validate(params: Any) -> Metrics:
            tables, is_gold = self._validation_evidence(params, generator_params, config.d_valid_docs)
            columns = dict(zip(EVIDENCE, np.concatenate(tables).T, strict=True))
            return phrase_separation(columns["discriminator"].astype(np.float32), is_gold, columns["judged"] > 0)

        return d_phase(config, name, schedule, optimiser, step, validate)

    def joint_scores(self, params: Any, generator_params: Any) -> Metrics:
        """Validation scores with the discriminator in decoding, and the weights that decoding needs."""
        tables, is_gold = self._validation_evidence(params, generator_params, len(self._data.valid))
        weights = fit_weights(np.concatenate(tables), is_gold)
        reranked = rerank(self._candidates("valid", generator_params), tables, weights)
        named = dict(zip(WEIGHTS, weights.tolist(), strict=True))
        return score_candidates(self._data.valid, reranked, ranked=True) | named
