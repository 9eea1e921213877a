"""Swaminathan et al.'s reward: after each phrase, the hierarchical discriminator's chance that the list is real."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from kpgan_jax.config import Config
from kpgan_jax.config.paradigms import ONE2SEQ
from kpgan_jax.config.sections import DiscriminatorSettings
from kpgan_jax.data.batches import round_up, standard_width
from kpgan_jax.data.corpus import DELIMITERS, EOS_ID, PAD_ID, PEOS_ID, UNK_ID, Corpus, joined_ids, phrase_ranges
from kpgan_jax.data.ragged import Ints
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.data.windows import LONGEST_WHOLE
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.models.hierarchical import HierarchicalDiscriminator, PhraseLists
from kpgan_jax.rewards.reward import GREEDY, SAMPLED, BertFolders, Returns, ReturnsOf, RewardContext
from kpgan_jax.rewards.reward_model import D_STEP_SETTINGS, ListScore, Objective, RewardModel
from kpgan_jax.rewards.sampling import sampled_steps, sampled_validation
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import AnyArray, Metrics, Params
from kpgan_jax.text.phrases import Phrase, StemmedSource
from kpgan_jax.text.stems import stem_phrase

_MOST_PHRASES = 16  # later ones share the last one's score

ListIds = Sequence[int]  # a list as the generator writes it, delimiters included


def phrase_numbers(ids: ListIds) -> Ints:
    """Which phrase each token belongs to. A delimiter belongs to the phrase before it, even an empty one."""
    closes = np.isin(ids, list(DELIMITERS))
    return (closes.cumsum() - closes).clip(max=_MOST_PHRASES - 1)


def cross_entropy(logits: AnyArray) -> Array:
    """Swaminathan et al.'s equation 1: -log D(y) for the real list and -log(1 - D(y)) for the generated one.

    The logits are [rows, 2, phrases], real list first.
    """
    is_real = jnp.array([1.0, 0.0])[None, :, None]
    return optax.sigmoid_binary_cross_entropy(logits, jnp.broadcast_to(is_real, logits.shape))


def phrase_rewards(logits: AnyArray) -> np.ndarray:
    """Their equation 2: R(y_i) = D(y_i) = sigmoid(W_f s_(i+n))."""
    return np.asarray(jax.nn.sigmoid(logits))


def prefix_separation(logits: AnyArray, is_phrase: AnyArray) -> Metrics:
    """How well real lists are told from generated ones. The loss is taken after every phrase, as rewards are."""
    is_row = is_phrase[:, 0, 0]
    per_list = jnp.where(is_phrase, cross_entropy(logits), 0).sum(-1) / is_phrase.sum(-1).clip(1)
    real, generated = jax.nn.sigmoid(logits[..., -1]).T  # padding repeats the last phrase's logit
    return {
        "loss": per_list.sum(-1).mean(where=is_row),
        "real_score": real.mean(where=is_row),
        "generated_score": generated.mean(where=is_row),
        "accuracy": ((real > 0.5).mean(where=is_row) + (generated <= 0.5).mean(where=is_row)) / 2,
    }


def phrase_returns(rewards: np.ndarray, pairs: Sequence[Sequence[ListIds]], steps: int) -> Returns:
    """Each token gets its phrase's reward, as in their equation 3. Its B is the mean over the greedy list's phrases."""
    sampled, baseline = np.zeros((len(pairs), 1, steps)), np.zeros((len(pairs), 1))
    for row, pair in enumerate(pairs):
        numbers = phrase_numbers(pair[SAMPLED])
        sampled[row, 0, : len(numbers)] = rewards[row, SAMPLED, numbers]
        baseline[row] = rewards[row, GREEDY, np.unique(phrase_numbers(pair[GREEDY]))].mean()
    return Returns(sampled, baseline)


class HierarchicalReward(RewardModel):
    """GRUs encode the document and each phrase, and a top GRU reads the document and then the phrases."""

    paradigms = (ONE2SEQ,)
    settings = (*D_STEP_SETTINGS, "d_embedding_size")
    length_groups, least_batches = 4, 8

    def build(self, config: Config, words: int, bert: BertFolders | None) -> None:
        """It shares the generator's vocabulary, and the width of its encoder."""
        self._config, self._settings = config, DiscriminatorSettings.of(config)
        dtype = devices.operand_type(config.precision)
        self._module = HierarchicalDiscriminator(words, config.d_embedding_size, config.encoder_size, dtype)
        self._forward = jax.jit(lambda params, inputs: devices.gathered(self._module.apply(params, inputs)))

    def _random_params(self) -> Params:
        example = PhraseLists(np.ones((1, 2), np.int32), np.ones((1, 1, 1, 2), np.int32))
        return jax.jit(self._module.init)(jax.random.key(self._config.seed), example)

    def initial_params(self) -> Params:
        """Random ones."""
        return devices.replicate(jax.device_get(self._random_params()))

    def param_shapes(self) -> Params:
        """Those of the random ones."""
        return jax.eval_shape(self._random_params)

    def _pad(self, corpus: Corpus, rows: Ints, lists: Sequence[Sequence[ListIds]], height: int) -> PhraseLists:
        """`lists` has equally many for each row."""
        height, words = round_up(height, devices.count()), self._config.max_phrase_tokens + 1
        phrases = np.zeros((height, len(lists[0]), _MOST_PHRASES, words), np.int32)
        for index, of_row in enumerate(lists):
            for kind, ids in enumerate(of_row):
                numbers = phrase_numbers(ids)
                places = np.arange(len(ids)) - np.searchsorted(numbers, numbers)
                fits = places < words
                phrases[index, kind, numbers[fits], places[fits]] = [token or UNK_ID for token in np.array(ids)[fits]]
        width = standard_width(corpus.sources.lengths[rows].max(), devices.coarseness())
        return PhraseLists(corpus.sources.padded(rows, (height, width)), phrases)

    def _real_and_sampled(self, corpus: Corpus, rows: Ints, sampled: Sequence[Rollouts]) -> PhraseLists:
        pairs = [(corpus.targets[row].tolist(), *lists.tokens()) for row, lists in zip(rows, sampled, strict=True)]
        return self._pad(corpus, rows, pairs, self._settings.d_batch_size)

    def _batches(self, documents: int) -> list[Ints]:
        size = self._settings.d_batch_size
        return np.split(np.arange(documents), range(size, documents, size))

    def objective(self, context: RewardContext, params: Params, schedule: Schedule) -> Objective:
        """Each document's real list against a freshly sampled one."""
        settings, train, valid = self._settings, context.data.train, context.data.valid
        optimiser = optax.chain(optax.clip_by_global_norm(self._config.clip_norm), optax.adam(settings.d_learning_rate))
        sampled = sampled_steps(context.pipeline, train, schedule)

        def batch(step: int) -> tuple[PhraseLists]:
            return (devices.shard(self._real_and_sampled(train, schedule.plan(step).rows, sampled(step))),)

        def assess(params: Params, key: Array, inputs: PhraseLists) -> Metrics:
            logits = self._module.apply(params, inputs, train=True, rngs={"dropout": key})
            return prefix_separation(logits, inputs.phrases[..., 0] != PAD_ID)

        def validate(params: Params) -> Metrics:
            lists = sampled_validation(context.pipeline, valid, settings.d_valid_docs)
            parts = self._batches(len(lists))
            batches = [self._real_and_sampled(valid, rows, [lists[row] for row in rows]) for rows in parts]
            logits = np.concatenate([self._forward(params, devices.shard(inputs)) for inputs in batches])
            is_phrase = np.concatenate([inputs.phrases[..., 0] != PAD_ID for inputs in batches])
            return prefix_separation(jnp.asarray(logits), is_phrase)

        return Objective(params, optimiser, batch, assess, validate)

    def for_g_steps(self, context: RewardContext, params: Params | None) -> ReturnsOf:
        """Every token of a phrase gets the phrase's reward."""

        def returns(rows: Ints, rollouts: Rollouts) -> Returns:
            pairs = [rollouts.of_row(index).tokens() for index in range(len(rows))]
            inputs = self._pad(context.data.rewarded, rows, pairs, self._config.g_batch_size)
            rewards = phrase_rewards(self._forward(params, devices.shard(inputs)))
            return phrase_returns(rewards, pairs, rollouts.ids.shape[-1])

        return returns

    def _as_written(self, phrases: Sequence[Phrase], source: StemmedSource, word_ids: Mapping[str, int]) -> list[int]:
        """A list in the form of the generator's targets. Any `<peos>` follows the last present phrase."""
        present = [number for number, phrase in enumerate(phrases, 1) if stem_phrase(phrase) in source]
        cut = max(present, default=0)
        if self._config.separate_absent:
            return [*joined_ids(phrases[:cut], word_ids), PEOS_ID, *joined_ids(phrases[cut:], word_ids), EOS_ID]
        return [*joined_ids(phrases, word_ids), EOS_ID]

    def score_lists(self, params: Params, corpus: Corpus, lists: Sequence[Sequence[Phrase]]) -> list[ListScore]:
        """A phrase's score is the chance that the list is real as far as that phrase, if that is read."""
        corpus, word_ids = corpus.truncated(LONGEST_WHOLE), defaultdict(lambda: UNK_ID, corpus.word_ids())
        scores = []
        for rows in self._batches(len(corpus)):
            written = [self._as_written(lists[row], StemmedSource(corpus.source_tokens(row)), word_ids) for row in rows]
            inputs = self._pad(corpus, rows, [[ids] for ids in written], self._settings.d_batch_size)
            rewards = phrase_rewards(self._forward(params, devices.shard(inputs)))[:, 0]
            for ids, chances in zip(written, rewards.tolist(), strict=False):
                closed = np.isin(ids, list(DELIMITERS)).cumsum()
                slots = [closed[start] for start, _ in phrase_ranges(ids)]
                scores.append(ListScore(chances[-1], [chances[at] if at < _MOST_PHRASES else None for at in slots]))
        return scores
