"""From the DATA that a configuration names to the corpora that are trained and validated on."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kpgan_jax.config import Config
from kpgan_jax.config.sections import Columns, DataSettings, FeatureSettings
from kpgan_jax.data.corpus import Corpus, Reader, merge_blocks, with_phrase_end
from kpgan_jax.data.ragged import Ints
from kpgan_jax.errors import KpganError
from kpgan_jax.features.vocabulary import Vocabulary, build_vocabulary, renumber
from kpgan_jax.preparation.earlier import Digests, EarlierData
from kpgan_jax.preparation.encoding import encode_sources
from kpgan_jax.preparation.selection import VALID_DUPLICATES, Counts, Selection, describe_counts, select
from kpgan_jax.preparation.sources import find_sources, training_data


@dataclass(frozen=True)
class PreparedData:
    """The corpora of a run, and what its workdir remembers of them."""

    vocabulary: Vocabulary
    train: Corpus
    valid: Corpus
    unlabelled: Corpus | None
    counts: Counts  # what became of the training records
    files: Digests
    split: Ints  # as in `Selection`

    @property
    def rewarded(self) -> Corpus:
        """The documents of the g-steps."""
        return self.unlabelled or self.train

    def fingerprint(self) -> str:
        """A digest of the tokens, whatever files they came from."""
        digest = hashlib.sha256("\n".join(self.train.words).encode())
        for corpus in filter(None, (self.train, self.valid, self.unlabelled)):
            digest.update(corpus.sources.values.data)
            digest.update(corpus.targets.values.data)
        return digest.hexdigest()[:16]


def _as_trained(corpus: Corpus, settings: DataSettings) -> Corpus:
    """With the targets in the form that the generator learns."""
    targets = corpus.targets if settings.separate_absent else merge_blocks(corpus.targets)
    return replace(corpus, targets=with_phrase_end(targets, settings.paradigm.phrase_end))


def _require_documents(chosen: Selection, settings: DataSettings) -> None:
    if not len(chosen.train):
        counts = describe_counts(chosen.counts)
        raise KpganError(f"{training_data(settings)}: no documents are left to train on ({counts})")
    if len(chosen.valid):
        return
    if VALID_DUPLICATES in chosen.counts:
        advice = "Name other data as valid, or leave test out"
        raise KpganError(f"{settings.valid}: every document is in test too. {advice}")
    raise KpganError(f"{settings.valid}: no documents with text and keyphrases to validate on")


def prepare(
    config: Config,
    vocabulary: Vocabulary | None = None,
    grow: bool = False,
    earlier: EarlierData | None = None,
    for_bert_reward: bool = False,
) -> PreparedData:
    """Reads a run's data, chooses its documents and numbers their words.

    The vocabulary comes from the chosen training documents alone. One that is given stays as it is, or grows.
    A run that resumes keeps to its `earlier` choice of documents. Capitals are kept if any BERT will read them.
    """
    settings = DataSettings.of(config)
    columns = Columns.of(config)
    sources = find_sources(settings, columns)
    records = encode_sources(sources, settings, columns, Reader.of(FeatureSettings.of(config), for_bert_reward))
    corpus = _as_trained(records.corpus, settings)
    familiarity = partial(earlier.familiarity, corpus) if earlier else None
    chosen = select(records, settings, config.seed, familiarity)
    _require_documents(chosen, settings)
    corpus = corpus.take(np.concatenate([chosen.train, chosen.valid, chosen.unlabelled]))
    parts = np.split(np.arange(len(corpus)), np.cumsum([len(chosen.train), len(chosen.valid)]))
    if vocabulary is None or grow:
        vocabulary = build_vocabulary(corpus.take(parts[0]), FeatureSettings.of(config), vocabulary)
    corpus = renumber(corpus, vocabulary.words)
    train, valid, unlabelled = map(corpus.take, parts)
    digests = {role.name.lower(): source.digest for role, source in sources.items()}
    return PreparedData(vocabulary, train, valid, unlabelled or None, chosen.counts, digests, chosen.split)
