"""Turns a stored iteration into a model that predicts, a discriminator that scores, or an export."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import jax
import numpy as np

from kpgan_jax.config.sections import OWN_REWARD, DecodingSettings
from kpgan_jax.errors import KpganError, UsageError
from kpgan_jax.models.generator import Generator
from kpgan_jax.pipeline.building import build_generator, generator_shapes
from kpgan_jax.pipeline.model import Model
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.storage.exports import write_export
from kpgan_jax.storage.iterations import IterationRecord
from kpgan_jax.storage.models import StoredIteration, StoredModel, open_model

# The rewards are slow to import and the bundled model needs none, so functions import them.
if TYPE_CHECKING:
    from kpgan_jax.rewards.discriminator import Discriminator
    from kpgan_jax.rewards.reward_model import RewardModel

_UNTUNED_LEAST_SCORE = 0.15  # for consensus with a model that was validated on another decoding
_RESCORER = "phrase"  # the one reward that rescores. It also stands in for a user's subclass, whose code is not stored


def stored_generator(iteration: StoredIteration, generator: Generator) -> Params:
    """The parameters that a workdir's checkpoint or an export holds."""
    shapes = partial(generator_shapes, generator)
    if not generator.parts:
        return iteration.tree("generator", shapes)
    # A part's code is not stored, so it may have changed. Flax would pass over weights that it no longer asks for.
    if jax.tree.map(np.shape, iteration.shapes("generator")) != jax.tree.map(np.shape, shapes()):
        names = ", ".join(name for name, _ in generator.parts)
        raise KpganError(
            f"{iteration.path}: the weights do not fit the encoder_parts {names} as they are registered now; "
            "define them as they were in training"
        )
    return iteration.tree("generator", shapes)


def _reward_model(stored: StoredModel, kind: str, words: int) -> "RewardModel":
    from kpgan_jax.rewards.choice import REWARDS
    from kpgan_jax.rewards.reward import BertFolders
    from kpgan_jax.rewards.reward_model import RewardModel

    if kind not in REWARDS:
        raise KpganError(f"{stored.path}: its reward {kind.removeprefix(OWN_REWARD)} is not built in")
    reward = REWARDS[kind]()
    assert isinstance(reward, RewardModel)
    reward.build(stored.config, words, BertFolders(stored.discriminator_bert, stored.discriminator_bert))
    return reward


def _record(stored: StoredModel, iteration: StoredIteration, rescore: bool) -> IterationRecord:
    if rescore:
        return iteration.record
    if iteration.record.generator is None:
        raise KpganError(f"{stored.path}: this iteration was validated only with rescoring; use iteration 0")
    return replace(iteration.record, rescored=None)


def load_model(name: str | Path | None, number: int | None, rescore: bool) -> Model:
    """As `kpgan_jax.load`."""
    stored = open_model(name)
    iteration, vocabulary = stored.iteration(number), stored.vocabulary()
    record = _record(stored, iteration, rescore)
    generator, featurise = build_generator(stored.config, vocabulary, stored.context_bert)
    calibration, least_score = record.served.calibration, record.served.least_score
    if least_score is None and not calibration:
        least_score = _UNTUNED_LEAST_SCORE
    rescorer = None
    if record.rescored:
        reward = _reward_model(stored, _RESCORER, len(vocabulary.words))
        rescorer = reward.rescorer(iteration.tree("discriminator", reward.param_shapes))
    params, settings = stored_generator(iteration, generator), DecodingSettings.of(stored.config)
    pipeline = Pipeline(generator, params, settings, vocabulary.neighbours, rescorer, calibration, least_score)
    return Model(stored.config, vocabulary, featurise, pipeline, stored.path.absolute(), iteration.number)


def _require_discriminator(stored: StoredModel, iteration: StoredIteration) -> None:
    if iteration.has("discriminator"):
        return
    cause = "it was exported without keep_discriminator"
    if iteration.number == 0:
        cause = "iteration 0 is the MLE generator, before the GAN stage"
        if later := [str(number) for number in stored.iterations() if number]:
            cause += f"; name iteration {' or '.join(later)}"
    elif not iteration.record.discriminator:
        cause = f"its reward, {stored.config.discriminator.removeprefix(OWN_REWARD)}, does not learn"
    raise KpganError(f"{stored.path}: no discriminator, since {cause}")


def _discriminator_iteration(model: object, number: int | None) -> tuple[StoredModel, StoredIteration]:
    if not isinstance(model, str | Path | Model):
        raise UsageError(f"model must be a path, or what kpgan_jax.load or train returns; got {type(model).__name__}")
    stored = open_model(model.path if isinstance(model, Model) else model)
    if number is None:
        served = model.iteration if isinstance(model, Model) else stored.iteration(None).number
        number = served or max(stored.iterations(), default=0)
    return stored, stored.iteration(number)


def load_discriminator(model: object, number: int | None) -> "Discriminator":
    """As `kpgan_jax.load_discriminator`."""
    from kpgan_jax.rewards.discriminator import Discriminator

    stored, iteration = _discriminator_iteration(model, number)
    _require_discriminator(stored, iteration)
    kind, words = stored.config.discriminator, stored.vocabulary().words
    reward = _reward_model(stored, kind, len(words))
    params = iteration.tree("discriminator", reward.param_shapes)
    return Discriminator(kind, iteration.number, stored.config, params, reward, words)


def export_model(
    name: str | Path | None, output: Path, number: int | None, rescore: bool, quantise: bool, keep_discriminator: bool
) -> None:
    """As `kpgan_jax.export`."""
    stored = open_model(name)
    iteration, vocabulary = stored.iteration(number), stored.vocabulary()
    record = _record(stored, iteration, rescore)
    generator, _ = build_generator(stored.config, vocabulary, stored.context_bert)
    trees = {"generator": stored_generator(iteration, generator)}
    berts = [stored.context_bert] if stored.config.context_layers else []
    if keep_discriminator or record.rescored:
        _require_discriminator(stored, iteration)
        reward = _reward_model(stored, _RESCORER if record.rescored else stored.config.discriminator, generator.words)
        trees["discriminator"] = iteration.tree("discriminator", reward.param_shapes)
        if reward.needs_bert:
            berts.append(stored.discriminator_bert)
    write_export(output, stored.config, iteration.number, record, vocabulary, jax.device_get(trees), berts, quantise)
