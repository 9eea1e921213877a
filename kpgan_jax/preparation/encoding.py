"""Reads, tokenises and marks the duplicates of all of a run's documents, unless the cache has the result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kpgan_jax.config.sections import Columns, DataSettings
from kpgan_jax.data.corpus import Corpus, Reader, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.data.duplicates import find_duplicates, in_chans_words
from kpgan_jax.data.ragged import Ints
from kpgan_jax.preparation import cache
from kpgan_jax.preparation.selection import Mask, Records, Role
from kpgan_jax.preparation.sources import RoleSources
from kpgan_jax.runtime.progress_bars import progress_bar
from kpgan_jax.text.tokens import PEOS


def _duplicates(corpus: Corpus, roles: Ints) -> Mask:
    """A validation document counts only if it duplicates a test document, and any later one if it duplicates any."""
    tests, held_out = np.searchsorted(roles, [Role.VALID, Role.TRAIN]).tolist()
    is_duplicate = find_duplicates(corpus, held_out)
    if 0 < tests < held_out:
        is_duplicate[:held_out] = find_duplicates(corpus.take(np.arange(held_out)), tests, originals=tests)
    return is_duplicate


def _encode(sources: RoleSources, settings: DataSettings, reader: Reader) -> Records:
    roles: list[int] = []
    is_titled: list[bool] = []
    written: list[int] = []

    def documents() -> Iterator[Document]:
        for role, source in sources.items():
            for document in source.documents:
                keyphrases = document.keyphrases or ()
                roles.append(role)
                is_titled.append(document.title is not None)
                written.append(len(keyphrases) - keyphrases.count(PEOS))
                document = document.with_guessed_title() if settings.guess_titles else document
                yield replace(document, keyphrases=()) if role in (Role.TEST, Role.UNLABELLED) else document

    progress = progress_bar("reading", documents(), unit=" documents")
    corpus = encode_documents(
        progress,
        max_phrase_tokens=settings.max_phrase_tokens,
        source_spelling=settings.source_spelling,
        reader=reader,
    )
    is_duplicate = np.zeros(len(corpus), bool)
    if settings.remove_duplicates:
        # A guessed title is left out, since equal openings make no duplicates.
        titled = replace(corpus, title_lengths=np.where(is_titled, corpus.title_lengths, 0))
        is_duplicate = _duplicates(in_chans_words(titled), np.array(roles))
    return Records(corpus, np.array(roles, int), is_duplicate, np.array(written, int))


def encode_sources(sources: RoleSources, settings: DataSettings, columns: Columns, reader: Reader) -> Records:
    """The test, validation, training and unlabelled documents in one corpus."""
    path = cache.entry_path(sources, settings, columns, reader)
    if path is None:
        return _encode(sources, settings, reader)
    records = cache.load(path, reader)
    if records is None:
        records = _encode(sources, settings, reader)
        cache.save(records, path)
    return records
