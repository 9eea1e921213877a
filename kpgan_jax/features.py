"""What the generator reads beside word ids: counts from its lexicon, and the states of a frozen BERT."""

from dataclasses import replace
from pathlib import Path

from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.lexicon import FEATURES
from kpgan_jax.data.vocabulary import Vocabulary


class Featuriser:
    def __init__(self, config: Config, vocabulary: Vocabulary, bert_folder: Path) -> None:
        self._lexicon, self._least = vocabulary.lexicon, config.min_lexicon_count
        self._bert = None
        if config.context_layers:
            from kpgan_jax.frozen_bert import FrozenBert  # slow to import, and the bundled model has none

            self._bert = FrozenBert(bert_folder, config)
        self.sizes = (FEATURES if self._lexicon else 0, self._bert.size if self._bert else 0)

    def __call__(self, corpus: Corpus, cached: bool = False) -> Corpus:
        return replace(
            corpus,
            lexical=self._lexicon.features(corpus, self._least) if self._lexicon else None,
            contextual=self._bert.features(corpus, cached) if self._bert else None,
        )
