"""A trained model, from texts and records to their keyphrases."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kpgan_jax.arguments import checked
from kpgan_jax.config import Config
from kpgan_jax.config.requests import ListRequest
from kpgan_jax.config.sections import Columns
from kpgan_jax.data.corpus import Corpus, Reader, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction
from kpgan_jax.data.windows import in_windows
from kpgan_jax.features.featuriser import Featuriser
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.formats.arrivals import bursts
from kpgan_jax.formats.readers import as_documents
from kpgan_jax.pipeline.one2one import FEW_DOCUMENTS
from kpgan_jax.pipeline.scripts import ScriptCheck
from kpgan_jax.pipeline.selection import rankings
from kpgan_jax.pipeline.spelling import Speller
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.pipeline.whole_papers import merge_windows
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.text.apparatus import without_apparatus
from kpgan_jax.text.tokens import TOKENISERS

_DOCUMENTS_AT_ONCE = 512
_CHARACTERS_AT_ONCE = 1_000_000
_MOST_MERGED = 200


def in_chunks(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """As many at a time as fill batches well and take little memory.

    The last few stay with the chunk before them, since they would need programs of their own.
    """
    full: list[Document] = []
    chunk, size = list[Document](), 0
    for document in documents:
        chunk.append(document)
        size += len(document.body)
        is_full = len(chunk) == _DOCUMENTS_AT_ONCE or size >= _CHARACTERS_AT_ONCE
        if full and (is_full or len(chunk) > FEW_DOCUMENTS):
            yield full
            full = []
        if is_full:
            full, chunk, size = chunk, [], 0
    if full or chunk:
        yield full + chunk


def _even_blocks(windows: Corpus) -> Iterator[Corpus]:
    """One long document can have thousands of windows."""
    blocks = math.ceil(len(windows) / (_DOCUMENTS_AT_ONCE + FEW_DOCUMENTS))
    return windows.blocks(math.ceil(len(windows) / blocks))


@dataclass(frozen=True, repr=False)
class Model:
    """A trained model, which `kpgan_jax.load` and `kpgan_jax.train` return. `config` is what it was trained with."""

    config: Config
    vocabulary: Vocabulary
    featurise: Featuriser
    pipeline: Pipeline
    path: Path  # of the workdir or the export that it was loaded from
    iteration: int

    @property
    def params(self) -> Params:
        """The generator's Flax parameters."""
        return self.pipeline.params

    @checked(Columns)
    def predict(
        self,
        texts_or_records: Any,
        top_k: int | None = None,
        decoding: str | None = None,
        absent: int | None = None,
        min_score: float | None = None,
        **columns: Any,
    ) -> list[Prediction]:
        """One result per input, in order, even for a single input. A string is always text, never a path.

        Takes a string or a record, an iterable of them, a data frame, an Arrow table or a `datasets.Dataset`.
        `absent` gives so many absent phrases beside the present ones, and `min_score` leaves out less likely phrases.
        `id_column`, `title_column` and `abstract_column` name fields that are not recognised.
        """
        request = ListRequest(top_k, decoding, absent, min_score)
        documents = as_documents(texts_or_records, Columns(**columns))
        return [prediction for _, prediction in self._results(documents, request, ScriptCheck(self.vocabulary.words))]

    @checked(Columns)
    def stream(
        self,
        texts_or_records: Any,
        top_k: int | None = None,
        decoding: str | None = None,
        absent: int | None = None,
        min_score: float | None = None,
        **columns: Any,
    ) -> Iterator[tuple[Document, Prediction]]:
        """As `predict`, but lazily, and each result with its document.

        A slow producer is answered as its records come. The results before a bad record are given before its error.
        """
        request = ListRequest(top_k, decoding, absent, min_score)
        documents = as_documents(texts_or_records, Columns(**columns))
        results = partial(self._results, request=request, scripts=ScriptCheck(self.vocabulary.words))
        return (pair for burst in bursts(texts_or_records, documents) for pair in results(burst))

    def _pipeline_for(self, request: ListRequest) -> Pipeline:
        decoding = request.decoding
        if request.wanted and not decoding:
            decoding = self.config.paradigm.top_k_decoding
        return self.pipeline.with_decoding(decoding) if decoding else self.pipeline

    def _as_read(self, document: Document) -> Document:
        if self.config.guess_titles:
            document = document.with_guessed_title()
        return replace(document, body=without_apparatus(document.body))

    def _results(
        self, documents: Iterable[Document], request: ListRequest, scripts: ScriptCheck
    ) -> Iterator[tuple[Document, Prediction]]:
        """The generator works on one block of windows while this thread reads the next and spells the last."""
        pipeline, wanted, tokeniser = self._pipeline_for(request), request.wanted, TOKENISERS[self.config.tokens]
        waiting: deque[tuple[Document, Document, int]] = deque()  # as given, as read, and its number of windows

        def blocks() -> Iterator[Corpus]:
            reader = Reader.of(self.config, has_other_bert=pipeline.rescore is not None)
            for chunk in in_chunks(documents):
                titled = list(map(self._as_read, chunk))
                windows, counts = in_windows(encode_documents(titled, self.vocabulary.words, reader=reader))
                waiting.extend(zip(chunk, titled, counts, strict=True))
                yield from map(self.featurise, _even_blocks(windows))

        generated = devices.overlapped(partial(pipeline.generate, wanted=wanted), blocks(), at_once=1)
        ranked = (ranking for candidates in generated for ranking in rankings(pipeline.rank(candidates, wanted)))
        for ranking in ranked:
            given, document, count = waiting.popleft()
            if count > 1:
                windows = chain([ranking], islice(ranked, count - 1))
                ranking = merge_windows(windows, _MOST_MERGED + wanted, pipeline.gives_chances)
            speller = Speller(document, tokeniser, self.vocabulary.spellings)
            is_readable = scripts.passes(given, speller.tokens)
            yield given, Prediction(document.id, pipeline.spell(speller, ranking, request) if is_readable else [])
