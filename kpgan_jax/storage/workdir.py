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

import numpy as np
from filelock import FileLock, Timeout

from kpgan_jax import __version__
from kpgan_jax.bert.options import mark_if_cased
from kpgan_jax.config import Config
from kpgan_jax.errors import KpganError
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.preparation.corpora import PreparedData
from kpgan_jax.preparation.earlier import EarlierData
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Json, Params, PyTree
from kpgan_jax.runtime.files import at_home, fill_whole, remove, write_whole
from kpgan_jax.storage.checkpoints import Checkpoint, IterationCheckpoint
from kpgan_jax.storage.iterations import CRITERION, IterationRecord
from kpgan_jax.storage.migrations import Stored
from kpgan_jax.storage.records import Record, read_record, read_vocabulary, write_record, write_vocabulary

FORMAT = 5
_LEFTOVERS = (".*.draft", ".*.removed", "iterations/*-tmp*", "progress/*/*-tmp*")
_REPLACEMENT = ".new"  # after the name of a checkpoint that is whole, but has yet to take the place of the old one
_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint", "transformers")

Stop = dict[str, Json]  # its `reason`, and the figures behind it


def _numbered(folder: Path) -> dict[int, Checkpoint]:
    paths = [path for path in folder.glob("*") if path.name.isdecimal() and any(path.iterdir())]
    return {int(path.name): Checkpoint(path) for path in sorted(paths, key=lambda path: int(path.name))}


