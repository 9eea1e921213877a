"""An exported model: one iteration in a folder of JSON, safetensors and plain arrays."""

import dataclasses
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from kpgan_jax import __version__, devices
from kpgan_jax.config import LOCATIONS, Config
from kpgan_jax.data.vocabulary import Vocabulary
from kpgan_jax.errors import KpganError
from kpgan_jax.files import fill_whole
from kpgan_jax.storage.records import read_record, read_vocabulary, write_record, write_vocabulary

FORMAT = 1
RECORD = "model.json"
_VOCABULARY = "vocabulary.json.xz"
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
    """It serves as its own, only iteration."""

    def __init__(self, path: Path) -> None:
        self.path, self._record = path, read_record(path / RECORD, FORMAT)
        self.config: Config = self._record["config"]
        self.details: dict[str, Any] = self._record["details"]
        self.context_bert, self.discriminator_bert = path / "context-bert", path / "discriminator-bert"

    def vocabulary(self) -> Vocabulary:
        return read_vocabulary(self.path / _VOCABULARY, self._record)

    def iteration(self, number: int | None) -> "Export":
        if number not in (None, self._record["iteration"]):
            raise KpganError(f"{self.path}: no iteration {number}; it was exported from {self._record['iteration']}")
        return self

    @property
    def number(self) -> int:
        return self._record["iteration"]

    def tree(self, name: str, example: Callable[[], Any]) -> Any:
        path = self.path / f"{name}.safetensors"
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != self._record["sha256"].get(name):
            raise KpganError(f"{path}: missing, or not the weights that {RECORD} describes")
        stored = safetensors.numpy.load(content)
        tensors = {key: stored[key] * stored.get(key + _SCALES, 1) for key in stored if not key.endswith(_SCALES)}
        return devices.replicate(unflatten_dict(tensors, sep="/"))


def write_export(
    path: Path,
    record: dict[str, Any],
    vocabulary: Vocabulary,
    trees: dict[str, Any],
    berts: list[Path],
    quantise: bool,
) -> None:
    """`record` has the configuration, the iteration's number and its details."""
    # Where the author's files lay is of no use to others, and may be private.
    config = dataclasses.asdict(record["config"]) | {name: getattr(Config, name) for name in (*LOCATIONS, "init_from")}
    with fill_whole(path) as folder:
        checksums = {}
        for name, tree in trees.items():
            tensors = {key: np.ascontiguousarray(leaf) for key, leaf in flatten_dict(tree, sep="/").items()}
            content = safetensors.numpy.save(_quantised(tensors) if quantise else tensors)
            (folder / f"{name}.safetensors").write_bytes(content)
            checksums[name] = hashlib.sha256(content).hexdigest()
        for bert in berts:
            shutil.copytree(bert, folder / bert.name)
        write_vocabulary(folder / _VOCABULARY, vocabulary)
        header = {
            "format": FORMAT,
            "kpgan-jax": __version__,
            "vocabulary": vocabulary.fingerprint(),
            "sha256": checksums,
        }
        write_record(folder / RECORD, header | record | {"config": config})
