"""The default recipe's reward: BERT learns which of the generator's candidates are real, and rewards those."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from statistics import fmean

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array
from scipy.special import expit

from kpgan_jax.bert.loading import load_bert
from kpgan_jax.bert.pieces import PhraseInputs
from kpgan_jax.config import Config
from kpgan_jax.config.paradigms import ONE2ONE
from kpgan_jax.config.sections import DiscriminatorSettings
from kpgan_jax.data.batches import round_up
from kpgan_jax.data.corpus import EOS_ID, Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.models.discriminator import discriminator_shapes, initial_discriminator
from kpgan_jax.ops.bert_kernels import round_kernels
from kpgan_jax.pipeline.calibration import probabilities
from kpgan_jax.pipeline.candidates import Candidate, CandidateTable, Ranked, is_gold
from kpgan_jax.pipeline.rescoring import MOST_LISTED, MOST_RESCORED, Rescorer
from kpgan_jax.pipeline.stages import Fit, Pipeline, Rescore
from kpgan_jax.rewards.reward import BertFolders, Returns, ReturnsOf, RewardContext
from kpgan_jax.rewards.reward_model import BERT_SETTINGS, D_STEP_SETTINGS, ListScore, Objective, RewardModel
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import AnyArray, Metrics, Params
from kpgan_jax.text.phrases import Phrase
from kpgan_jax.text.stems import stem_phrase

_HEAD_RATE_FACTOR = 10  # the wider head of the unlisted form starts from nothing
_LARGEST_REWARD = 2.0

Target = dict[Phrase, float]  # the log-probability that the generator should give each of a document's phrases


def _mean(values: Array, where: Array) -> Array:
    return jnp.where(where, values, 0).sum() / where.sum().clip(1)


def phrase_separation(logits: AnyArray, is_real: AnyArray, has_logit: AnyArray) -> Metrics:
    """How well logits tell real keyphrases from the generator's other candidates."""
    return {
        "loss": _mean(optax.sigmoid_binary_cross_entropy(logits, is_real), has_logit),
        "real_score": _mean(jax.nn.sigmoid(logits), has_logit & is_real),
        "generated_score": _mean(jax.nn.sigmoid(logits), has_logit & ~is_real),
        "accuracy": _mean((logits > 0) == is_real, has_logit),
    }


def target_log_probs(candidates: Sequence[Candidate], chances: np.ndarray) -> Target:
    """Shares out the probability that the generator gives the rescored phrases, by their chances of being real."""
    rescored = [rank for rank, item in enumerate(candidates) if item.logit is not None]
    mass = sum(candidates[rank].score for rank in rescored)
    shares = np.log(1e-9 + mass * chances[rescored] / chances[rescored].sum())
    return {candidates[rank].tokens: share for rank, share in zip(rescored, shares.tolist(), strict=True)}


def log_ratio_returns(corpus: Corpus, targets: Sequence[Target], rows: Ints, rollouts: Rollouts) -> Returns:
    """log(target / P), where P is the phrase's probability now, and zero for a phrase that has no target.

    The reward falls as the generator takes a phrase up, so its gradient ends at the target, not at one phrase.
    """
    wanted = np.full((len(rows), rollouts.ids.shape[1]), np.nan)
    for index, row in enumerate(rows):
        for number, ids in enumerate(rollouts.ids[index].tolist()):
            if EOS_ID in ids:
                wanted[index, number] = targets[row].get(corpus.spell(ids[: ids.index(EOS_ID)]), np.nan)
    ratios = np.nan_to_num(wanted - rollouts.log_probs[: len(rows)].sum(-1))
    return Returns.of_scores(ratios.clip(-_LARGEST_REWARD, _LARGEST_REWARD))


