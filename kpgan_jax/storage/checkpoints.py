"""Orbax checkpoints of named trees, which restore on any number of devices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
from orbax.checkpoint import v1 as orbax

from kpgan_jax import devices
from kpgan_jax.errors import KpganError, first_line


@dataclass(frozen=True)
class Checkpoint:
    path: Path

    @property
    def number(self) -> int:
        return int(self.path.name)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Orbax and TensorStore raise a dozen types
            raise KpganError(f"{self.path}: the checkpoint cannot be {action} ({first_line(error)})") from error

    def save(self, details: dict[str, Any], trees: dict[str, Any]) -> None:
        """The folder gets its name only once it is whole."""
        with self._explained("written"):
            orbax.save_checkpointables(self.path.resolve(), trees, custom_metadata=details)

    @cached_property
    def details(self) -> dict[str, Any]:
        with self._explained("read"):
            return dict(orbax.checkpointables_metadata(self.path.resolve()).custom_metadata)

    def load(self, **examples: Any) -> dict[str, Any]:
        """The named trees, shaped as the examples are, on all devices."""
        targets = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=devices.everywhere()), examples
        )
        with self._explained("read"):
            return orbax.load_checkpointables(self.path.resolve(), targets)

    def tree(self, name: str, example: Callable[[], Any]) -> Any:
        return self.load(**{name: example()})[name]
