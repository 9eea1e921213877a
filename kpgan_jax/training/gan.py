"""Algorithm 1 of Lancioni et al.: G0 by MLE, then in turn a discriminator and a generator trained against it.

Iteration 0 is G0. Iteration i trains D(i-1) and then G(i), and stores both.
"""

import logging
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.preparation import PreparedData, describe_counts, prepare
from kpgan_jax.data.vocabulary import Vocabulary
from kpgan_jax.errors import KpganError
from kpgan_jax.features import Featuriser
from kpgan_jax.generation import build_generator, initial_generator
from kpgan_jax.models.bert import BERT_FILES, WEIGHTS_FILE, Bert, find_bert, load_bert
from kpgan_jax.models.generator import Generator
from kpgan_jax.storage.workdir import CRITERION, Workdir
from kpgan_jax.training.g_steps import g_phase
from kpgan_jax.training.journal import Journal
from kpgan_jax.training.list_critic import ListCritic
from kpgan_jax.training.mle import mle_phase
from kpgan_jax.training.phase import run_phase
from kpgan_jax.training.phrase_critic import PhraseCritic
from kpgan_jax.training.validation import validation_f1

_CRITICS: dict[str, type[ListCritic | PhraseCritic]] = {"list": ListCritic, "phrase": PhraseCritic}
_logger = logging.getLogger(__name__)


def _finish(number: int, scores: dict[str, float], trees: dict[str, Any], workdir: Workdir, journal: Journal) -> None:
    journal.forget_after("iteration", number - 1)
    journal.announce("iteration", number, scores)
    workdir.save_iteration(number, scores, trees)


def _pretrain(config: Config, generator: Generator, data: PreparedData, workdir: Workdir, journal: Journal) -> None:
    params = initial_generator(generator, config.seed)
    if config.init_from:
        params = Workdir(config.init_from).iteration(None).load(generator=params)["generator"]
    params, scores = run_phase(mle_phase(config, generator, data), params, workdir, journal)
    if CRITERION not in scores:
        scores |= validation_f1(config, generator, data.valid, params)
    _finish(0, scores, {"generator": params}, workdir, journal)


def _alternate(
    config: Config, generator: Generator, bert: Bert, data: PreparedData, workdir: Workdir, journal: Journal
) -> None:
    critic = _CRITICS[config.discriminator](config, bert, generator, data)
    done, checkpoint = max(workdir.iterations().items(), key=lambda item: item[0])
    g_params, d_params = initial_generator(generator, config.seed), critic.initial_params()
    g_params = checkpoint.load(generator=g_params)["generator"]
    if done:
        d_params = checkpoint.load(discriminator=d_params)["discriminator"]
    for number in range(done + 1, config.gan_iterations + 1):
        d_params, judged = run_phase(critic.phase(f"d{number - 1}", g_params), d_params, workdir, journal)
        margin = judged["valid_real_score"] - judged["valid_generated_score"]
        if number > 1 and margin < config.gan_stop_margin:
            _logger.info("stopping: real lists outscore generated ones by only %.3f", margin)
            return
        if isinstance(critic, PhraseCritic):
            scores = critic.joint_scores(d_params, g_params)
        else:
            g_steps = g_phase(config, generator, data, f"g{number}", critic.reward(d_params))
            g_params, scores = run_phase(g_steps, g_params, workdir, journal)
        scores |= {f"discriminator_{name}": value for name, value in judged.items()}
        _finish(number, scores, {"generator": g_params, "discriminator": d_params}, workdir, journal)


def _starting_vocabulary(config: Config) -> Vocabulary | None:
    if not config.init_from:
        return None
    origin = Workdir(config.init_from)
    ours, theirs = asdict(config.architecture()), asdict(origin.record()["config"].architecture())
    if needed := [f"{name}={theirs[name]}" for name in ours if ours[name] != theirs[name] and "dropout" not in name]:
        raise KpganError(f"init_from {config.init_from} has another architecture; set {', '.join(needed)}")
    return origin.vocabulary()


def _with_features(config: Config, data: PreparedData, workdir: Workdir) -> tuple[Generator, PreparedData]:
    featurise = Featuriser(config, data.vocabulary, workdir.context_bert)
    data = replace(data, train=featurise(data.train, cached=True), valid=featurise(data.valid, cached=True))
    return build_generator(config, data.vocabulary, featurise.sizes), data


def train(config: Config) -> Workdir:
    if not config.workdir:
        raise KpganError("a workdir is required")
    workdir = Workdir(config.workdir)
    workdir.require_same(config)
    data = prepare(config, _starting_vocabulary(config))
    _logger.info("documents: %s; vocabulary %d", describe_counts(data.counts), len(data.vocabulary.words))
    # Both BERTs are found before any training, and before the workdir is tied to their names.
    bert = find_bert(config.bert) if config.gan_iterations > max(workdir.iterations(), default=0) else None
    context_bert = None
    if config.context_layers and not workdir.context_bert.exists():
        context_bert = Workdir(config.init_from).context_bert if config.init_from else find_bert(config.context_bert)
    workdir.begin(config, data.vocabulary, {"fingerprint": data.fingerprint(), "documents": data.counts})
    if context_bert:
        workdir.keep_bert(context_bert, workdir.context_bert, BERT_FILES)
    if bert and not workdir.discriminator_bert.exists():
        workdir.keep_bert(bert, workdir.discriminator_bert, [name for name in BERT_FILES if name != WEIGHTS_FILE])
    generator, data = _with_features(config, data, workdir)
    _logger.info("devices: %d; products in %s", devices.count(), generator.dtype)
    with closing(Journal(workdir.path)) as journal:
        if not workdir.iterations():
            _pretrain(config, generator, data, workdir, journal)
        if bert:
            _alternate(config, generator, load_bert(bert), data, workdir, journal)
    best = workdir.best_iteration()
    _logger.info("best: iteration %d, %s %.4f", best, CRITERION, workdir.iteration(best).details[CRITERION])
    return workdir
