"""The user's private cache folder."""

import os
from pathlib import Path

from kpgan_jax.runtime.files import remove_stale_drafts


def cache_folder(name: str) -> Path | None:
    """The folder of that name in the cache.

    None unless it can be made and is the user's alone: it holds their text, and code that JAX runs.
    """
    try:
        root = os.environ.get("KPGAN_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "kpgan-jax")
        folder = Path(root, name).expanduser()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):  # the second is for a user with no home
        return None
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        return None
    remove_stale_drafts(folder)
    return folder
