"""An exported model: one iteration in a folder of JSON, safetensors and plain arrays."""

import dataclasses
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from kpgan_jax import __version__
from kpgan_jax.config import Config
from kpgan_jax.config.flat import LOCATIONS
from kpgan_jax.errors import KpganError
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.runtime.files import fill_whole
from kpgan_jax.storage.compact_vocabulary import vocabulary_bytes, vocabulary_of_bytes
from kpgan_jax.storage.iterations import IterationRecord
from kpgan_jax.storage.migrations import stored_iteration_record
from kpgan_jax.storage.records import read_record, read_vocabulary, refusing_damage, write_record

FORMAT = 3
RECORD = "model.json"
_VOCABULARY = "vocabulary"
_SCALES = ".scales"
_FEWEST_TO_QUANTISE = 10_000


def _quantised(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Large matrices as 8-bit integers, with a scale for each word or output."""
    stored = dict(tensors)
    for name, tensor in tensors.items():
        if tensor.ndim == 2 and tensor.size >= _FEWEST_TO_QUANTISE:
            scales = np.abs(tensor).max(int(name.endswith("embedding")), keepdims=True).clip(1e-12) / 127
            stored |= {name: np.rint(tensor / scales).astype(np.int8), name + _SCALES: scales}
    return stored


class Export:
    """An exported folder. It serves as its own, only iteration."""

    def __init__(self, path: Path) -> None:
        self.path, self._record = path, read_record(path / RECORD, FORMAT)
        self.config: Config = self._record["config"]
        self.record = stored_iteration_record(self._record["details"])
        self.context_bert, self.discriminator_bert = path / "context-bert", path / "discriminator-bert"

    def vocabulary(self) -> Vocabulary:
        """With its lexicon and neighbours, checked against the record."""
        if not self.has(_VOCABULARY):  # as in formats 1 and 2
            return read_vocabulary(self.path / f"{_VOCABULARY}.json.xz", self._record)
        content = self._checked_bytes(_VOCABULARY, ".npz", "vocabulary")
        with refusing_damage(self.path / f"{_VOCABULARY}.npz"):
            return vocabulary_of_bytes(content)

    def iterations(self) -> dict[int, "Export"]:
        """Itself, by number."""
        return {self.number: self}

    def iteration(self, number: int | None) -> "Export":
        """Itself, if that is the one asked for."""
        if number not in (None, self._record["iteration"]):
            raise KpganError(f"{self.path}: no iteration {number}; it was exported from {self._record['iteration']}")
        return self

    @property
    def number(self) -> int:
        """Of the iteration that was exported."""
        return self._record["iteration"]

    def has(self, name: str) -> bool:
        """Whether a tree of that name was exported."""
        return name in self._record["sha256"]

    def _checked_bytes(self, name: str, ending: str, kind: str) -> bytes:
        path = self.path / (name + ending)
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != self._record["sha256"].get(name):
            raise KpganError(f"{path}: missing, or not the {kind} that {RECORD} describes")
        return content

    def _arrays(self, name: str) -> Params:
        stored = safetensors.numpy.load(self._checked_bytes(name, ".safetensors", "weights"))
        tensors = {key: stored[key] * stored.get(key + _SCALES, 1) for key in stored if not key.endswith(_SCALES)}
        return unflatten_dict(tensors, sep="/")

    def shapes(self, name: str) -> Params:
        """One tree as it was exported, with leaves that have only a shape and a type."""
        return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), self._arrays(name))

    def tree(self, name: str, shapes: Callable[[], Params]) -> Params:
        """The file gives the shapes, so the function is not called."""
        return devices.replicate(self._arrays(name))


def write_export(
    path: Path,
    config: Config,
    iteration: int,
    record: IterationRecord,
    vocabulary: Vocabulary,
    trees: dict[str, Params],
    berts: list[Path],
    quantise: bool,
) -> None:
    """The folder appears only once it is whole. `berts` are folders to copy into it."""
    defaults = Config()
    # Where the author's files lay is of no use to others, and may be private.
    settings = config.as_stored() | {name: getattr(defaults, name) for name in (*LOCATIONS, "init_from")}
    with fill_whole(path) as folder:
        checksums = {}
        for name, tree in trees.items():
            tensors = {key: np.asarray(leaf, order="C") for key, leaf in flatten_dict(tree, sep="/").items()}
            content = safetensors.numpy.save(_quantised(tensors) if quantise else tensors)
            (folder / f"{name}.safetensors").write_bytes(content)
            checksums[name] = hashlib.sha256(content).hexdigest()
        for bert in berts:
            shutil.copytree(bert, folder / bert.name)
        content = vocabulary_bytes(vocabulary)
        (folder / f"{_VOCABULARY}.npz").write_bytes(content)
        checksums[_VOCABULARY] = hashlib.sha256(content).hexdigest()
        description = {
            "format": FORMAT,
            "kpgan-jax": __version__,
            "sha256": checksums,
            "config": settings,
            "iteration": iteration,
            "details": dataclasses.asdict(record),
        }
        write_record(folder / RECORD, description)
