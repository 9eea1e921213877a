"""Keeps the programs that XLA compiles on disk, so that the next process starts sooner."""

import sys
from pathlib import Path

import jax

from kpgan_jax.runtime.cache import cache_folder


def _forget_damaged_programs(folder: Path) -> None:
    """JAX writes its cache in place and never rewrites an entry, so it would warn of a cut one at every start.

    It has no public hook for this, so its reader is wrapped, as long as it is there.
    """
    module = sys.modules.get("jax._src.compilation_cache")
    if (read := getattr(module, "get_executable_and_time", None)) is None:
        return

    def read_or_forget(key: str, *arguments: object, **options: object) -> object:
        try:
            return read(key, *arguments, **options)
        except Exception:  # the decompressors and XLA each have their own
            (folder / f"{key}-cache").unlink(missing_ok=True)
            return None, None  # not found, so JAX compiles and stores it

    vars(module)["get_executable_and_time"] = read_or_forget


def enable_compilation_cache() -> None:
    """Points JAX at the user's cache folder, unless the host program has chosen a folder of its own."""
    if not jax.config.values["jax_compilation_cache_dir"] and (folder := cache_folder("compiled")):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        _forget_damaged_programs(folder)
