"""The states of a frozen BERT, as features of each source word."""

import hashlib
import json
from functools import cached_property
from pathlib import Path

import jax
import numpy as np
from filelock import FileLock
from jaxtyping import Array

from kpgan_jax.bert.batching import read_passages
from kpgan_jax.bert.loading import BERT_FILES, load_bert
from kpgan_jax.bert.pieces import BertInputs
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ragged
from kpgan_jax.ops.bert_kernels import fast_kernels, round_kernels
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.runtime.cache import cache_folder

_CACHE_VERSION = 2  # rises when the same BERT and words give other features


class FrozenBert:
    """A word's features are the mean state of its pieces after so many `layers`."""

    def __init__(self, folder: Path, layers: int, dtype: str) -> None:
        self._bert = load_bert(folder, layers)
        self._dtype = dtype
        self._pieces = self._bert.pieces()
        self._params = round_kernels(devices.replicate(self._bert.weights()), self._dtype)
        self._states = jax.jit(self._forward)
        self.size: int = self._bert.model.config.hidden_size

    def _forward(self, params: Params, inputs: BertInputs) -> Array:
        with fast_kernels(self._dtype):
            return devices.gathered(self._bert.module.apply({"params": params}, *inputs)[0])

    def _block(self, corpus: Corpus) -> np.ndarray:
        """The features of all source tokens. The closing `<eos>` gets zeros."""
        windows = [
            (corpus.sources.starts[row] + start, passage, sizes)
            for row in range(len(corpus))
            for start, passage, sizes in self._pieces.windows(self._pieces.source(corpus, row))
        ]
        passages = [passage for _, passage, _ in windows]

        def forward(batch: list[int], height: int) -> Array:
            inputs = self._pieces.pad([passages[index] for index in batch], height)
            return self._states(self._params, devices.shard(inputs))

        block = np.zeros((len(corpus.sources.values), self.size), np.float16)
        for index, states in read_passages(self._pieces, passages, forward):
            start, _, sizes = windows[index]
            firsts = 1 + sizes.cumsum() - sizes
            block[start : start + len(sizes)] = states[firsts]
            for word in np.flatnonzero(sizes > 1).tolist():
                block[start + word] = states[firsts[word] : firsts[word] + sizes[word]].mean(0)
        return block

    @cached_property
    def _identity(self) -> bytes:
        digest = hashlib.sha256(repr((_CACHE_VERSION, self._bert.model.config.num_hidden_layers, self._dtype)).encode())
        for path in filter(Path.exists, map(self._bert.folder.joinpath, BERT_FILES)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.digest()

    def _cache_key(self, corpus: Corpus) -> str:
        digest = hashlib.sha256(self._identity)
        for row in range(len(corpus)):
            digest.update(json.dumps(self._pieces.source(corpus, row)).encode())
        return digest.hexdigest()

    def _store(self, corpus: Corpus, path: Path) -> None:
        """Appends the blocks that the file lacks, so that an interrupted run goes on where it was."""
        with FileLock(path.with_suffix(".lock")), path.open("ab") as file:
            stored, end = file.tell(), 0
            for block in corpus.blocks():
                start, end = end, end + 2 * len(block.sources.values) * self.size
                if end > stored:
                    file.truncate(start)
                    file.write(self._block(block).data)
                    file.flush()

    def features(self, corpus: Corpus, cached: bool) -> Ragged:
        """Cached features stay on disk, so a corpus need not fit in memory."""
        folder = cache_folder("features") if cached and jax.process_count() == 1 else None
        if folder is None:
            return Ragged(np.concatenate(list(map(self._block, corpus.blocks()))), corpus.sources.lengths)
        path, shape = folder / self._cache_key(corpus), (len(corpus.sources.values), self.size)
        self._store(corpus, path)
        return Ragged(np.memmap(path, np.float16, "r", shape=shape), corpus.sources.lengths)
