"""The steps of Algorithm 1, each joined to the workdir that lets it resume."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from kpgan_jax.config import Config
from kpgan_jax.config.sections import (
    DecodingSettings,
    DiscriminatorSettings,
    MleSettings,
    PolicyGradientSettings,
    RunSettings,
)
from kpgan_jax.models.generator import Generator
from kpgan_jax.pipeline.building import initial_generator
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.preparation.corpora import PreparedData
from kpgan_jax.rewards.reward import BertFolders, Reward, RewardContext
from kpgan_jax.rewards.reward_model import RewardModel
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.storage.iterations import CRITERION, IterationRecord, Validation
from kpgan_jax.storage.loading import stored_generator
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.d_steps import d_phase
from kpgan_jax.training.extension import GAN, finished_iterations, generator_phase, has_iterations_left
from kpgan_jax.training.fine_tuning import Origin
from kpgan_jax.training.g_steps import g_phase
from kpgan_jax.training.journal import Journal
from kpgan_jax.training.mle import mle_phase
from kpgan_jax.training.phase import Phase, run_phase
from kpgan_jax.training.validation import validate_f1


class Trained(NamedTuple):
    """A generator or a discriminator, as a phase left it."""

    params: Params
    validation: Validation


@dataclass(frozen=True)
class Run:
    """One run in its workdir. Where the reward does not learn, its discriminator is None."""

    config: Config
    generator: Generator
    reward: Reward
    data: PreparedData
    workdir: Workdir
    journal: Journal
    origin: Origin | None  # the model that it is fine-tuned from
    bert: BertFolders | None  # the reward's

    def _pipeline(self, params: Params) -> Pipeline:
        return Pipeline(self.generator, params, DecodingSettings.of(self.config), self.data.vocabulary.neighbours)

    def _context(self, generator: Trained) -> RewardContext:
        return RewardContext(self.data, self._pipeline(generator.params), self.workdir.remember)

    def _validate(self, params: Params) -> Validation:
        return validate_f1(self._pipeline(params), self.data.valid, self.origin.calibration if self.origin else None)

    def _train(self, phase: Phase, params: Params, extendable: bool = False) -> Trained:
        return Trained(*run_phase(phase, params, self.workdir, self.journal, extendable))

    def finished_iterations(self) -> list[int]:
        """Their numbers."""
        return finished_iterations(self.workdir)

    def has_iterations_left(self) -> bool:
        """Whether the settings allow another GAN iteration."""
        return has_iterations_left(self.config, self.workdir)

    def mle_steps(self) -> Trained:
        """G0, from random weights or from those of `init_from`."""
        config = self.config
        if self.origin:
            params = self.origin.params_for(self.data.vocabulary, self.generator, config.seed)
        else:
            params = initial_generator(self.generator, config.seed)
        phase = mle_phase(MleSettings.of(config), RunSettings.of(config), self.generator, self.data, self._validate)
        params, validation = self._train(phase, params, extendable=True)
        if CRITERION in validation.metrics:
            return Trained(params, validation)
        by_f1 = self._validate(params)
        return Trained(params, replace(by_f1, metrics=validation.metrics | by_f1.metrics))

    def _stored_discriminator(self, number: int, reward: RewardModel) -> Trained:
        iteration = self.workdir.iteration(number)
        return Trained(iteration.tree("discriminator", reward.param_shapes), Validation(iteration.record.discriminator))

    def last_iteration(self) -> tuple[int, Trained, Trained | None]:
        """Its number, generator and discriminator, from which the GAN loop goes on. The reward is built here."""
        self.reward.build(self.config, self.generator.words, self.bert)
        self.workdir.record_stop(GAN, None)
        last = max(self.finished_iterations())
        iteration = self.workdir.iteration(last)
        validation = iteration.record.generator or self.workdir.iteration(0).record.served
        generator = Trained(stored_generator(iteration, self.generator), validation)
        if not isinstance(self.reward, RewardModel):
            return last, generator, None
        if last == 0:
            return last, generator, Trained(self.reward.initial_params(), Validation())
        return last, generator, self._stored_discriminator(last, self.reward)

    def d_steps(self, iteration: int, discriminator: Trained | None, generator: Trained) -> Trained | None:
        """The iteration's discriminator, trained on from the last one against this generator."""
        if discriminator is None or not isinstance(self.reward, RewardModel):
            return None
        if iteration in self.workdir.iterations():  # only its generator was given more steps
            return self._stored_discriminator(iteration, self.reward)
        settings, context = DiscriminatorSettings.of(self.config), self._context(generator)
        name = f"d{iteration - 1}"
        phase, objective = d_phase(name, settings, self.config.seed, self.reward, context, discriminator.params)
        params, validation = self._train(phase, objective.params)
        return Trained(objective.complete(params), validation)

    def margin_is_gone(self, iteration: int, discriminator: Trained | None) -> bool:
        """Whether the discriminator scores generated keyphrases nearly as high as real ones. If so, it is recorded."""
        if discriminator is None or iteration in self.workdir.iterations():
            return False
        margin = discriminator.validation.margin
        if margin >= self.config.gan_stop_margin:
            return False
        reason = f"before iteration {iteration}, as real keyphrases outscore generated ones by only {margin:.3f}"
        self.workdir.record_stop(GAN, {"iteration": iteration, "margin": margin, "reason": reason})
        return True

    def g_steps(self, iteration: int, generator: Trained, discriminator: Trained | None) -> Trained:
        """The iteration's generator, trained on from the last one against the reward."""
        if not self.config.g_epochs:
            return generator
        context = self._context(generator)
        returns_of = self.reward.for_g_steps(context, discriminator.params if discriminator else None)
        settings, run = PolicyGradientSettings.of(self.config), RunSettings.of(self.config)
        phase = g_phase(generator_phase(iteration), settings, run, context, returns_of, self._validate)
        return self._train(phase, generator.params, extendable=True)

    def save_iteration(self, number: int, generator: Trained, discriminator: Trained | None = None) -> None:
        """Writes the iteration's Orbax checkpoint. A discriminator that also rescores is first validated as such."""
        record, trees = IterationRecord(generator.validation), {"generator": generator.params}
        if discriminator:
            trees["discriminator"] = discriminator.params
            record = replace(record, discriminator=discriminator.validation.metrics)
            if rescore := self.reward.rescorer(discriminator.params):
                pipeline = replace(self._pipeline(generator.params), rescore=rescore)
                record = replace(record, rescored=validate_f1(pipeline, self.data.valid))
        self.journal.forget_after("iteration", number - 1)
        self.journal.announce("iteration", number, record.summary())
        self.workdir.save_iteration(number, record, trees, generator_phase(number))
