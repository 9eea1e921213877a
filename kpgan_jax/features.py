"""What the generator reads beside word ids: counts from its lexicon, and the states of a frozen BERT."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Array
from tqdm import tqdm

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.lexicon import FEATURES
from kpgan_jax.data.pieces import BertInputs, Passage, WordPieces
from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.data.vocabulary import Vocabulary
from kpgan_jax.files import cache_folder, write_whole
from kpgan_jax.models.bert import BERT_FILES, load_bert
from kpgan_jax.models.bert_kernels import fast_kernels, round_kernels

_WINDOWS_PER_DEVICE = 4
_DOCUMENTS_AT_ONCE = 1024
_CACHE_VERSION = 1  # rises when the same BERT and words give other features


class FrozenBert:
    """A word's features are the mean state of its pieces after `config.context_layers` layers."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._bert = load_bert(folder, config.context_layers)
        self._dtype = devices.operand_type(config.precision)
        self._pieces = WordPieces(self._bert.tokeniser, self._bert.max_tokens)
        self._params = round_kernels(devices.replicate(self._bert.weights()), self._dtype)
        self._states = jax.jit(self._forward)
        self.size: int = self._bert.model.config.hidden_size

    def _forward(self, params: Any, inputs: BertInputs) -> Array:
        with fast_kernels(self._dtype):
            return devices.gathered(self._bert.module.apply({"params": params}, *inputs)[0])

    def _read(self, windows: list[tuple[int, Passage, Ints]]) -> Iterator[tuple[int, np.ndarray]]:
        height = _WINDOWS_PER_DEVICE * devices.count()
        windows = sorted(windows, key=lambda window: window[1].length)
        for first in range(0, len(windows), height):
            batch = windows[first : first + height]
            inputs = devices.shard(self._pieces.pad([passage for _, passage, _ in batch], height))
            for (start, _, sizes), states in zip(batch, np.asarray(self._states(self._params, inputs)), strict=False):
                sums = np.add.reduceat(states[1 : 1 + sizes.sum()], sizes.cumsum() - sizes)
                yield start, sums / sizes[:, None].astype(np.float32)

    def blocks(self, corpus: Corpus) -> Iterator[np.ndarray]:
        """The features of all source tokens, a block of documents at a time. The closing `<eos>` gets zeros."""
        with tqdm(desc="BERT features", total=len(corpus), disable=len(corpus) < 100 or None, leave=False) as bar:
            for first in range(0, len(corpus), _DOCUMENTS_AT_ONCE):
                part = corpus.take(np.arange(first, min(first + _DOCUMENTS_AT_ONCE, len(corpus))))
                windows = [
                    (part.sources.starts[row] + start, passage, sizes)
                    for row in range(len(part))
                    for start, passage, sizes in self._pieces.windows(part.source_tokens(row))
                ]
                block = np.zeros((len(part.sources.values), self.size), np.float16)
                for start, values in self._read(windows):
                    block[start : start + len(values)] = values
                    bar.update()
                yield block

    def _cache_key(self, corpus: Corpus) -> str:
        digest = hashlib.sha256(repr((_CACHE_VERSION, self._bert.model.config.num_hidden_layers, self._dtype)).encode())
        for path in filter(Path.exists, map(self._bert.folder.joinpath, BERT_FILES)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        for row in range(len(corpus)):
            digest.update(json.dumps(corpus.source_tokens(row)).encode())
        return digest.hexdigest()

    def features(self, corpus: Corpus, cached: bool) -> Ragged:
        """Cached features stay on disk, so a corpus need not fit in memory."""
        folder = cache_folder("features") if cached and jax.process_count() == 1 else None
        if folder is None:
            return Ragged(np.concatenate(list(self.blocks(corpus))), corpus.sources.lengths)
        path, shape = folder / self._cache_key(corpus), (len(corpus.sources.values), self.size)
        if not path.exists() or path.stat().st_size != 2 * shape[0] * shape[1]:
            with write_whole(path, binary=True) as file:
                file.writelines(block.data for block in self.blocks(corpus))
        return Ragged(np.memmap(path, np.float16, "r", shape=shape), corpus.sources.lengths)


class Featuriser:
    def __init__(self, config: Config, vocabulary: Vocabulary, bert_folder: Path) -> None:
        self._lexicon = vocabulary.lexicon
        self._bert = FrozenBert(bert_folder, config) if config.context_layers else None
        self.sizes = (FEATURES if self._lexicon else 0, self._bert.size if self._bert else 0)

    def __call__(self, corpus: Corpus, cached: bool = False) -> Corpus:
        return replace(
            corpus,
            lexical=self._lexicon.features(corpus) if self._lexicon else None,
            contextual=self._bert.features(corpus, cached) if self._bert else None,
        )
