"""The data of a run: prepared for a new one, and for one that resumes, checked against what it began with."""

import logging
from dataclasses import replace

from kpgan_jax.config import Config
from kpgan_jax.config.sections import FeatureSettings
from kpgan_jax.errors import KpganError
from kpgan_jax.features.vocabulary import Vocabulary, build_vocabulary
from kpgan_jax.preparation.corpora import PreparedData, prepare
from kpgan_jax.preparation.earlier import EarlierData
from kpgan_jax.preparation.selection import describe_counts
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.extension import gan_has_begun

_logger = logging.getLogger(__name__)


def _different_data(workdir: Workdir) -> KpganError:
    return KpganError(
        f"{workdir.path} holds a run on different train, valid or test data. Use a new workdir, with "
        f"init_from={workdir.path} to start from this model"
    )


def _keeps_vocabulary(config: Config) -> bool:
    """Whether that of `init_from` stays as it is, so that nothing is counted on the run's own documents."""
    return bool(config.init_from) and not config.mle_epochs


def _reconciled(
    data: PreparedData, earlier: EarlierData, config: Config, workdir: Workdir, inherited: Vocabulary | None
) -> PreparedData:
    """Accepts other tokens than the run began with, if they come from the same files."""
    names = ["test", "valid", "train", "unlabelled"] if gan_has_begun(workdir) else ["test", "valid", "train"]
    has_digests = earlier.files is not None
    if not (earlier.has_files(data.files, names) if has_digests else earlier.has_counts(data.counts, names)):
        raise _different_data(workdir)
    if _keeps_vocabulary(config):
        return data
    rebuilt = build_vocabulary(data.train, replace(FeatureSettings.of(config), neighbour_terms=0), inherited)
    if not has_digests and not earlier.has_terms(rebuilt, inherited):
        raise _different_data(workdir)
    if data.vocabulary.lexicon is None or rebuilt.lexicon is None:
        return data
    # The lexicon knows its documents by their tokens, and one that it fails to know would be shown its own labels.
    lexicon = replace(data.vocabulary.lexicon, documents=rebuilt.lexicon.documents)
    return replace(data, vocabulary=replace(data.vocabulary, lexicon=lexicon))


def prepare_run(
    config: Config, workdir: Workdir, inherited: Vocabulary | None, for_bert_reward: bool = False
) -> PreparedData:
    """`inherited` is the vocabulary of `init_from`. Writes nothing to the workdir."""
    if not workdir.has_weights():
        return prepare(config, inherited, grow=not _keeps_vocabulary(config), for_bert_reward=for_bert_reward)
    earlier = workdir.earlier_data()
    shows_its_choice = earlier.split is not None or not _keeps_vocabulary(config)
    data = prepare(
        config, earlier.vocabulary, earlier=earlier if shows_its_choice else None, for_bert_reward=for_bert_reward
    )
    if data.fingerprint() == workdir.record()["data"]["fingerprint"]:
        return data
    data = _reconciled(data, earlier, config, workdir, inherited)
    _logger.warning(
        "the documents or their tokens are not quite those that the run began with (%s), so its earlier scores may "
        "differ a little from what they would be now",
        describe_counts(earlier.counts),
    )
    return data
