"""The files that workdirs and exported models share: a versioned record, and the vocabulary."""

import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from kpgan_jax.errors import KpganError
from kpgan_jax.features.lexicon import Lexicon
from kpgan_jax.features.neighbours import Neighbours
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.runtime.arrays import AnyArray, Json
from kpgan_jax.runtime.files import write_whole
from kpgan_jax.storage.migrations import stored_config

Record = dict[str, Json]  # the content of run.json or model.json

_NEIGHBOURS = "neighbours.npz"
_DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Names the file if reading it fails."""
    try:
        yield
    except _DAMAGE as error:
        raise KpganError(f"{path}: missing or damaged ({error})") from error


def read_record(path: Path, newest_format: int) -> Record:
    """With its `config` as a `Config`."""
    if not path.is_file():
        raise KpganError(f"{path.parent}: not a model, as it has no {path.name}")
    try:
        record = dict(json.loads(path.read_bytes()))
        if record["format"] > newest_format:
            raise KpganError(f"{path.parent}: format {record['format']} is newer than this release reads; upgrade")
        return record | {"config": stored_config(record["config"])}
    except (ValueError, KeyError, TypeError) as error:
        raise KpganError(f"{path}: damaged, or from a newer release ({error})") from error


def write_record(path: Path, record: Record) -> None:
    """As JSON, whole or not at all."""
    with write_whole(path) as file:
        print(json.dumps(record, indent=2), file=file)


def write_vocabulary(path: Path, vocabulary: Vocabulary) -> None:
    """As JSON. Any neighbours go into a file beside it."""
    lexicon = vocabulary.lexicon
    counts = lexicon and {"documents": lexicon.documents, "stems": lexicon.stems, "phrases": lexicon.phrases}
    content = {"words": vocabulary.words, "outputs": vocabulary.outputs, "lexicon": counts}
    text = json.dumps(content | {"spellings": vocabulary.spellings}).encode()
    if vocabulary.neighbours:
        arrays: dict[str, AnyArray] = vocabulary.neighbours.arrays()
        with write_whole(path.with_name(_NEIGHBOURS), binary=True) as file:
            np.savez_compressed(file, **arrays)
    with write_whole(path, binary=True) as file:
        file.write(text)


def read_vocabulary(path: Path, record: Record) -> Vocabulary:
    """Refuses one that the record does not describe. That of an earlier export ends in .xz."""
    neighbours = None
    if record["config"].neighbour_terms:
        with refusing_damage(beside := path.with_name(_NEIGHBOURS)), np.load(beside, allow_pickle=False) as arrays:
            neighbours = Neighbours.of_arrays(arrays)
    with refusing_damage(path):
        content = path.read_bytes()
        stored = json.loads(lzma.decompress(content) if path.suffix == ".xz" else content)
        lexicon = stored["lexicon"] and Lexicon(**stored["lexicon"])
        vocabulary = Vocabulary(stored["words"], stored["outputs"], lexicon, neighbours, stored.get("spellings", {}))
    if vocabulary.fingerprint() != record["vocabulary"]:
        raise KpganError(f"{path}: not the vocabulary that this model was trained with")
    return vocabulary
