"""Records that a Python program gives in the place of a file's name."""

import os
from collections.abc import Iterator

from kpgan_jax.errors import UsageError

IN_MEMORY = "<records in memory>"  # stands for them in messages and in a stored configuration


class InMemory:
    """Anything that `Model.predict` takes. An iterator is read now, so that a configuration can be used twice."""

    def __init__(self, records: object) -> None:
        if hasattr(records, "read_all"):  # a reader of Arrow batches, which yields no single records
            records = records.read_all()
        self.records = list(records) if isinstance(records, Iterator) else records

    def __repr__(self) -> str:
        return IN_MEMORY


Data = str | InMemory


def _is_list_of_names(setting: str, value: object) -> bool:
    """Only unlabelled documents can be bare texts, and then none of them is the name of a file."""
    if not isinstance(value, list | tuple) or not value:
        return False
    if not all(isinstance(item, str | os.PathLike) for item in value):
        return False
    return setting != "unlabelled" or any(isinstance(item, os.PathLike) or os.path.exists(item) for item in value)


def as_data(setting: str, value: object) -> Data:
    """A name of DATA as it is, and records as `InMemory`. `test` can also be a list of names."""
    if isinstance(value, str | InMemory):
        return value
    if isinstance(value, bytes | int | float):
        raise UsageError(f"{setting} must be a path or records; got {value!r}")
    if not _is_list_of_names(setting, value):
        return InMemory(value)
    if setting != "test":
        raise UsageError(f"{setting} takes one path, or records with their fields; a folder or a glob names many files")
    assert isinstance(value, list | tuple)
    return ",".join(map(os.fspath, value))
