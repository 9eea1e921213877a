"""Refuses a file to write that could not be written, or that is being read, before any work is done for it."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from kpgan_jax.errors import UsageError
from kpgan_jax.locations.lookup import STANDARD_INPUT, Location, with_labels


def require_output(name: str, output: Path, inputs: Iterable[Location]) -> None:
    """`name` is the flag or keyword that gave `output`. An input is known under any of its names and links."""
    if output.is_dir() or not output.parent.is_dir():
        raise UsageError(f"{name}={output}: not a file in a folder that exists")
    if not output.is_file():
        return
    for file in (file for location in inputs for file in with_labels(location)):
        status = os.fstat(sys.stdin.fileno()) if file.path == STANDARD_INPUT else os.stat(file.path)
        if os.path.samestat(output.stat(), status):
            raise UsageError(f"{name}={output} would overwrite the input")
