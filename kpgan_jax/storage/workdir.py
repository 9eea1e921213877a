"""A run's folder: its record, its vocabulary, a checkpoint per iteration and the unfinished iteration's progress."""

import dataclasses
import json
import os
import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kpgan_jax import __version__, devices
from kpgan_jax.config import LOCATIONS, Config
from kpgan_jax.data.vocabulary import Vocabulary
from kpgan_jax.errors import KpganError
from kpgan_jax.files import fill_whole, write_whole
from kpgan_jax.storage.checkpoints import Checkpoint
from kpgan_jax.storage.details import CRITERION
from kpgan_jax.storage.records import read_record, read_vocabulary, write_record, write_vocabulary

FORMAT = 2
_LEFTOVERS = (".*.draft", ".*.removed", "iterations/*-tmp*", "progress/*/*-tmp*")
_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint", "transformers")


def _numbered(folder: Path) -> dict[int, Checkpoint]:
    paths = [path for path in folder.glob("*") if path.name.isdecimal() and any(path.iterdir())]
    return {int(path.name): Checkpoint(path) for path in sorted(paths, key=lambda path: int(path.name))}


class Workdir:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._record = self.path / "run.json"
        self._vocabulary = self.path / "vocabulary.json"
        self.context_bert = self.path / "context-bert"
        self.discriminator_bert = self.path / "discriminator-bert"

    def record(self) -> dict[str, Any]:
        return read_record(self._record, FORMAT)

    @cached_property
    def config(self) -> Config:
        return self.record()["config"]

    def vocabulary(self) -> Vocabulary:
        return read_vocabulary(self._vocabulary, self.record())

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other processes from training here, and clears what a killed one left half written."""
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            acquired = lock.acquire() if devices.is_leader() else nullcontext()
        except Timeout:
            raise KpganError(f"{self.path}: another process is training in this workdir") from None
        with acquired:
            try:
                self._remove([path for name in _LEFTOVERS for path in self.path.glob(name) if self._record.exists()])
                yield
            finally:
                if is_new and devices.is_leader() and os.listdir(self.path) == [".lock"]:  # refused before it began
                    shutil.rmtree(self.path)

    def has_weights(self) -> bool:
        return bool(self.iterations() or self.latest_progress("mle"))

    def require_same(self, config: Config) -> None:
        """Refuses a folder that holds another run, or anything else."""
        if self._record.exists():
            ours, theirs = dataclasses.asdict(config), dataclasses.asdict(self.config)
            differing = [name for name in ours if name not in LOCATIONS and ours[name] != theirs[name]]
            if differences := "; ".join(f"{name} was {theirs[name]!r}, now {ours[name]!r}" for name in differing):
                raise KpganError(f"{self.path} holds a different run ({differences}). Use a new workdir")
        elif any(
            (self.path / name).exists() for name in ("iterations", "progress", "metrics.jsonl", "vocabulary.json")
        ):
            raise KpganError(f"{self.path} holds files of a run but no {self._record.name}. Use a new workdir")

    def begin(self, config: Config, vocabulary: Vocabulary, data: dict[str, Any]) -> None:
        if self._record.exists() and self.record()["data"]["fingerprint"] != data["fingerprint"]:
            raise KpganError(f"{self.path} holds a run on different train, valid or test data. Use a new workdir")
        devices.wait_for_hosts()
        if devices.is_leader() and not self._record.exists():
            record = {
                "format": FORMAT,
                "config": dataclasses.asdict(config),
                "vocabulary": vocabulary.fingerprint(),
                "data": data,
                "versions": {"kpgan-jax": __version__, "python": platform.python_version()}
                | {name: version(name) for name in _LIBRARIES},
                "operand_type": devices.operand_type(config.precision),
                "hardware": devices.describe(),
            }
            write_record(self._record, record)
        if devices.is_leader() and not self.has_weights():
            write_vocabulary(self._vocabulary, vocabulary)
        devices.wait_for_hosts()

    def keep_bert(self, origin: Path, folder: Path, files: Sequence[str]) -> None:
        """Copies the files of a BERT that prediction needs, so that the model stands alone."""
        devices.wait_for_hosts()
        if devices.is_leader():
            with fill_whole(folder) as draft:
                for path in filter(Path.exists, map(origin.joinpath, files)):
                    shutil.copyfile(path, draft / path.name)
        devices.wait_for_hosts()

    def iterations(self) -> dict[int, Checkpoint]:
        return _numbered(self.path / "iterations")

    def best_iteration(self) -> int:
        """By validation F1; the earliest of equals."""
        if not (iterations := self.iterations()):
            raise KpganError(f"{self.path}: training has not yet finished iteration 0")
        return max(iterations, key=lambda number: iterations[number].details[CRITERION])

    def iteration(self, number: int | None) -> Checkpoint:
        self.record()
        iterations = self.iterations()
        number = self.best_iteration() if number is None else number
        if number not in iterations:
            raise KpganError(f"{self.path}: no iteration {number}; it has {', '.join(map(str, iterations)) or 'none'}")
        return iterations[number]

    def save_iteration(self, number: int, details: dict[str, Any], trees: dict[str, Any]) -> None:
        Checkpoint(self.path / "iterations" / str(number)).save(details, trees)
        self.clear_progress()

    def latest_progress(self, phase: str) -> Checkpoint | None:
        return next(reversed(_numbered(self.path / "progress" / phase).values()), None)

    def save_progress(self, phase: str, step: int, details: dict[str, Any], trees: dict[str, Any]) -> None:
        older = _numbered(self.path / "progress" / phase)
        Checkpoint(self.path / "progress" / phase / str(step)).save(details, trees)
        self._remove([checkpoint.path for checkpoint in older.values()])

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """What `compute` gives, in JSON's types. It is kept until the unfinished iteration ends."""
        path = self.path / "progress" / f"notes{len(self.iterations())}" / f"{name}.json"
        with suppress(FileNotFoundError, ValueError):
            return json.loads(path.read_bytes())
        devices.wait_for_hosts()  # all must have found it missing
        text = json.dumps(compute())
        if devices.is_leader():
            path.parent.mkdir(parents=True, exist_ok=True)
            with write_whole(path) as file:
                file.write(text)
        devices.wait_for_hosts()
        return json.loads(text)

    def clear_progress(self) -> None:
        self._remove([self.path / "progress"])

    def _remove(self, paths: Sequence[Path]) -> None:
        devices.wait_for_hosts()
        if devices.is_leader():
            for path in filter(Path.exists, paths):
                # Renamed first, so that a kill leaves no half checkpoint under a real name.
                doomed = path.rename(self.path / f".{os.urandom(8).hex()}.removed")
                shutil.rmtree(doomed) if doomed.is_dir() else doomed.unlink()
        devices.wait_for_hosts()
