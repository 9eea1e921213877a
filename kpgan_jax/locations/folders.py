"""Finds the files that a local folder or a glob stands for, and says which it passes over."""

import glob
import logging
import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from kpgan_jax.errors import KpganError
from kpgan_jax.locations import splits
from kpgan_jax.locations.endings import ENDINGS
from kpgan_jax.locations.file_names import TARGETS_ENDING, ending_of, some_of, without_labels

# What version control, file managers and office programs leave behind. None of it is anyone's document.
_CLUTTER = re.compile(r"\.git|\.git(attributes|ignore|keep)|\.DS_Store|\._.*|~\$.*|Thumbs\.db|desktop\.ini")
_ABOUT_THE_DATA = re.compile(r"(README|LICEN[CS]E)(\.\w+)?", re.IGNORECASE)
_logger = logging.getLogger(__name__)


def folder_files(folder: str, selector: str, default_split: str) -> list[str]:
    """The files of a split, if one is named or the folder has splits, and otherwise all in a format that is read."""
    files, unread = _walk(folder)
    files_with_text = without_labels(files)
    if selector:
        chosen = splits.select(files, selector, default_split, folder)
        unread = []
    elif splits.has_splits(files):
        chosen = splits.select(files, "", default_split, folder)
        _logger.info("%s: reading its split %r, which is %s", folder, default_split, some_of(chosen))
        unread += _outside_splits(files_with_text, chosen)
    else:
        chosen = [file for file in files_with_text if ending_of(file) in ENDINGS and not file.endswith(TARGETS_ENDING)]
        unread += sorted(set(files_with_text).difference(chosen))
    if not chosen:
        only = f", only {some_of(unread)}" if unread else ""
        raise KpganError(f"{folder}: no file in a format that is read{only}")
    if unread:
        _logger.warning("%s: not read: %s. To read a file, name it or match it with a glob", folder, some_of(unread))
    return [str(Path(folder, file)) for file in chosen]


def _walk(folder: str) -> tuple[list[str], list[str]]:
    """The files below a folder in name order, and what is hidden, a link to a folder, or cannot be opened."""
    files = []
    unread = []
    pending = [""]  # subfolders
    while pending:
        below = pending.pop()
        try:
            entries = list(os.scandir(os.path.join(folder, below)))
        except OSError as error:
            if not below:
                raise KpganError(f"{folder}: cannot be read ({error.strerror})") from error
            unread.append(below)
            continue
        for entry in entries:
            if _CLUTTER.fullmatch(entry.name):
                continue
            name = posixpath.join(below, entry.name)
            if entry.name.startswith("."):
                unread.append(name)
            elif entry.is_dir(follow_symlinks=False):
                pending.append(name)
            elif os.path.isfile(entry):
                files.append(name)
            else:
                unread.append(name)
    return sorted(files, key=lambda name: name.split("/")), sorted(unread)


def _outside_splits(files: Sequence[str], chosen: Sequence[str]) -> list[str]:
    """The files of a data set that belong to no split."""
    others = sorted(set(files).difference(chosen))
    return [file for file in others if not splits.is_of_a_split(file) and not _ABOUT_THE_DATA.fullmatch(file)]


def glob_files(pattern: str) -> list[str]:
    """The files that match, in name order.

    Folders that exist are taken as spelled, and so are brackets if some file has them.
    """
    if not glob.has_magic(pattern):
        return []
    path = Path(pattern)
    root = next(filter(os.path.isdir, path.parents), None)
    if root is None:
        return []
    rest = str(path.relative_to(root))
    for spelling in dict.fromkeys((rest.replace("[", "[[]"), rest)):
        matches = (str(root / match) for match in glob.glob(spelling, root_dir=root, recursive=True))
        if files := sorted(filter(os.path.isfile, matches)):
            return without_labels(files)
    return []
