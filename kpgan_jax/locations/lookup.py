"""Turns a DATA argument into local files: a path, a glob, `-`, a folder, or a split of a folder or Hub data set."""

import os
from typing import NamedTuple

from kpgan_jax.errors import KpganError
from kpgan_jax.locations.endings import ENDINGS
from kpgan_jax.locations.file_names import SOURCES_ENDING, ending_of, labels_name
from kpgan_jax.locations.folders import folder_files, glob_files
from kpgan_jax.locations.hub_data import fetch_split
from kpgan_jax.runtime.hub import is_hub_id

STANDARD_INPUT = "-"


class Location(NamedTuple):
    """A file to read."""

    name: str  # what the user knows the file as; its ending gives the format
    path: str

    @property
    def ending(self) -> str:
        """The name's ending in lower case, without its dot, and before any `.gz`."""
        return ending_of(self.name)


def locate(data: str, default_split: str) -> list[Location]:
    """The files that DATA names. A path that exists is taken as it is spelled, whatever characters it has."""
    if data == STANDARD_INPUT:
        return [Location("standard input", data)]
    path = _expanded(data)
    if os.path.isdir(path):
        return _local(folder_files(path, "", default_split))
    if os.path.exists(path):
        return [Location(data, path)]
    if matches := glob_files(path):
        return _local(matches)
    name, selector = _cut_selector(data)
    if os.path.isdir(folder := _expanded(name)):
        return _local(folder_files(folder, selector, default_split))
    if is_hub_id(name) and (selector or not _is_file_name(name)):
        files = fetch_split(name, selector, default_split)
        return [Location(f"{name}/{file}", str(cached)) for file, cached in files.items()]
    raise KpganError(f"{data}: no such file")


def _expanded(path: str) -> str:
    """With `~` as the home folder, unless something here is named so."""
    return path if os.path.exists(path) else os.path.expanduser(path)


def _local(files: list[str]) -> list[Location]:
    return [Location(file, os.path.abspath(file) if file == STANDARD_INPUT else file) for file in files]


def _cut_selector(data: str) -> tuple[str, str]:
    """What stands before and after the last colon, unless that is the colon of a drive, as in `C:\\data`."""
    name, colon, selector = data.rpartition(":")
    if not colon or selector.startswith(("\\", "/")):
        return data, ""
    return name, selector


def _is_file_name(name: str) -> bool:
    return ending_of(name) in ENDINGS or name.lower().endswith(".gz")


def labels_beside(location: Location) -> Location | None:
    """The `_trg.txt` of a `_src.txt`, if there is one."""
    return _labels(location) if location.name.endswith(SOURCES_ENDING) else None


def with_labels(location: Location) -> list[Location]:
    """A file, and the one beside it that holds its keyphrases, if there is one."""
    labels = _labels(location)
    return [location, labels] if labels else [location]


def _labels(location: Location) -> Location | None:
    name, path = labels_name(location.name), labels_name(location.path)
    return Location(name, path) if name and path and os.path.exists(path) else None
