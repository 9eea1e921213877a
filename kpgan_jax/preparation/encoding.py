"""Reads, tokenises and marks the duplicates of all of a run's documents, and keeps the result in the cache."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kpgan_jax.config.sections import Columns, DataSettings
from kpgan_jax.data.corpus import Corpus, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.data.duplicates import find_duplicates
from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.preparation.selection import Mask, Records, Role
from kpgan_jax.preparation.sources import Source, digest_of_files
from kpgan_jax.runtime.cache import cache_folder
from kpgan_jax.runtime.files import write_whole
from kpgan_jax.runtime.progress_bars import progress_bar
from kpgan_jax.text.tokens import PEOS

Sources = dict[Role, Source]

_READING_CODE = ("text", "data", "formats", "preparation")


def _duplicates(corpus: Corpus, roles: Ints) -> Mask:
    """A validation document counts only if it duplicates a test document, and any later one if it duplicates any."""
    tests, held_out = np.searchsorted(roles, [Role.VALID, Role.TRAIN]).tolist()
    is_duplicate = find_duplicates(corpus, held_out)
    if 0 < tests < held_out:
        is_duplicate[:held_out] = find_duplicates(corpus.take(np.arange(held_out)), tests, originals=tests)
    return is_duplicate


def _encode(sources: Sources, settings: DataSettings, keep_capitals: bool) -> Records:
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
        keep_capitals=keep_capitals,
    )
    is_duplicate = np.zeros(len(corpus), bool)
    if settings.remove_duplicates:
        # A guessed title is left out, since equal openings make no duplicates.
        titled = replace(corpus, title_lengths=np.where(is_titled, corpus.title_lengths, 0))
        is_duplicate = _duplicates(titled, np.array(roles))
    return Records(corpus, np.array(roles, int), is_duplicate, np.array(written, int))


def _cache_key(sources: Sources, settings: DataSettings, columns: Columns, keep_capitals: bool) -> str:
    """Covers the bytes of the data and of the code that reads them, so that no entry can go stale."""
    package = Path(__file__).parents[1]
    code = sorted(str(path) for folder in _READING_CODE for path in (package / folder).rglob("*.py"))
    chosen = settings.max_phrase_tokens, settings.source_spelling, settings.remove_duplicates, settings.guess_titles
    contents = [(source.digest, source.endings) for source in sources.values()]
    return hashlib.sha256(repr((chosen, columns, keep_capitals, digest_of_files(code), contents)).encode()).hexdigest()


def _save(records: Records, path: Path) -> None:
    corpus = records.corpus
    words = np.frombuffer(json.dumps(corpus.words).encode(), np.uint8)
    sources, targets = corpus.sources, corpus.targets
    arrays = sources.values, sources.lengths, corpus.title_lengths, targets.values, targets.lengths
    capitals = [] if corpus.capitals is None else [corpus.capitals.values]
    with write_whole(path, binary=True) as file:
        np.savez(file, words, *arrays, records.roles, records.is_duplicate, records.written_phrases, *capitals)


def _load(path: Path, keep_capitals: bool) -> Records:
    with np.load(path) as stored:
        words, sources, source_lengths, titles, targets, target_lengths, *of_each = stored.values()
    capitals = Ragged(of_each.pop(), source_lengths) if keep_capitals else None
    words = json.loads(words.tobytes())
    corpus = Corpus(words, Ragged(sources, source_lengths), titles, Ragged(targets, target_lengths), capitals=capitals)
    return Records(corpus, *of_each)


def encode_sources(sources: Sources, settings: DataSettings, columns: Columns, keep_capitals: bool) -> Records:
    """The test, validation, training and unlabelled documents in one corpus."""
    folder = cache_folder("prepared")
    has_pipe = any(source.digest is None for source in sources.values())
    # Only the readers can say which records they skip.
    if folder is None or has_pipe or columns.skip_bad_records:
        return _encode(sources, settings, keep_capitals)
    path = folder / f"{_cache_key(sources, settings, columns, keep_capitals)}.npz"
    try:
        return _load(path, keep_capitals)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        records = _encode(sources, settings, keep_capitals)
    _save(records, path)
    return records
