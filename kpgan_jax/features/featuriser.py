"""Adds what the generator reads beside word ids to a corpus: its lexicon's counts, spelling and a BERT's states."""

from pathlib import Path

from kpgan_jax.config.sections import FeatureSettings
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.features.lexicon import FEATURES
from kpgan_jax.features.spelling import SPELLING_IDS, spelling_features
from kpgan_jax.features.vocabulary import Vocabulary


class Featuriser:
    """Computes the features that the settings ask for. The size of a kind that they do not is zero."""

    def __init__(self, settings: FeatureSettings, vocabulary: Vocabulary, bert_folder: Path, dtype: str) -> None:
        self._lexicon, self._least = vocabulary.lexicon, settings.min_lexicon_count
        self._bert = None
        if settings.context_layers:
            from kpgan_jax.features.frozen_bert import FrozenBert  # slow to import, and the bundled model has none

            self._bert = FrozenBert(bert_folder, settings.context_layers, dtype)
        self.spelling_ids = SPELLING_IDS if settings.spelling_features else 0
        self.lexical_size = FEATURES if self._lexicon else 0
        self.contextual_size = self._bert.size if self._bert else 0

    def __call__(self, corpus: Corpus, cached: bool = False) -> Corpus:
        """The corpus with its features. BERT's are kept on disk if `cached`."""
        return corpus.with_features(
            lexical=self._lexicon.features(corpus, self._least) if self._lexicon else None,
            contextual=self._bert.features(corpus, cached) if self._bert else None,
            spelling=spelling_features(corpus) if self.spelling_ids else None,
        )
