"""A run's metrics, as JSON Lines and for TensorBoard. Only the first host writes."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path

from tensorboardX import SummaryWriter

from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Metrics
from kpgan_jax.runtime.files import write_whole

_FILE = "metrics.jsonl"
_logger = logging.getLogger(__name__)


def read_journal(folder: Path) -> list[Metrics]:
    """The lines of a workdir's `metrics.jsonl`."""
    lines = (folder / _FILE).read_text("utf-8").splitlines(keepends=True) if (folder / _FILE).exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]  # a killed run can leave half a line


class Journal:
    """Writes a workdir's metrics."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / _FILE
        board = folder.absolute() / "tensorboard"  # a relative path that starts with `s3:` would be taken for a bucket
        self._board = SummaryWriter(str(board), write_to_disk=devices.is_leader())

    def write(self, phase: str, step: int, values: Mapping[str, float]) -> None:
        """Adds one line."""
        if devices.is_leader():
            with self._path.open("a", encoding="utf-8") as file:
                print(json.dumps({"phase": phase, "step": step, **values}), file=file)
            for name, value in values.items():
                self._board.add_scalar(f"{phase}/{name.replace('@', '_at_')}", value, step)

    def announce(self, phase: str, step: int, values: Mapping[str, float], position: str | None = None) -> None:
        """Writes a line, and logs it after `position`, which are words for the phase and the step."""
        self.write(phase, step, values)
        listed = ", ".join(f"{name} {value:.4f}" for name, value in values.items())
        _logger.info("%s: %s", position or f"{phase} {step}", listed)

    def forget_after(self, phase: str, step: int) -> None:
        """Drops the lines of steps that are about to be taken again."""
        if devices.is_leader():
            kept = [
                line for line in read_journal(self._path.parent) if line["phase"] != phase or int(line["step"]) <= step
            ]
            with write_whole(self._path) as file:
                file.writelines(json.dumps(line) + "\n" for line in kept)

    def close(self) -> None:
        """Flushes TensorBoard's file."""
        self._board.close()