class Workdir:
    """A run's folder. Every host calls the methods that write, and only the first one writes."""

    def __init__(self, path: str | Path) -> None:
        self.path = at_home(path)
        self.data_fingerprint: str | None = None  # of the data as it is prepared now, once `begin` has been called
        self._split = self.path / "split.npy"
        self._last_phase = self.path / "last-phase"
        self._record = self.path / "run.json"
        self._vocabulary = self.path / "vocabulary.json"
        self.context_bert = self.path / "context-bert"
        self.discriminator_bert = self.path / "discriminator-bert"

    def record(self) -> Record:
        """The content of run.json."""
        return read_record(self._record, FORMAT)

    @cached_property
    def config(self) -> Config:
        """The settings of the run, as they stand after any changes."""
        return self.record()["config"]

    def vocabulary(self) -> Vocabulary:
        """With its lexicon and neighbours, checked against the record."""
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
                self._finish_replacing()
                yield
            finally:
                if is_new and devices.is_leader() and os.listdir(self.path) == [".lock"]:  # refused before it began
                    shutil.rmtree(self.path)

    def has_weights(self) -> bool:
        """Whether any checkpoint has been saved. Until then, the run is free to become another."""
        return bool(self.iterations() or self.latest_progress("mle"))

    def holds_run(self) -> bool:
        """Refuses a folder that holds files of a run but not its record."""
        names = "iterations", "progress", "metrics.jsonl", "vocabulary.json"
        if not self._record.exists() and any((self.path / name).exists() for name in names):
            raise KpganError(f"{self.path} holds files of a run but no {self._record.name}. Use a new workdir")
        return self._record.exists()

    def earlier_data(self) -> EarlierData:
        """What is known of the data that the run began with."""
        record, split = self.record(), None
        with suppress(OSError, ValueError, EOFError):
            split = np.load(self._split)
        return EarlierData(self.vocabulary(), record["data"]["documents"], record.get("files"), split)

    def begin(self, config: Config, data: PreparedData) -> None:
        """Records a new run, or brings one that resumes up to this format. Only saved weights tie it to its data."""
        self.data_fingerprint = data.fingerprint()
        described = {"fingerprint": self.data_fingerprint, "documents": data.counts}
        resumes = self.has_weights()
        devices.wait_for_hosts()
        if not resumes:
            record = {
                "format": FORMAT,
                "config": config.as_stored(),
                "vocabulary": data.vocabulary.fingerprint(),
                "data": described,
                "files": data.files,
                "versions": {"kpgan-jax": __version__, "python": platform.python_version()}
                | {name: version(name) for name in _LIBRARIES},
                "operand_type": devices.operand_type(config.precision),
                "hardware": devices.describe(),
            }
            if devices.is_leader():
                write_record(self._record, record)
                write_vocabulary(self._vocabulary, data.vocabulary)
        if devices.is_leader() and not (resumes and self._split.exists()):
            with write_whole(self._split, binary=True) as file:
                np.save(file, data.split)
        self._amend(format=FORMAT, files=data.files)
        entries = [self.record(), *self.record().get("changes", [])]
        if described not in [entry.get("data") for entry in entries]:
            self.record_change({"data": described})

    def _amend(self, **entries: object) -> None:
        """Sets entries of the record."""
        devices.wait_for_hosts()
        if devices.is_leader():
            stored = json.loads(self._record.read_bytes())
            if stored | entries != stored:
                write_record(self._record, stored | entries)
        devices.wait_for_hosts()
        vars(self).pop("config", None)

    def record_change(self, change: dict[str, object], config: Config | None = None) -> None:
        """Notes how the run now departs from its beginning, and with `config` gives it those settings."""
        record = self.record()
        entry = {"kpgan-jax": __version__, "after_iteration": max(self.iterations(), default=None)} | change
        self._amend(changes=[*record.get("changes", ()), entry], config=(config or record["config"]).as_stored())

    def stops(self) -> dict[str, Stop]:
        """What ended early, by the name of the phase."""
        return dict(self.record().get("stops", {}))

    def record_stop(self, name: str, stop: Stop | None) -> None:
        """With None, takes an earlier stop back."""
        stops = self.stops() | {name: stop}
        self._amend(stops={name: stop for name, stop in stops.items() if stop})

    def keep_bert(self, origin: Path, folder: Path, files: Sequence[str], is_inherited: bool = False) -> None:
        """Copies the files of a BERT that prediction needs, so that the model stands alone.

        One that is inherited from another model is read as it was there.
        """
        self._remove([folder])
        if devices.is_leader():
            with fill_whole(folder) as draft:
                for path in filter(Path.exists, map(origin.joinpath, files)):
                    shutil.copyfile(path, draft / path.name)
                if not is_inherited:
                    mark_if_cased(draft)
        devices.wait_for_hosts()

    def iterations(self) -> dict[int, IterationCheckpoint]:
        """Those that are stored, by number."""
        return {
            number: IterationCheckpoint(saved.path) for number, saved in _numbered(self.path / "iterations").items()
        }

    def best_iteration(self) -> int:
        """By validation F1; the earliest of equals."""
        if not (iterations := self.iterations()):
            raise KpganError(f"{self.path}: training has not yet finished iteration 0")
        return max(iterations, key=lambda number: iterations[number].record.served.metrics[CRITERION])

    def iteration(self, number: int | None) -> IterationCheckpoint:
        """The one of that number, or else the best."""
        self.record()
        iterations = self.iterations()
        number = self.best_iteration() if number is None else number
        if number not in iterations:
            raise KpganError(f"{self.path}: no iteration {number}; it has {', '.join(map(str, iterations)) or 'none'}")
        return iterations[number]

    def _save(self, path: Path, details: Stored, trees: dict[str, PyTree]) -> None:
        """A checkpoint that is there stays until the new one is whole."""
        if path.exists():
            Checkpoint(path.with_suffix(_REPLACEMENT)).save(details, trees)
            self._finish_replacing()
        else:
            Checkpoint(path).save(details, trees)

    def _finish_replacing(self) -> None:
        devices.wait_for_hosts()
        if devices.is_leader():
            for folder in ("iterations", "progress/*"):
                for new in list(self.path.glob(f"{folder}/*{_REPLACEMENT}")):
                    self._move(new, new.with_suffix(""))
        devices.wait_for_hosts()

    def save_iteration(self, number: int, record: IterationRecord, trees: dict[str, Params], phase: str) -> None:
        """Of the progress, only the end of the generator's `phase` stays, so that it can be given more steps."""
        self._save(self.path / "iterations" / str(number), dataclasses.asdict(record), trees)
        devices.wait_for_hosts()
        if devices.is_leader() and (self.path / "progress").exists():
            self._move(self.path / "progress", self._last_phase)
        self._remove([path for path in self._last_phase.glob("*") if path.name != phase])

    def restore_last_phase(self, phase: str) -> bool:
        """Makes the end of that phase the unfinished progress again, if it was kept."""
        is_kept = bool(_numbered(self._last_phase / phase))
        devices.wait_for_hosts()
        if is_kept and devices.is_leader():
            (self.path / "progress").mkdir(exist_ok=True)
            self._move(self._last_phase / phase, self.path / "progress" / phase)
        devices.wait_for_hosts()
        return is_kept

    def latest_progress(self, phase: str) -> Checkpoint | None:
        """The newest checkpoint of a phase of the unfinished iteration."""
        return next(reversed(_numbered(self.path / "progress" / phase).values()), None)

    def save_progress(self, phase: str, step: int, details: Stored, trees: dict[str, PyTree]) -> None:
        """The phase's older checkpoints go once this one is whole."""
        older = _numbered(self.path / "progress" / phase)
        self._save(self.path / "progress" / phase / str(step), details, trees)
        self._remove([checkpoint.path for number, checkpoint in older.items() if number != step])

    def _notes(self) -> Path:
        """They go by row, so they hold only for the documents that they were taken on."""
        name = f"notes{len(self.iterations())}"
        if self.data_fingerprint and self.data_fingerprint != self.record()["data"]["fingerprint"]:
            name += f"-{self.data_fingerprint}"
        return self.path / "progress" / name

    def remember(self, name: str, compute: Callable[[], Json]) -> Json:
        """What `compute` gives, in JSON's types. It is kept until the unfinished iteration ends."""
        path = self._notes() / f"{name}.json"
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
        """Removes all that was saved of the unfinished iteration."""
        self._remove([self.path / "progress"])

    def _set_aside(self, path: Path) -> Path:
        """Renames what is to be deleted, so that a kill leaves no half checkpoint under a real name."""
        doomed = self.path / f".{os.urandom(8).hex()}.removed"
        with suppress(FileNotFoundError):
            path.rename(doomed)
        return doomed

    def _move(self, source: Path, target: Path) -> None:
        doomed = self._set_aside(target)
        source.rename(target)
        remove(doomed)

    def _remove(self, paths: Sequence[Path]) -> None:
        devices.wait_for_hosts()
        if devices.is_leader():
            for path in paths:
                remove(self._set_aside(path))
        devices.wait_for_hosts()
