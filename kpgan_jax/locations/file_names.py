"""What a file's name says: its format, and which file beside it holds its keyphrases."""

import os
from collections.abc import Sequence
from pathlib import PurePath

from kpgan_jax.locations.endings import PLAIN_ENDINGS

SOURCES_ENDING = "_src.txt"
TARGETS_ENDING = "_trg.txt"
_MOST_LISTED = 8


def ending_of(name: str) -> str:
    """A file's ending in lower case, without its dot, and before any `.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix.removeprefix(".")


def labels_name(name: str) -> str | None:
    """The `_trg.txt` that a `_src.txt` may have, or the `.key` that a plain text may have."""
    if name.endswith(SOURCES_ENDING):
        return name.removesuffix(SOURCES_ENDING) + TARGETS_ENDING
    if ending_of(name) in PLAIN_ENDINGS:
        return os.path.splitext(name)[0] + ".key"
    return None


def without_labels(names: Sequence[str]) -> list[str]:
    """Leaves out the files that are read together with another of `names`."""
    labels = set(map(labels_name, names))
    return [name for name in names if name not in labels]


def some_of(names: Sequence[str]) -> str:
    """For a message: the first few names, and how many follow."""
    shown = ", ".join(names[:_MOST_LISTED])
    return shown if len(names) <= _MOST_LISTED else f"{shown} and {len(names) - _MOST_LISTED} more"
