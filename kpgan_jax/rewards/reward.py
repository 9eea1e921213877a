"""What the policy gradient asks of a reward."""

import math
import numbers
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from kpgan_jax.config import Config
from kpgan_jax.config.paradigms import ONE2ONE, ONE2SEQ, Paradigm
from kpgan_jax.data.corpus import EOS_ID, PAD_ID, Corpus
from kpgan_jax.data.documents import Document
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.errors import KpganError
from kpgan_jax.pipeline.stages import Pipeline, Rescore
from kpgan_jax.preparation.corpora import PreparedData
from kpgan_jax.runtime.arrays import Json, Params

GREEDY, SAMPLED = 0, 1  # a document's rollouts are the greedy one, and then the sampled ones


class Returns(NamedTuple):
    """What each sampled token earns, and its baseline. A last axis of 1 gives all steps of a rollout one value."""

    sampled: np.ndarray  # [rows, samples, steps]
    baseline: np.ndarray  # [rows, steps]

    @classmethod
    def of_scores(cls, scores: np.ndarray) -> Self:
        """From one score for each rollout, [rows, rollouts]. The greedy rollout's is the baseline."""
        return cls(scores[:, SAMPLED:, None], scores[:, GREEDY, None])


ReturnsOf = Callable[[Ints, Rollouts], Returns]  # from rows of the rewarded corpus and their rollouts
Remember = Callable[[str, Callable[[], Json]], Json]  # keeps a named result across interruptions


class RewardContext(NamedTuple):
    """What a reward can draw on in one GAN iteration."""

    data: PreparedData
    pipeline: Pipeline  # with the generator as it is before the iteration's g-steps
    remember: Remember


class BertFolders(NamedTuple):
    """Where a reward's BERT lies."""

    pretrained: Path  # with its weights
    kept: Path  # the model's own copy of its architecture and word pieces


class Reward:
    """What the g-steps maximise. Subclass it, define `score`, and pass it as `train(config, reward=...)`."""

    needs_labels: ClassVar[bool] = False  # whether it reads the real keyphrases, which `unlabelled` documents lack
    paradigms: ClassVar[tuple[Paradigm, ...]] = (ONE2SEQ, ONE2ONE)  # the ways of generating that it can reward
    # These two concern a `RewardModel`, which learns.
    needs_bert: ClassVar[bool] = False
    settings: ClassVar[tuple[str, ...]] = ()  # those of the discriminator's section that it reads

    @cached_property
    def name(self) -> str:
        """What a workdir knows it by. A run refuses to resume under another name, so put any parameters in it."""
        return type(self).__name__

    def score(self, document: Document, keyphrases: list[str]) -> float:
        """How good one rollout is: a whole list under One2Seq, and one phrase or none under One2One.

        All text is the model's tokens, joined by spaces. `document.keyphrases` is None for an unlabelled document.
        """
        raise KpganError(f"the reward {self.name} must define score(self, document, keyphrases)")

    def returns(self, corpus: Corpus, rows: Ints, rollouts: Rollouts) -> Returns:
        """Gives every token of a rollout the rollout's `score`. Define this instead to reward tokens one by one.

        `rows` are documents of the corpus, and the rollouts' first axis follows them.
        """
        scores = []
        for index, row in enumerate(rows.tolist()):
            document = corpus.document(row)
            scores.append([self._finite_score(document, found) for found in rollouts.of_row(index).phrases(corpus)])
        return Returns.of_scores(np.array(scores))

    def _finite_score(self, document: Document, phrases: Sequence[Sequence[str]]) -> float:
        keyphrases = [" ".join(phrase) for phrase in phrases]
        score = self.score(document, keyphrases)
        if not isinstance(score, numbers.Real | np.bool_) and getattr(score, "shape", None) != ():
            raise KpganError(f"{self.name}.score must return a number; got {score!r} for {keyphrases}")
        if not math.isfinite(score):
            raise KpganError(f"{self.name}.score must return a finite number; got {score!r} for {keyphrases}")
        return float(score)

    def unmet_need(self, config: Config) -> str | None:
        """Any further setting that it needs and the configuration lacks, in words for an error."""
        return None

    def build(self, config: Config, words: int, bert: BertFolders | None) -> None:
        """Is called before anything is scored. `words` is the size of the generator's vocabulary."""

    def for_g_steps(self, context: RewardContext, params: Params | None) -> ReturnsOf:
        """The reward of one iteration. `params` are the discriminator's, if there is one."""

        def checked_returns(rows: Ints, padded: Rollouts) -> Returns:
            rollouts = Rollouts._make(values[: len(rows)] for values in padded)
            if context.pipeline.settings.paradigm.restarts:  # where a phrase without its end could not be predicted
                rollouts = rollouts._replace(
                    spelled=np.where((rollouts.ids == EOS_ID).any(-1, keepdims=True), rollouts.spelled, PAD_ID)
                )
            return self._checked(self.returns(context.data.rewarded, rows, rollouts), rollouts)

        return checked_returns

    def _checked(self, returns: object, rollouts: Rollouts) -> Returns:
        """NumPy would broadcast some wrong shapes without a word, and so reward the wrong tokens."""
        if not isinstance(returns, Returns):
            raise KpganError(f"{self.name}.returns must return a kpgan_jax.Returns; got {type(returns).__name__}")
        rows, drawn, steps = rollouts.ids.shape
        sampled, baseline = map(np.asarray, returns)
        for field, values, leading in (("sampled", sampled, (rows, drawn - SAMPLED)), ("baseline", baseline, (rows,))):
            shapes = (*leading, steps), (*leading, 1)
            if values.shape not in shapes:
                raise KpganError(
                    f"{self.name}.returns must give {field} the shape {shapes[0]} or {shapes[1]}; got {values.shape}"
                )
            if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
                raise KpganError(f"{self.name}.returns must give finite numbers, and {field} holds something else")
        return Returns(sampled, baseline)

    def rescorer(self, params: Params | None) -> Rescore | None:
        """The stage by which it also ranks predictions, if it has one."""
        return None
