"""Files that appear whole or not at all, and the user's private cache folder."""

import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

_AS_TEXT = {"mode": "w", "encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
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


def _remove_stale_drafts(folder: Path, name: str | None = None) -> None:
    """With a `name`, other files' drafts get a day's grace, since not every cluster shares locks between machines."""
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
    _remove_stale_drafts(path.parent, path.name)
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


@contextmanager
def write_whole(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A file to write, which then takes the place of `path`."""
    options: dict[str, Any] = {"mode": "wb"} if binary else _AS_TEXT
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open(**options) as file:
            yield file
        return
    path = path.resolve()
    with _draft_of(path, Path.touch) as draft:
        with draft.open(**options) as file:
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


def cache_folder(name: str) -> Path | None:
    """None unless it can be made and is the user's alone: it holds their text, and code that JAX runs."""
    try:
        root = os.environ.get("KPGAN_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "kpgan-jax")
        folder = Path(root, name).expanduser()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):  # the second is for a user with no home
        return None
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        return None
    _remove_stale_drafts(folder)
    return folder
