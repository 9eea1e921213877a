"""A run's folder: its record, its vocabulary, a checkpoint per iteration and the unfinished iteration's progress."""

import dataclasses
import json
import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kpgan_jax import __version__, devices
from kpgan_jax.config import Config
from kpgan_jax.data.lexicon import Lexicon
from kpgan_jax.data.vocabulary import Vocabulary
from kpgan_jax.errors import KpganError
from kpgan_jax.files import write_whole
from kpgan_jax.storage.checkpoints import Checkpoint

FORMAT = 1
CRITERION = "valid_present_f1@m"
CUT = "consensus_cut"
_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint", "transformers")
# Where files lie may change; what they hold is compared through the data's fingerprint.
_LOCATIONS = ("workdir", "train", "valid", "test")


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
        if not self._record.is_file():
            raise KpganError(f"{self.path}: not a model, as it has no {self._record.name}")
        try:
            record = dict(json.loads(self._record.read_bytes()))
            if record["format"] > FORMAT:
                raise KpganError(f"{self.path}: format {record['format']} is newer than this release reads; upgrade")
            return record | {"config": Config(**record["config"])}
        except (ValueError, KeyError, TypeError) as error:
            raise KpganError(f"{self._record}: damaged, or from a newer release ({error})") from error

    def vocabulary(self) -> Vocabulary:
        expected = self.record()["vocabulary"]
        try:
            stored = json.loads(self._vocabulary.read_bytes())
            vocabulary = Vocabulary(**stored | {"lexicon": stored["lexicon"] and Lexicon(**stored["lexicon"])})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise KpganError(f"{self._vocabulary}: missing or damaged ({error})") from error
        if vocabulary.fingerprint() != expected:
            raise KpganError(f"{self._vocabulary}: not the vocabulary that this model was trained with")
        return vocabulary

    def require_same(self, config: Config) -> None:
        """Refuses a folder that holds another run, or anything else."""
        if self._record.exists():
            ours, theirs = dataclasses.asdict(config), dataclasses.asdict(self.record()["config"])
            differing = [name for name in ours if name not in _LOCATIONS and ours[name] != theirs[name]]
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
                "versions": {"kpgan-jax": __version__} | {name: version(name) for name in _LIBRARIES},
                "operand_type": devices.operand_type(config.precision),
            }
            self.path.mkdir(parents=True, exist_ok=True)
            with write_whole(self._record) as file:
                print(json.dumps(record, indent=2), file=file)
        if devices.is_leader():
            with write_whole(self._vocabulary) as file:
                json.dump(dataclasses.asdict(vocabulary), file)
        devices.wait_for_hosts()

    def keep_bert(self, origin: Path, folder: Path, files: Sequence[str]) -> None:
        """Copies the files of a BERT that prediction needs, so that the model stands alone."""
        devices.wait_for_hosts()
        if devices.is_leader():
            draft = folder.with_suffix(".draft")
            draft.mkdir(exist_ok=True)
            for path in filter(Path.exists, map(origin.joinpath, files)):
                shutil.copyfile(path, draft / path.name)
            draft.rename(folder)
        devices.wait_for_hosts()

    def iterations(self) -> dict[int, Checkpoint]:
        return _numbered(self.path / "iterations")

    def best_iteration(self) -> int:
        """By validation F1; the earliest of equals."""
        if not (iterations := self.iterations()):
            raise KpganError(f"{self.path}: training has not yet finished iteration 0")
        return max(iterations, key=lambda number: iterations[number].details[CRITERION])

    def iteration(self, number: int | None) -> Checkpoint:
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

    def clear_progress(self) -> None:
        self._remove([self.path / "progress"])

    def _remove(self, paths: Sequence[Path]) -> None:
        devices.wait_for_hosts()
        if devices.is_leader():
            for path in filter(Path.exists, paths):
                shutil.rmtree(path)
        devices.wait_for_hosts()
