"""Files that appear whole or not at all, and the user's private cache folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

_AS_TEXT = {"mode": "w", "encoding": "utf-8", "errors": "backslashreplace", "newline": ""}


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(8).hex()}.draft")


@contextmanager
def write_whole(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    options: dict[str, Any] = {"mode": "wb"} if binary else _AS_TEXT
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open(**options) as file:
            yield file
        return
    draft = _draft_of(path := path.resolve())
    try:
        with draft.open(**options) as file:
            if path.exists():
                shutil.copymode(path, draft)  # a private file stays private
            yield file
        draft.replace(path)
    except OSError as error:
        error.filename = str(path) if error.filename in (None, str(draft)) else error.filename
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def fill_whole(path: Path) -> Iterator[Path]:
    """A folder to fill, which then gets its name."""
    draft = _draft_of(path := path.resolve())
    draft.mkdir(parents=True)
    try:
        yield draft
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def cache_folder(name: str) -> Path | None:
    """None unless it can be made and is the user's alone: it holds their text, and code that JAX runs."""
    try:
        root = os.environ.get("KPGAN_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "kpgan-jax")
        folder = Path(root, name).expanduser()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    return None if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o077) else folder
