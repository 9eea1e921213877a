"""Where the documents of each role come from: the files that a setting names, or the records that it holds."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kpgan_jax.config.in_memory import IN_MEMORY, Data, InMemory
from kpgan_jax.config.sections import Columns, DataSettings
from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError
from kpgan_jax.formats.readers import as_documents, read_documents
from kpgan_jax.locations.lookup import STANDARD_INPUT, Location, locate, with_labels
from kpgan_jax.preparation.selection import Role

SAMPLE = Path(__file__).parents[1] / "sample"
_LABELLED = (Role.VALID, Role.TRAIN)
_SPLITS = {Role.TEST: "test", Role.VALID: "validation", Role.TRAIN: "train", Role.UNLABELLED: "train"}


class Source(NamedTuple):
    """The documents of one role."""

    documents: Iterable[Document]  # files are read only when these are asked for
    digest: str | None  # of the content; None for a pipe, which can be read only once
    endings: list[str]  # of the files, which bear on how they are read


RoleSources = dict[Role, Source]


def digest_of_files(paths: Sequence[str]) -> str | None:
    """A digest of the files' bytes, or None if one is a pipe."""
    if any(path == STANDARD_INPUT or not Path(path).is_file() for path in paths):
        return None
    digest = hashlib.sha256()
    for path in paths:
        with open(path, "rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _is_here(data: str) -> bool:
    """Whether DATA names a file or folder, a split of a folder, or files by a glob."""
    path = os.path.expanduser(data)
    folder, _, split = path.rpartition(":")
    if os.path.exists(path) or (os.path.isdir(folder) and "," not in split):
        return True
    return any(glob.iglob(path, recursive=True))


def _split_at_commas(names: str) -> Iterator[str]:
    """The DATA in a list of them. A comma that is part of a path separates nothing."""
    pieces = names.split(",")
    while pieces:
        taken = len(pieces)
        while taken > 1 and not _is_here(",".join(pieces[:taken])):
            taken -= 1
        yield ",".join(pieces[:taken])
        pieces = pieces[taken:]


def _from_files(locations: list[Location], role: Role, columns: Columns) -> Source:
    digest = digest_of_files([file.path for location in locations for file in with_labels(location)])
    documents = read_documents(locations, columns, labelled=role in _LABELLED)
    return Source(documents, digest, [location.ending for location in locations])


def _from_memory(data: InMemory, role: Role, columns: Columns) -> Source:
    try:
        documents = list(as_documents(data.records, columns, labelled=role in _LABELLED))
    except KpganError as error:
        raise KpganError(f"{role.name.lower()}: {error}") from error
    digest = hashlib.sha256()
    for item in documents:
        digest.update(ascii((item.title, item.separator, item.body, item.keyphrases, item.pretokenised)).encode())
    return Source(documents, digest.hexdigest(), [])


def _source(data: Data | None, role: Role, columns: Columns) -> Source:
    if isinstance(data, InMemory):
        return _from_memory(data, role, columns)
    if data == IN_MEMORY:
        raise KpganError(f"this run's {role.name.lower()} documents were given in memory; give them again")
    names = _split_at_commas(data) if data else []
    return _from_files([file for name in names for file in locate(name, _SPLITS[role])], role, columns)


def training_data(settings: DataSettings) -> Data:
    """What `train` names, or else the embedded sample."""
    return settings.train or str(SAMPLE / "train.jsonl")


def find_sources(settings: DataSettings, columns: Columns) -> RoleSources:
    """The source of every role, in the order of reading."""
    named = {
        Role.TEST: settings.test,
        Role.VALID: settings.valid,
        Role.TRAIN: training_data(settings),
        Role.UNLABELLED: settings.unlabelled,
    }
    return {role: _source(data, role, columns) for role, data in named.items()}
