"""Keeps a run's encoded records on disk, so that the next run on the same data need not read it again."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np

from kpgan_jax.config.sections import Columns, DataSettings
from kpgan_jax.data.corpus import TRACES, Corpus, Reader
from kpgan_jax.data.ragged import Ragged
from kpgan_jax.preparation.selection import Records
from kpgan_jax.preparation.sources import RoleSources, digest_of_files
from kpgan_jax.runtime.cache import cache_folder
from kpgan_jax.runtime.files import write_whole
from kpgan_jax.text.tokens import TOKENISERS

_READING_CODE = ("text", "data", "formats", "preparation")


def _key(sources: RoleSources, settings: DataSettings, columns: Columns, reader: Reader) -> str:
    """Covers the bytes of the data and of the code that reads them, so that no entry can go stale."""
    package = Path(__file__).parents[1]
    code = sorted(str(path) for folder in _READING_CODE for path in (package / folder).rglob("*.py"))
    chosen = settings.max_phrase_tokens, settings.source_spelling, settings.remove_duplicates, settings.guess_titles
    contents = [(source.digest, source.endings) for source in sources.values()]
    described = repr((chosen, columns, reader, digest_of_files(code), contents))
    return hashlib.sha256(described.encode()).hexdigest()


def entry_path(sources: RoleSources, settings: DataSettings, columns: Columns, reader: Reader) -> Path | None:
    """Where the records of these sources are kept. None if they cannot be cached."""
    folder = cache_folder("prepared")
    has_pipe = any(source.digest is None for source in sources.values())
    # Only the readers can say which records they skip.
    if folder is None or has_pipe or columns.skip_bad_records:
        return None
    return folder / f"{_key(sources, settings, columns, reader)}.npz"


def save(records: Records, path: Path) -> None:
    """Writes an entry, whole or not at all."""
    corpus = records.corpus
    texts = np.frombuffer(json.dumps([corpus.words, corpus.written]).encode(), np.uint8)
    sources, targets = corpus.sources, corpus.targets
    arrays = sources.values, sources.lengths, corpus.title_lengths, targets.values, targets.lengths
    traces = {name: kept.values for name in TRACES if (kept := getattr(corpus, name)) is not None}
    with write_whole(path, binary=True) as file:
        np.savez(file, texts, *arrays, records.roles, records.is_duplicate, records.written_phrases, **traces)


def _read(path: Path, reader: Reader) -> Records:
    with np.load(path) as stored:
        arrays = dict(stored)
    traces = {name: arrays.pop(name) for name in TRACES if name in arrays}
    texts, sources, source_lengths, titles, targets, target_lengths, *of_each = arrays.values()
    words, written = json.loads(texts.tobytes())
    corpus = Corpus(
        words,
        Ragged(sources, source_lengths),
        titles,
        Ragged(targets, target_lengths),
        written=written,
        tokeniser=TOKENISERS[reader.tokens],
        **{name: Ragged(values, source_lengths) for name, values in traces.items()},
    )
    return Records(corpus, *of_each)


def load(path: Path, reader: Reader) -> Records | None:
    """The records of an entry. None if it is missing or damaged."""
    try:
        return _read(path, reader)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
