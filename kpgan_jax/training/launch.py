"""What comes before and after Algorithm 1: the lock, the checks, the data and BERTs, and the closing report."""

import logging
from contextlib import closing
from dataclasses import replace

from kpgan_jax.bert.loading import BERT_FILES, WEIGHTS_FILE, find_bert
from kpgan_jax.config import Config
from kpgan_jax.errors import UsageError
from kpgan_jax.features.featuriser import Featuriser
from kpgan_jax.models.parts import registered_parts
from kpgan_jax.pipeline.building import build_generator
from kpgan_jax.preparation.corpora import PreparedData
from kpgan_jax.preparation.selection import describe_counts
from kpgan_jax.rewards.choice import choose_reward
from kpgan_jax.rewards.reward import BertFolders, Reward
from kpgan_jax.runtime import devices
from kpgan_jax.storage.iterations import CRITERION
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.extension import (
    GAN,
    extend,
    gan_has_begun,
    generator_phase,
    has_iterations_left,
    plan_extension,
)
from kpgan_jax.training.fine_tuning import Origin, has_lost_its_origin
from kpgan_jax.training.gan import train_gan
from kpgan_jax.training.journal import Journal
from kpgan_jax.training.run import Run
from kpgan_jax.training.run_data import prepare_run
from kpgan_jax.training.setting_checks import check_settings, require_supported

_logger = logging.getLogger(__name__)


def _begin(
    config: Config, reward: Reward, workdir: Workdir, origin: Origin | None, reopens: bool
) -> tuple[PreparedData, BertFolders | None]:
    """Prepares the data and finds both BERTs, before any training and before the workdir is tied to their names."""
    has_bert_reward = reward.needs_bert and config.gan_iterations > 0
    data = prepare_run(config, workdir, origin.vocabulary if origin else None, has_bert_reward)
    _logger.info("documents: %s; vocabulary %d", describe_counts(data.counts), len(data.vocabulary.words))
    bert = context_bert = None
    if has_bert_reward and (reopens or has_iterations_left(config, workdir)):
        bert = BertFolders(find_bert(config.bert), workdir.discriminator_bert)
    if config.context_layers and not (workdir.has_weights() and workdir.context_bert.exists()):
        context_bert = origin.context_bert if origin else find_bert(config.context_bert)
    workdir.begin(config, data)
    if context_bert:
        workdir.keep_bert(context_bert, workdir.context_bert, BERT_FILES, is_inherited=origin is not None)
    if bert and not (gan_has_begun(workdir) and bert.kept.exists()):
        workdir.keep_bert(bert.pretrained, bert.kept, [name for name in BERT_FILES if name != WEIGHTS_FILE])
    return data, bert


def _with_features(data: PreparedData, featurise: Featuriser) -> PreparedData:
    return replace(
        data,
        train=featurise(data.train, cached=True),
        valid=featurise(data.valid, cached=True),
        unlabelled=featurise(data.unlabelled, cached=True) if data.unlabelled else None,
    )


def _report(workdir: Workdir) -> None:
    """Says what ended early and how to go on, and which iteration the workdir serves."""
    best, last = workdir.iteration(None), max(workdir.iterations())
    patience = "g_patience" if last else "mle_patience"
    cures = {GAN: "lower gan_stop_margin", generator_phase(last): f"raise {patience}"}
    for name, stop in workdir.stops().items():
        if name in cures:
            _logger.warning("%s stopped early, %s; to go on, %s", name, stop["reason"], cures[name])
        else:
            _logger.info("%s stopped early, %s", name, stop["reason"])
    if last and not best.number:
        _logger.warning("no GAN iteration beat iteration 0 on validation, so the model keeps the weights that it had")
    _logger.info("best: iteration %d, %s %.4f", best.number, CRITERION, best.record.served.metrics[CRITERION])


def train(config: Config, own_reward: Reward | type[Reward] | None = None) -> Workdir:
    """Trains in `config.workdir`, or resumes or extends the run that is there."""
    if not config.workdir:
        raise UsageError("a workdir is required")
    devices.require_unforked()
    config, reward = choose_reward(config, own_reward)
    require_supported(config, reward)
    registered_parts(config.encoder_parts)  # a missing one is refused before the data is read
    workdir = Workdir(config.workdir)
    with workdir.held():
        extension = plan_extension(config, workdir)
        resumed = workdir.config if workdir.has_weights() else None
        origin = Origin(config) if config.init_from and not (resumed and has_lost_its_origin(resumed)) else None
        check_settings(config, reward, resumed, origin.config if origin else None)
        data, bert = _begin(config, reward, workdir, origin, extension.reopens)
        generator, featurise = build_generator(config, data.vocabulary, workdir.context_bert)
        data = _with_features(data, featurise)
        _logger.info("devices: %d; products in %s", devices.count(), generator.dtype)
        extend(extension, config, workdir, generator)
        with closing(Journal(workdir.path)) as journal:
            train_gan(Run(config, generator, reward, data, workdir, journal, origin, bert))
        _report(workdir)
    return workdir
