"""Lancioni et al.'s reward: BERT's score of a whole list, R(y) = D(y | x), which is their equation 1."""

from collections.abc import Iterable, Sequence
from functools import partial

import jax
import numpy as np
import optax
from jaxtyping import Array

from kpgan_jax.bert.batching import read_passages
from kpgan_jax.bert.loading import load_bert
from kpgan_jax.bert.pieces import BertInputs, Passage
from kpgan_jax.config import Config
from kpgan_jax.config.paradigms import ONE2SEQ
from kpgan_jax.config.sections import DiscriminatorSettings
from kpgan_jax.data.batches import round_up
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.models.discriminator import ListDiscriminator, discriminator_shapes, initial_discriminator
from kpgan_jax.ops.bert_kernels import round_kernels
from kpgan_jax.rewards.reward import BertFolders, Returns, ReturnsOf, RewardContext
from kpgan_jax.rewards.reward_model import BERT_SETTINGS, D_STEP_SETTINGS, ListScore, Objective, RewardModel
from kpgan_jax.rewards.sampling import sampled_steps, sampled_validation
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import AnyArray, Metrics, Params
from kpgan_jax.text.phrases import Phrase

_MOST_REMEMBERED_SCORES = 50_000


def squared_error(real: AnyArray, generated: AnyArray) -> AnyArray:
    """The MSE loss of Lancioni et al.'s Algorithm 1, (D(y) - 1)^2 + D(y')^2, for each pair of lists."""
    return (real - 1) ** 2 + generated**2


def separation(scores: AnyArray, is_real_row: AnyArray) -> Metrics:
    """How well scores tell real lists (even rows) from generated ones (odd rows)."""
    real, generated, where = scores[0::2], scores[1::2], is_real_row[0::2]
    return {
        "loss": squared_error(real, generated).mean(where=where),
        "real_score": real.mean(where=where),
        "generated_score": generated.mean(where=where),
        "accuracy": ((real > 0.5).mean(where=where) + (generated <= 0.5).mean(where=where)) / 2,
    }


class BertListReward(RewardModel):
    """BERT reads the document and a list, and regresses to 1 for a real list and to 0 for a generated one."""

    paradigms = (ONE2SEQ,)
    needs_bert = True
    settings = (*D_STEP_SETTINGS, *BERT_SETTINGS)
    length_groups = 32

    def build(self, config: Config, words: int, bert: BertFolders | None) -> None:
        """Reads BERT's architecture, but no weights."""
        assert bert is not None
        self._settings, self._seed = DiscriminatorSettings.of(config), config.seed
        self._bert = load_bert(bert.pretrained, kept=bert.kept)
        self.pieces = self._bert.pieces(config.bert_max_tokens)
        self._module = ListDiscriminator(self._bert.module, devices.operand_type(config.precision))
        self._forward = jax.jit(lambda params, inputs: devices.gathered(self._module.apply(params, inputs)))

    def initial_params(self) -> Params:
        """The pretrained BERT under a new regression layer."""
        return devices.replicate(initial_discriminator(self._module, self._bert.weights(), self._seed))

    def param_shapes(self) -> Params:
        """Of BERT and the regression layer."""
        return discriminator_shapes(self._module, self._bert.shapes)

    def _passages(self, corpus: Corpus, row: int, lists: Sequence[Sequence[Phrase]]) -> list[Passage]:
        return self.pieces.passages(self.pieces.source(corpus, row), lists)

    def _real_and_sampled(self, corpus: Corpus, rows: Iterable[int], sampled: Sequence[Rollouts]) -> list[Passage]:
        return [
            passage
            for row, rollouts in zip(rows, sampled, strict=True)
            for passage in self._passages(corpus, row, [corpus.gold(row), *rollouts.phrases(corpus)])
        ]

    def passage_scores(self, rounded: Params, passages: Sequence[Passage]) -> dict[Passage, float]:
        """Each distinct passage is read once. The parameters have been through `round_kernels`."""
        distinct = list(dict.fromkeys(passages))

        def forward(batch: list[int], height: int) -> Array:
            inputs = self.pieces.pad([distinct[index] for index in batch], height)
            return self._forward(rounded, devices.shard(inputs))

        return {distinct[index]: float(score) for index, score in read_passages(self.pieces, distinct, forward)}

    def objective(self, context: RewardContext, params: Params, schedule: Schedule) -> Objective:
        """Each document's real list against a freshly sampled one."""
        settings, train, valid = self._settings, context.data.train, context.data.valid
        is_matrix = partial(jax.tree.map, lambda leaf: leaf.ndim > 1)
        optimiser = optax.adamw(settings.d_learning_rate, weight_decay=settings.d_weight_decay, mask=is_matrix)
        height = round_up(2 * settings.d_batch_size, 2 * devices.count())
        sampled = sampled_steps(context.pipeline, train, schedule)

        def batch(step: int) -> tuple[BertInputs]:
            passages = self._real_and_sampled(train, schedule.plan(step).rows, sampled(step))
            return (devices.shard(self.pieces.pad(passages, height)),)

        def assess(params: Params, key: Array, inputs: BertInputs) -> Metrics:
            scores = self._module.apply(params, inputs, train=True, rngs={"dropout": key})
            return separation(scores, inputs.mask[:, 0] > 0)

        def validate(params: Params) -> Metrics:
            lists = sampled_validation(context.pipeline, valid, settings.d_valid_docs)
            passages = self._real_and_sampled(valid, range(len(lists)), lists)
            scores = self.passage_scores(round_kernels(params, self._module.dtype), passages)
            return separation(np.array([scores[passage] for passage in passages]), np.ones(len(passages), bool))

        return Objective(params, optimiser, batch, assess, validate)

    def for_g_steps(self, context: RewardContext, params: Params | None) -> ReturnsOf:
        """Every token of a list gets the list's score."""
        assert params is not None
        rounded, corpus = round_kernels(params, self._module.dtype), context.data.rewarded
        known: dict[Passage, float] = {}

        def returns(rows: Ints, rollouts: Rollouts) -> Returns:
            pairs = [self._passages(corpus, row, rollouts.of_row(at).phrases(corpus)) for at, row in enumerate(rows)]
            if len(known) > _MOST_REMEMBERED_SCORES:
                known.clear()
            unknown = [passage for pair in pairs for passage in pair if passage not in known]
            known.update(self.passage_scores(rounded, unknown))
            return Returns.of_scores(np.array([[known[passage] for passage in pair] for pair in pairs]))

        return returns

    def score_lists(self, params: Params, corpus: Corpus, lists: Sequence[Sequence[Phrase]]) -> list[ListScore]:
        """The regression's output, which is not confined to 0..1."""
        passages = [self._passages(corpus, row, [phrases])[0] for row, phrases in enumerate(lists)]
        scores = self.passage_scores(round_kernels(params, self._module.dtype), passages)
        return [ListScore(scores[passage]) for passage in passages]
