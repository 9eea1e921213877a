"""Orbax checkpoints of named trees, which restore on any number of devices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jax
from orbax.checkpoint import v1 as orbax

from kpgan_jax.errors import KpganError, first_line
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params, PyTree
from kpgan_jax.storage.iterations import IterationRecord
from kpgan_jax.storage.migrations import Stored, stored_iteration_record
from kpgan_jax.storage.orbax_paths import mend_unmerged, plain_path


@dataclass(frozen=True)
class Checkpoint:
    """A folder of named trees, whose own name is the number of a step or an iteration."""

    path: Path

    @property
    def number(self) -> int:
        """Of the step or the iteration."""
        return int(self.path.name)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Orbax and TensorStore raise a dozen types
            raise KpganError(f"{self.path}: the checkpoint cannot be {action} ({first_line(error)})") from error

    @contextmanager
    def _readable(self) -> Iterator[Path]:
        with self._explained("read"), plain_path(self.path) as path:
            for tree in self.path.iterdir():
                mend_unmerged(self.path, tree.name)
            yield path

    def save(self, details: Stored, trees: dict[str, PyTree]) -> None:
        """The folder gets its name only once it is whole."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained("written"), plain_path(self.path) as path:
            orbax.save_checkpointables(path, trees, custom_metadata=dict(details))

    @cached_property
    def details(self) -> Stored:
        """What was saved beside the trees."""
        with self._readable() as path:
            return dict(orbax.checkpointables_metadata(path).custom_metadata)

    def has(self, name: str) -> bool:
        """Whether a tree of that name was saved."""
        return (self.path / name).is_dir()

    def load(self, **examples: PyTree) -> dict[str, PyTree]:
        """The named trees, shaped as the examples are, on all devices."""
        targets = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=devices.everywhere()), examples
        )
        with self._readable() as path:
            return orbax.load_checkpointables(path, targets)

    def shapes(self, name: str) -> Params:
        """One tree as it was saved, with leaves that have only a shape and a type."""
        with self._readable() as path:
            return orbax.checkpointables_metadata(path).metadata[name]

    def tree(self, name: str, shapes: Callable[[], Params]) -> Params:
        """One tree, with the shapes that the function gives."""
        return self.load(**{name: shapes()})[name]


class IterationCheckpoint(Checkpoint):
    """A finished iteration: `generator`, any `discriminator`, and its record."""

    @property
    def record(self) -> IterationRecord:
        """Its validations."""
        return stored_iteration_record(self.details)
