"""What a study says before it trains: whether its data is there, what it will do, and how long that should take."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import kpgan_jax
from experiments.clock import Clock
from experiments.planning import DATA_SETTINGS, Task
from kpgan_jax.errors import KpganError

_ADVICE = "`python -m experiments.data --output=DATA` builds the study's data"


def _named_data(tasks: Sequence[Task]) -> list[tuple[str, str]]:
    """Each DATA that the runs name, once, with the split that they read of it."""
    named = []
    for task in tasks:
        settings = task.run.settings
        for key in DATA_SETTINGS:
            if key in settings:
                named.append((settings[key], "validation" if key == "valid" else "train"))
        named += [(name, "test") for name in task.run.tests]
    return list(dict.fromkeys(named))


def check_data(folder: Path, tasks: Sequence[Task]) -> Iterator[str]:
    """Reads every file that the runs name, so that a fault shows now and not hours later. Yields their sizes."""
    if not folder.is_dir():
        raise KpganError(f"--data={folder}: no such folder; {_ADVICE}")
    for name, split in _named_data(tasks):
        try:
            documents = sum(1 for _ in kpgan_jax.read(name, split))
        except KpganError as error:
            raise KpganError(f"{error}; {_ADVICE}") from error
        if not documents:
            raise KpganError(f"{name}: no documents; {_ADVICE}")
        yield f"{name} ({split}): {documents:,} documents"


def duration(seconds: float) -> str:
    """A time in words: in minutes, or from an hour and a half in hours."""
    minutes = max(round(seconds / 60), 1)
    return f"{minutes} min" if minutes < 90 else f"{seconds / 3600:.1f} h"


def recorded_time(name: str, reference: Path) -> tuple[float, str] | None:
    """The mean training time of a run's stored results on one kind of hardware, and that hardware."""
    outcomes = [json.loads(path.read_bytes()) for path in sorted(reference.glob(f"runs/{name}-seed*.json"))]
    timed = [outcome for outcome in outcomes if outcome["run"] == name and outcome["training_seconds"]]
    if not timed:
        return None
    hardware = timed[-1]["hardware"]
    # Processor time is the smaller when other work shared the cores, and wall time when several cores were used.
    times = [(one["training_seconds"], one["training_cpu_seconds"]) for one in timed if one["hardware"] == hardware]
    return mean(map(min, times)), hardware


def describe_tasks(tasks: Sequence[Task], workdirs: Path, reference: Path) -> Iterator[str]:
    """A line for each run, and then their sum."""
    width = max(len(task.run.label) for task in tasks)
    seconds_left = 0.0
    untimed = 0
    for run, action, result in tasks:
        notes = [] if result else ["only for its model"]
        if action == "skip":
            notes.append("has a result")
        elif recorded := recorded_time(run.name, reference):
            seconds, hardware = recorded
            spent = Clock(workdirs / run.label).read()
            done = min(spent.seconds or 0, spent.cpu_seconds or 0)
            seconds_left += max(seconds - done, 0)
            notes.append(f"took {duration(seconds)} on {hardware}")
            if done:
                notes.append(f"{duration(done)} done")
        else:
            untimed += 1
            notes.append("has never been timed")
        yield f"{action:<6}  {run.label:<{width}}  {'; '.join(notes)}"
    left = len([task for task in tasks if task.action != "skip"])
    if not left:
        yield "Nothing is left to train. --rerun=NAME trains a run again and compares it with its result."
        return
    parts = [f"{left} of {len(tasks)} runs to train"]
    if untimed < left:
        parts.append(f"about {duration(seconds_left)} on the hardware named")
    if untimed:
        parts.append(f"{untimed} of unknown length")
    yield "; ".join(parts) + "."
