"""Files that appear whole or not at all: each is written as a hidden draft, which is then renamed."""

import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

_DRAFT_NAME = re.compile(r"\.(.*)\.[0-9a-f]{16}\.draft", re.DOTALL)
_NAME_IN_DRAFT = 50  # characters, so that the longest legal name has a legal draft
_DAY = 24 * 3600


def remove(path: Path) -> None:
    """Deletes a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _locked(draft: Path, alone: bool) -> Iterator[None]:
    """The system drops a lock when its process dies, so a draft that can be locked `alone` has lost its writer."""
    if sys.platform == "win32":
        raise OSError("drafts cannot be locked")
    import fcntl

    descriptor = os.open(draft, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def remove_stale_drafts(folder: Path, name: str | None = None) -> None:
    """Deletes the drafts whose writers have died.

    With a `name`, other files' drafts get a day's grace, since not every cluster shares locks between machines.
    """
    for draft in folder.glob(".*.draft"):
        if not (match := _DRAFT_NAME.fullmatch(draft.name)):
            continue
        with suppress(OSError):
            is_ours = name is None or match[1][:_NAME_IN_DRAFT] == name[:_NAME_IN_DRAFT]
            if is_ours or time.time() - draft.stat().st_mtime > _DAY:
                with _locked(draft, alone=True):
                    remove(draft)


@contextmanager
def _draft_of(path: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    """A new, hidden file or folder beside `path`, which is gone afterwards. Errors name `path`."""
    remove_stale_drafts(path.parent, path.name)
    draft = path.with_name(f".{path.name[:_NAME_IN_DRAFT]}.{os.urandom(8).hex()}.draft")
    try:
        with ExitStack() as stack:
            while not draft.exists():  # another process can take it for stale before it is locked
                create(draft)
                with suppress(OSError):
                    stack.enter_context(_locked(draft, alone=False))
            stack.callback(remove, draft)
            yield draft
    except OSError as error:
        error.filename = str(path) if error.filename in (None, str(draft)) else error.filename
        raise


def _open_to_write(path: Path, binary: bool) -> IO[Any]:
    if binary:
        return path.open("wb")
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


@contextmanager
def write_whole(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A file to write, which then takes the place of `path`."""
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with _open_to_write(path, binary) as file:
            yield file
        return
    path = path.resolve()
    with _draft_of(path, Path.touch) as draft:
        with _open_to_write(draft, binary) as file:
            if path.exists():
                shutil.copymode(path, draft)  # a private file stays private
            yield file
        draft.replace(path)


@contextmanager
def fill_whole(path: Path) -> Iterator[Path]:
    """A folder to fill, which then gets its name."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with _draft_of(path, Path.mkdir) as draft:
        yield draft
        draft.rename(path)


def at_home(path: str | Path) -> Path:
    """Expands `~`. Unlike `Path.expanduser`, it takes a name such as `~draft`, which is no user's, as it stands."""
    return Path(os.path.expanduser(path))
