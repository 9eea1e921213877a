"""Swaminathan et al.'s discriminator at work: its d-steps, and its score after each phrase as that phrase's reward."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.batches import round_up, standard_width
from kpgan_jax.data.corpus import DELIMITERS, PAD_ID, UNK_ID, Corpus
from kpgan_jax.data.preparation import PreparedData
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Lists
from kpgan_jax.models.generator import Generator
from kpgan_jax.models.hierarchical import HierarchicalDiscriminator, PhraseLists
from kpgan_jax.training.critic import Critic, RunPhase
from kpgan_jax.training.d_steps import d_phase, d_update, sampled_steps, sampled_validation
from kpgan_jax.training.g_steps import GREEDY, Reward
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState

_MOST_PHRASES = 16  # later ones share the last one's score


def phrase_numbers(ids: Sequence[int]) -> Ints:
    """Which phrase each token belongs to. A delimiter belongs to the phrase before it, even an empty one."""
    closes = np.isin(ids, list(DELIMITERS))
    return (closes.cumsum() - closes).clip(max=_MOST_PHRASES - 1)


def prefix_separation(logits: Any, is_phrase: Any) -> Metrics:
    """Cross-entropy for real (first) and generated (second) lists, after every phrase, since rewards are read there."""
    is_real, is_row = jnp.array([1.0, 0.0])[None, :, None], is_phrase[:, 0, 0]
    losses = optax.sigmoid_binary_cross_entropy(logits, jnp.broadcast_to(is_real, logits.shape))
    per_list = jnp.where(is_phrase, losses, 0).sum(-1) / is_phrase.sum(-1).clip(1)
    real, generated = jax.nn.sigmoid(logits[..., -1]).T  # padding repeats the last phrase's logit
    return {
        "loss": per_list.sum(-1).mean(where=is_row),
        "real_score": real.mean(where=is_row),
        "generated_score": generated.mean(where=is_row),
        "accuracy": ((real > 0.5).mean(where=is_row) + (generated <= 0.5).mean(where=is_row)) / 2,
    }


def phrase_returns(scores: np.ndarray, written: Sequence[Sequence[int]], steps: int) -> np.ndarray:
    """Each token gets its phrase's score, R_j. The baseline is the mean score of the greedy list's phrases."""
    returns = np.zeros((len(written), steps))
    for index, numbers in enumerate(map(phrase_numbers, written)):
        returns[index, : len(numbers)] = scores[index, numbers]
    returns[GREEDY] = scores[GREEDY, np.unique(phrase_numbers(written[GREEDY]))].mean()
    return returns


class HierarchicalCritic(Critic):
    def __init__(self, config: Config, generator: Generator, data: PreparedData) -> None:
        super().__init__(config, generator, data)
        sizes = config.d_embedding_size, config.encoder_size
        self._module = HierarchicalDiscriminator(generator.words, *sizes, generator.dtype)
        self._forward = jax.jit(lambda params, inputs: devices.gathered(self._module.apply(params, inputs)))

    def initial_params(self) -> Any:
        example = PhraseLists(np.ones((1, 2), np.int32), np.ones((1, 1, 1, 2), np.int32))
        return devices.replicate(jax.device_get(jax.jit(self._module.init)(jax.random.key(self._config.seed), example)))

    def _pad(self, corpus: Corpus, rows: Ints, pairs: Sequence[Sequence[Sequence[int]]], height: int) -> PhraseLists:
        height, words = round_up(height, devices.count()), self._config.max_phrase_tokens + 1
        phrases = np.zeros((height, 2, _MOST_PHRASES, words), np.int32)
        for index, pair in enumerate(pairs):
            for kind, ids in enumerate(pair):
                numbers = phrase_numbers(ids)
                places = np.arange(len(ids)) - np.searchsorted(numbers, numbers)
                fits = places < words
                phrases[index, kind, numbers[fits], places[fits]] = [token or UNK_ID for token in np.array(ids)[fits]]
        width = standard_width(corpus.sources.lengths[rows].max(), devices.coarseness())
        return PhraseLists(corpus.sources.padded(rows, (height, width)), phrases)

    def _real_and_sampled(self, corpus: Corpus, rows: Ints, sampled: Sequence[Lists]) -> PhraseLists:
        pairs = [(corpus.targets[row].tolist(), *lists.tokens()) for row, lists in zip(rows, sampled, strict=True)]
        return self._pad(corpus, rows, pairs, self._config.d_batch_size)

    def learn(self, name: str, params: Any, generator_params: Any, run: RunPhase) -> tuple[Any, Metrics]:
        config, train, valid = self._config, self._data.train, self._data.valid
        schedule = Schedule(name, config.seed, train, config.d_batch_size, config.d_epochs, groups=4, least=8)
        optimiser = optax.chain(optax.clip_by_global_norm(config.clip_norm), optax.adam(config.d_learning_rate))

        def assess(params: Any, key: Array, inputs: PhraseLists) -> Metrics:
            logits = self._module.apply(params, inputs, train=True, rngs={"dropout": key})
            return prefix_separation(logits, inputs.phrases[..., 0] != PAD_ID)

        update = d_update(optimiser, assess)
        sampled = sampled_steps(config, self._generator, generator_params, train, schedule)

        def step(state: TrainState, number: int) -> tuple[TrainState, Metrics]:
            inputs = self._real_and_sampled(train, schedule.plan(number).rows, sampled(number))
            return update(state, schedule.seeds(number, 1)[0], devices.shard(inputs))

        def validate(params: Any) -> Metrics:
            lists, size = sampled_validation(config, self._generator, generator_params, valid), config.d_batch_size
            parts = np.split(np.arange(len(lists)), range(size, len(lists), size))
            batches = [self._real_and_sampled(valid, rows, [lists[row] for row in rows]) for rows in parts]
            logits = np.concatenate([self._forward(params, devices.shard(inputs)) for inputs in batches])
            is_phrase = np.concatenate([inputs.phrases[..., 0] != PAD_ID for inputs in batches])
            return prefix_separation(jnp.asarray(logits), is_phrase)

        return run(d_phase(config, name, schedule, optimiser, step, validate), params)

    def reward(self, params: Any, generator_params: Any) -> Reward:
        def returns(rows: Ints, lists: Lists) -> Any:
            written = [lists.of_row(index).tokens() for index in range(len(rows))]
            inputs = self._pad(self._data.rewarded, rows, written, self._config.g_batch_size)
            scores = np.asarray(jax.nn.sigmoid(self._forward(params, devices.shard(inputs))))
            return [phrase_returns(scores[index], pair, lists.ids.shape[-1]) for index, pair in enumerate(written)]

        return returns
