"""Keeps a run's encoded records on disk, so that the next run on the same data need not read it again."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np

from kpgan_jax.config.sections import Columns, DataSettings
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ragged
from kpgan_jax.preparation.selection import Records
from kpgan_jax.preparation.sources import RoleSources, digest_of_files
from kpgan_jax.runtime.cache import cache_folder
from kpgan_jax.runtime.files import write_whole

_READING_CODE = ("text", "data", "formats", "preparation")


def _key(sources: RoleSources, settings: DataSettings, columns: Columns, keep_capitals: bool) -> str:
    """Covers the bytes of the data and of the code that reads them, so that no entry can go stale."""
    package = Path(__file__).parents[1]
    code = sorted(str(path) for folder in _READING_CODE for path in (package / folder).rglob("*.py"))
    chosen = settings.max_phrase_tokens, settings.source_spelling, settings.remove_duplicates, settings.guess_titles
    contents = [(source.digest, source.endings) for source in sources.values()]
    described = repr((chosen, columns, keep_capitals, digest_of_files(code), contents))
    return hashlib.sha256(described.encode()).hexdigest()


def entry_path(sources: RoleSources, settings: DataSettings, columns: Columns, keep_capitals: bool) -> Path | None:
    """Where the records of these sources are kept. None if they cannot be cached."""
    folder = cache_folder("prepared")
    has_pipe = any(source.digest is None for source in sources.values())
    # Only the readers can say which records they skip.
    if folder is None or has_pipe or columns.skip_bad_records:
        return None
    return folder / f"{_key(sources, settings, columns, keep_capitals)}.npz"


def save(records: Records, path: Path) -> None:
    """Writes an entry, whole or not at all."""
    corpus = records.corpus
    words = np.frombuffer(json.dumps(corpus.words).encode(), np.uint8)
    sources, targets = corpus.sources, corpus.targets
    arrays = sources.values, sources.lengths, corpus.title_lengths, targets.values, targets.lengths
    capitals = [] if corpus.capitals is None else [corpus.capitals.values]
    with write_whole(path, binary=True) as file:
        np.savez(file, words, *arrays, records.roles, records.is_duplicate, records.written_phrases, *capitals)


def _read(path: Path, keep_capitals: bool) -> Records:
    with np.load(path) as stored:
        words, sources, source_lengths, titles, targets, target_lengths, *of_each = stored.values()
    capitals = Ragged(of_each.pop(), source_lengths) if keep_capitals else None
    words = json.loads(words.tobytes())
    corpus = Corpus(words, Ragged(sources, source_lengths), titles, Ragged(targets, target_lengths), capitals=capitals)
    return Records(corpus, *of_each)


def load(path: Path, keep_capitals: bool) -> Records | None:
    """The records of an entry. None if it is missing or damaged."""
    try:
        return _read(path, keep_capitals)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
