"""Algorithm 1 of Lancioni et al.: G0 by MLE, then in turn a discriminator and a generator trained against it.

Iteration 0 is G0. Iteration i trains D(i-1) and then G(i), and stores both.
"""

import logging
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.preparation import PreparedData, describe_counts, prepare
from kpgan_jax.errors import KpganError
from kpgan_jax.features import Featuriser
from kpgan_jax.generation import build_generator, initial_generator, stored_generator
from kpgan_jax.models.bert import BERT_FILES, WEIGHTS_FILE, find_bert, load_bert
from kpgan_jax.models.generator import Generator
from kpgan_jax.storage.details import CRITERION, scores_only
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.critic import Critic
from kpgan_jax.training.f1_critic import F1Critic
from kpgan_jax.training.fine_tuning import Origin
from kpgan_jax.training.g_steps import g_phase
from kpgan_jax.training.hierarchical_critic import HierarchicalCritic
from kpgan_jax.training.journal import Journal
from kpgan_jax.training.list_critic import ListCritic
from kpgan_jax.training.mle import mle_phase
from kpgan_jax.training.phase import run_phase
from kpgan_jax.training.phrase_critic import PhraseCritic
from kpgan_jax.training.state import Metrics
from kpgan_jax.training.validation import Validator

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Run:
    config: Config
    generator: Generator
    data: PreparedData
    validate: Validator
    workdir: Workdir
    journal: Journal

    def _finish(self, number: int, scores: Metrics, trees: dict[str, Any]) -> None:
        self.journal.forget_after("iteration", number - 1)
        self.journal.announce("iteration", number, scores_only(scores))
        self.workdir.save_iteration(number, scores, {name: tree for name, tree in trees.items() if tree is not None})

    def pretrain(self, origin: Origin | None) -> None:
        if origin:
            params = origin.params_for(self.data.vocabulary, self.generator)
        else:
            params = initial_generator(self.generator, self.config.seed)
        phase = mle_phase(self.config, self.generator, self.data, self.validate)
        params, scores = run_phase(phase, params, self.workdir, self.journal)
        self._finish(0, scores if CRITERION in scores else scores | self.validate(params), {"generator": params})

    def _critic(self, bert: Path | None) -> Critic:
        shared, kind = (self.config, self.generator, self.data), self.config.discriminator
        if bert is None:
            return {"hierarchical": HierarchicalCritic, "2rf1": F1Critic}[kind](*shared)
        if kind == "phrase":
            return PhraseCritic(*shared, load_bert(bert), self.workdir.remember)
        return ListCritic(*shared, load_bert(bert))

    def alternate(self, bert: Path | None) -> None:
        critic = self._critic(bert)
        config, run = self.config, partial(run_phase, workdir=self.workdir, journal=self.journal)
        done, checkpoint = max(self.workdir.iterations().items(), key=lambda item: item[0])
        g_params = stored_generator(checkpoint, self.generator)
        d_params, scores = critic.initial_params(), self.workdir.iteration(0).details
        if done and d_params is not None:
            d_params = checkpoint.load(discriminator=d_params)["discriminator"]
        for number in range(done + 1, config.gan_iterations + 1):
            d_params, judged = critic.learn(f"d{number - 1}", d_params, g_params, run)
            if number > 1 and judged:
                if (margin := judged["valid_real_score"] - judged["valid_generated_score"]) < config.gan_stop_margin:
                    _logger.info("stopping: real keyphrases outscore generated ones by only %.3f", margin)
                    return
            if config.g_epochs:
                reward = critic.reward(d_params, g_params)
                phase = g_phase(config, self.generator, self.data.rewarded, f"g{number}", reward, self.validate)
                g_params, scores = run(phase, g_params)
            final = critic.final_scores(d_params, g_params, scores)
            final = final | {f"discriminator_{name}": value for name, value in judged.items()}
            self._finish(number, final, {"generator": g_params, "discriminator": d_params})


def _with_features(config: Config, data: PreparedData, workdir: Workdir) -> tuple[Generator, PreparedData]:
    featurise = Featuriser(config, data.vocabulary, workdir.context_bert)
    corpora = {name: getattr(data, name) for name in ("train", "valid", "unlabelled")}
    featured: dict[str, Any] = {name: part and featurise(part, cached=True) for name, part in corpora.items()}
    return build_generator(config, data.vocabulary, featurise.sizes), replace(data, **featured)


def _begin(config: Config, workdir: Workdir, origin: Origin | None) -> tuple[PreparedData, Path | None]:
    """Prepares the data and finds both BERTs, before any training and before the workdir is tied to their names."""
    if workdir.has_weights():
        data = prepare(config, workdir.vocabulary())
    else:
        data = prepare(config, origin.vocabulary if origin else None, grow=origin is not None and config.mle_epochs > 0)
    _logger.info("documents: %s; vocabulary %d", describe_counts(data.counts), len(data.vocabulary.words))
    unfinished = config.gan_iterations > max(workdir.iterations(), default=0)
    bert, context_bert = find_bert(config.bert) if unfinished and config.needs_bert else None, None
    if config.context_layers and not workdir.context_bert.exists():
        context_bert = origin.context_bert if origin else find_bert(config.context_bert)
    workdir.begin(config, data.vocabulary, {"fingerprint": data.fingerprint(), "documents": data.counts})
    if context_bert:
        workdir.keep_bert(context_bert, workdir.context_bert, BERT_FILES)
    if bert and not workdir.discriminator_bert.exists():
        workdir.keep_bert(bert, workdir.discriminator_bert, [name for name in BERT_FILES if name != WEIGHTS_FILE])
    return data, bert


def train(config: Config) -> Workdir:
    if not config.workdir:
        raise KpganError("a workdir is required")
    workdir = Workdir(config.workdir)
    with workdir.held():
        workdir.require_same(config)
        origin = Origin(config) if config.init_from else None
        data, bert = _begin(config, workdir, origin)
        generator, data = _with_features(config, data, workdir)
        _logger.info("devices: %d; products in %s", devices.count(), generator.dtype)
        validate = Validator(config, generator, data, origin.weights if origin else None)
        with closing(Journal(workdir.path)) as journal:
            run = _Run(config, generator, data, validate, workdir, journal)
            if not workdir.iterations():
                run.pretrain(origin)
            if config.gan_iterations > max(workdir.iterations()):
                run.alternate(bert)
    best = workdir.iteration(None)
    _logger.info("best: iteration %d, %s %.4f", best.number, CRITERION, best.details[CRITERION])
    return workdir
