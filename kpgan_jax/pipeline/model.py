"""A trained model, from texts and records to their keyphrases."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kpgan_jax.arguments import checked
from kpgan_jax.config import Config
from kpgan_jax.config.sections import DECODINGS, Columns
from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction
from kpgan_jax.data.windows import in_windows
from kpgan_jax.errors import require_at_least, require_choice
from kpgan_jax.features.featuriser import Featuriser
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.formats.arrivals import bursts
from kpgan_jax.formats.readers import as_documents
from kpgan_jax.pipeline.selection import merge_windows, rankings
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params

_DOCUMENTS_AT_ONCE, _CHARACTERS_AT_ONCE = 512, 1_000_000
_MOST_MERGED = 200


def in_chunks(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """As many at a time as fill batches well and take little memory."""
    chunk, size = list[Document](), 0
    for document in documents:
        chunk.append(document)
        size += len(document.body)
        if len(chunk) == _DOCUMENTS_AT_ONCE or size >= _CHARACTERS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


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
        self, texts_or_records: Any, top_k: int | None = None, decoding: str | None = None, **columns: Any
    ) -> list[Prediction]:
        """One result per input, in order, even for a single input. A string is always text, never a path.

        Takes a string or a record, an iterable of them, a data frame, an Arrow table or a `datasets.Dataset`.
        `id_column`, `title_column` and `abstract_column` name fields that are not recognised.
        """
        pipeline = self._pipeline_for(top_k, decoding)
        documents = as_documents(texts_or_records, Columns(**columns))
        return [prediction for _, prediction in self._results(documents, pipeline, top_k)]

    @checked(Columns)
    def stream(
        self, texts_or_records: Any, top_k: int | None = None, decoding: str | None = None, **columns: Any
    ) -> Iterator[tuple[Document, Prediction]]:
        """As `predict`, but lazily, and each result with its document.

        A slow producer is answered as its records come. The results before a bad record are given before its error.
        """
        pipeline = self._pipeline_for(top_k, decoding)
        documents = as_documents(texts_or_records, Columns(**columns))
        return (pair for burst in bursts(texts_or_records, documents) for pair in self._results(burst, pipeline, top_k))

    def _pipeline_for(self, top_k: int | None, decoding: str | None) -> Pipeline:
        require_at_least("top_k", top_k, 1)
        if top_k and not decoding:
            decoding = self.config.paradigm.top_k_decoding
        if not decoding:
            return self.pipeline
        require_choice("decoding", decoding, DECODINGS)
        return self.pipeline.with_decoding(decoding)

    def _results(
        self, documents: Iterable[Document], pipeline: Pipeline, top_k: int | None
    ) -> Iterator[tuple[Document, Prediction]]:
        def predict_chunk(chunk: list[Document]) -> list[tuple[Document, Prediction]]:
            return list(zip(chunk, self._predict(chunk, pipeline, top_k), strict=True))

        return chain.from_iterable(devices.overlapped(predict_chunk, in_chunks(documents)))

    def _predict(self, documents: Sequence[Document], pipeline: Pipeline, top_k: int | None) -> Iterator[Prediction]:
        if self.config.guess_titles:
            documents = [document.with_guessed_title() for document in documents]
        has_bert = bool(self.config.context_layers or pipeline.rescore)
        windows, counts = in_windows(encode_documents(documents, self.vocabulary.words, keep_capitals=has_bert))
        wanted = top_k or 0
        ranked = (
            found for block in windows.blocks() for found in rankings(pipeline.rank(self.featurise(block), wanted))
        )
        for document, count in zip(documents, counts, strict=True):
            ranking = next(ranked) if count == 1 else merge_windows(islice(ranked, count), _MOST_MERGED + wanted)
            yield Prediction(document.id, pipeline.spell(document, ranking, top_k))