def _split(params: Params, frozen_layers: int) -> tuple[Params, Params]:
    """What is trained, and what is not: the embeddings and the lowest layers."""
    flat = flatten_dict(params, sep="/")
    lower = ("params/bert/embeddings/", *(f"params/bert/encoder/layer/{index}/" for index in range(frozen_layers)))
    frozen = {name: leaf for name, leaf in flat.items() if frozen_layers and name.startswith(lower)}
    trained = {name: leaf for name, leaf in flat.items() if name not in frozen}
    return unflatten_dict(trained, sep="/"), unflatten_dict(frozen, sep="/")


def _joined(trained: Params, frozen: Params) -> Params:
    return unflatten_dict(flatten_dict(trained) | flatten_dict(frozen))


def _optimiser(settings: DiscriminatorSettings, steps: int, params: Params) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(0, settings.d_learning_rate, steps // 10, max(steps, 2))
    parts = [optax.clip_by_global_norm(1), optax.adamw(rate, weight_decay=settings.d_weight_decay)]
    if not settings.d_lists_phrases:
        is_head = {"params": {name: name != "bert" for name in params["params"]}}
        parts.append(optax.masked(optax.scale(_HEAD_RATE_FACTOR), is_head))
    return optax.chain(*parts)


def _training_candidates(context: RewardContext, index: int, block: Corpus) -> Ranked:
    """The generator's, for one block of the training documents. A pass over all can take hours, so each is kept."""
    ranked = context.remember(f"proposals-{index}", lambda: list(context.pipeline.generate(block)))
    return [[Candidate(tuple(tokens), *rest) for tokens, *rest in found] for found in ranked]


class BertPhraseReward(RewardModel):
    """BERT gives a logit to each candidate. It rewards One2One's phrases, and rescores any ranking."""

    needs_bert = True
    settings = (*D_STEP_SETTINGS, *BERT_SETTINGS, "rescore", "d_lists_phrases", "d_frozen_layers")
    length_groups, least_batches = 8, 4

    def unmet_need(self, config: Config) -> str | None:
        """Under One2Seq it can only rescore."""
        if not config.gives_ranking:
            return "lone_phrases or decoding=consensus"
        if config.g_epochs and config.paradigm != ONE2ONE:
            return "g_epochs=0 or lone_phrases"
        return None

    def build(self, config: Config, words: int, bert: BertFolders | None) -> None:
        """Reads BERT's architecture, but no weights."""
        assert bert is not None
        self._settings, self._seed = DiscriminatorSettings.of(config), config.seed
        self._bert = load_bert(bert.pretrained, kept=bert.kept)
        self._rescorer = Rescorer(self._settings, self._bert, devices.operand_type(config.precision))

    def initial_params(self) -> Params:
        """The pretrained BERT under a new head."""
        return devices.replicate(initial_discriminator(self._rescorer.module, self._bert.weights(), self._seed))

    def param_shapes(self) -> Params:
        """Of BERT and the head."""
        return discriminator_shapes(self._rescorer.module, self._bert.shapes)

    def rescorer(self, params: Params | None) -> Rescore | None:
        """Unless the setting `rescore` is off."""
        assert params is not None
        return self._rescorer.with_params(params) if self._settings.rescore else None

    def _rescoring(self, context: RewardContext, params: Params) -> Pipeline:
        """Without the neighbours, whose phrases the generator does not write."""
        return replace(context.pipeline, neighbours=None, rescore=self._rescorer.with_params(params))

    def _fit(self, context: RewardContext, pipeline: Pipeline) -> Fit:
        valid = context.data.valid
        return pipeline.fit(valid.take(np.arange(min(len(valid), self._settings.d_valid_docs))))

    def _validate(self, context: RewardContext, params: Params) -> Metrics:
        """The loss is that of the joint probability, since an overconfident discriminator can still add the most."""
        weights, evidence, is_real = self._fit(context, self._rescoring(context, params))
        logits = evidence.candidates.logits.astype(np.float32)
        joint = probabilities(evidence.table, weights)
        loss = -np.log(np.where(is_real, joint, 1 - joint).clip(1e-9)).sum() / max(len(is_real), 1)
        return phrase_separation(np.nan_to_num(logits), is_real, ~np.isnan(logits)) | {"loss": loss}

    def objective(self, context: RewardContext, params: Params, schedule: Schedule) -> Objective:
        """The cross-entropy of each candidate being one of the document's real keyphrases."""
        train, rescorer = context.data.train, self._rescorer
        height = round_up(self._settings.d_batch_size, devices.count())
        trained, frozen = _split(params, self._settings.d_frozen_layers)
        rounded = round_kernels(frozen, rescorer.module.dtype)
        ranked = [found for block in enumerate(train.blocks()) for found in _training_candidates(context, *block)]

        def batch(step: int) -> tuple[Params, PhraseInputs, np.ndarray]:
            rows = schedule.plan(step).rows
            passages = [rescorer.passage(train, row, ranked[row]) for row in rows]
            is_real = np.zeros((height, MOST_RESCORED), bool)
            for index, (row, passage) in enumerate(zip(rows, passages, strict=True)):
                is_real[index, : len(passage.ranks)] = is_gold(train, row, [ranked[row][at] for at in passage.ranks])
            return rounded, *devices.shard((rescorer.pad(passages, height), is_real))

        def assess(trained: Params, key: Array, rounded: Params, inputs: PhraseInputs, is_real: Array) -> Metrics:
            logits = rescorer.module.apply(_joined(trained, rounded), inputs, train=True, rngs={"dropout": key})
            return phrase_separation(logits, is_real, inputs.groups.any((-1, -2)))

        def validate(trained: Params) -> Metrics:
            return self._validate(context, _joined(trained, frozen))

        optimiser = _optimiser(self._settings, schedule.steps, trained)
        return Objective(trained, optimiser, batch, assess, validate, partial(_joined, frozen=frozen))

    def _targets(self, context: RewardContext, params: Params) -> list[Target]:
        pipeline = self._rescoring(context, params)
        weights = cache(lambda: self._fit(context, pipeline).weights)  # not needed if every block is remembered

        def of_block(index: int, block: Corpus) -> list[list[tuple[Phrase, float]]]:
            if context.data.unlabelled:
                found = pipeline.generate(block)
            else:
                found = CandidateTable.of_lists(block, _training_candidates(context, index, block))
            ranked, table = pipeline.evidence(found)
            chances = np.split(probabilities(table, weights()), ranked.bounds[1:-1])
            return [list(target.items()) for target in map(target_log_probs, ranked, chances)]

        return [
            {tuple(tokens): log_prob for tokens, log_prob in pairs}
            for index, block in enumerate(context.data.rewarded.blocks())
            for pairs in context.remember(f"targets-{index}", partial(of_block, index, block))
        ]

    def for_g_steps(self, context: RewardContext, params: Params | None) -> ReturnsOf:
        """BERT reads every document once, beforehand, to set the targets."""
        assert params is not None
        return partial(log_ratio_returns, context.data.rewarded, self._targets(context, params))

    def score_lists(self, params: Params, corpus: Corpus, lists: Sequence[Sequence[Phrase]]) -> list[ListScore]:
        """A phrase's score is its chance of being real. A list's is the mean over the phrases that have one, or 0."""
        rows, parts = [], []
        for row, phrases in enumerate(lists):
            for first in range(0, len(phrases), MOST_LISTED):
                rows.append(row)
                parts.append([Candidate(item, stem_phrase(item), 0.0) for item in phrases[first : first + MOST_LISTED]])
        rescored = self._rescorer.with_params(params)(corpus.take(np.array(rows, int)), parts)
        chances: list[list[float | None]] = [[] for _ in lists]
        for row, part in zip(rows, rescored, strict=True):
            chances[row] += [None if item.logit is None else float(expit(item.logit)) for item in part]
        known = ([chance for chance in of_list if chance is not None] for of_list in chances)
        return [ListScore(fmean(values or [0.0]), of_list) for values, of_list in zip(known, chances, strict=True)]
