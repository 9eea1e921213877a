"""A corpus's source tokens as ids of stems, for counting many documents at once."""

import numpy as np

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.text.stems import stem


class Stemmed:
    """Arrays have one entry per token, the closing `<eos>` included, unless said."""

    def __init__(self, corpus: Corpus) -> None:
        sources, known = corpus.sources, dict[str, int]()
        words, word_ids = np.unique(sources.values, return_inverse=True)
        stem_ids = [known.setdefault(stem(word), len(known)) for word in corpus.spell(words.tolist())]
        self.names, self.ids = list(known), np.array(stem_ids, np.int64)[word_ids]
        self.rows = np.repeat(np.arange(len(corpus)), sources.lengths)
        self.positions = np.arange(len(self.ids)) - sources.starts[self.rows]
        self.remaining = sources.lengths[self.rows] - self.positions
        self.in_title = self.positions < corpus.title_lengths[self.rows]
        # A type is a stem in one document. `firsts` has each type's first token.
        _, self.firsts, self.types = np.unique(self.rows * len(known) + self.ids, True, True)
