"""What the d-steps ask of a reward that is a learned discriminator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import optax

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.rewards.reward import Reward, RewardContext
from kpgan_jax.runtime.arrays import Metrics, Params, PyTree
from kpgan_jax.text.phrases import Phrase

D_STEP_SETTINGS = ("d_epochs", "d_batch_size", "d_learning_rate", "d_validate_every", "d_patience", "d_valid_docs")
BERT_SETTINGS = ("bert", "bert_max_tokens", "d_weight_decay")


def _unchanged(params: Params) -> Params:
    return params


class Objective(NamedTuple):
    """What one iteration's d-steps minimise. Metrics hold `loss`, `real_score`, `generated_score` and `accuracy`."""

    params: Params  # those that are trained, as they start
    optimiser: optax.GradientTransformation
    batch: Callable[[int], tuple[PyTree, ...]]  # a step's arrays, on the devices
    assess: Callable[..., Metrics]  # of `(params, dropout_key, *batch)`; it is jitted
    validate: Callable[[Params], Metrics]
    complete: Callable[[Params], Params] = _unchanged  # joins the trained parameters to any frozen ones


class ListScore(NamedTuple):
    """How real a discriminator takes a list to be."""

    whole: float
    phrases: list[float | None] | None = None  # None for a discriminator that scores only whole lists


class RewardModel(Reward, ABC):
    """A discriminator, which learns to tell real keyphrases from generated ones and rewards those that look real."""

    settings: ClassVar[tuple[str, ...]] = D_STEP_SETTINGS
    # An epoch's documents are batched in at most so many ranges of length, each of at least so many batches.
    length_groups: ClassVar[int] = 6
    least_batches: ClassVar[int] = 16

    @abstractmethod
    def initial_params(self) -> Params:
        """Those of D0 before its d-steps."""

    @abstractmethod
    def param_shapes(self) -> Params:
        """Their shapes, which need no pretrained weights."""

    @abstractmethod
    def objective(self, context: RewardContext, params: Params, schedule: Schedule) -> Objective:
        """The d-steps against the context's generator, on the training documents that `schedule` deals out."""

    @abstractmethod
    def score_lists(self, params: Params, corpus: Corpus, lists: Sequence[Sequence[Phrase]]) -> list[ListScore]:
        """Scores one list for each document of the corpus."""
