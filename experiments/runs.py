"""One run of a study: its settings, where its result lies, and its training."""

import json
from pathlib import Path
from typing import NamedTuple

import kpgan_jax
from experiments.clock import Clock
from kpgan_jax.api import fit
from kpgan_jax.config import Config
from kpgan_jax.config.flat import LOCATIONS, Settings
from kpgan_jax.errors import KpganError
from kpgan_jax.recipes import PUBLISHED
from kpgan_jax.runtime.tuning import tune_process

SCORED = ("every", "best", "none")


class Run(NamedTuple):
    """One row of a study, with one seed."""

    name: str
    settings: Settings  # a recipe's name, and what overrides it
    tests: list[str]
    scored: str  # which iterations meet the benchmarks: one of SCORED
    after: "Run | None" = None  # the run whose model this one starts from

    @property
    def label(self) -> str:
        """The name of its workdir and its result."""
        return f"{self.name}-seed{self.settings['seed']}"

    def config(self, workdirs: Path) -> Config:
        """Its configuration, with its workdir under `workdirs`."""
        settings: Settings = self.settings | {"workdir": workdirs / self.label, "test": ",".join(self.tests)}
        if self.after:
            settings["init_from"] = workdirs / self.after.label
        return kpgan_jax.recipe(settings.pop("recipe"), **settings)


def result_path(results: Path, run: Run) -> Path:
    """Where a run's result is kept."""
    return results / "runs" / f"{run.label}.json"


def departures(config: Config) -> Settings:
    """The settings that differ from the published catSeq's.

    Paths are left out: where files lay says nothing that their fingerprint does not.
    """
    ignored = (*LOCATIONS, "init_from")
    differing = {key: value for key, value in config.settings().items() if value != getattr(PUBLISHED, key)}
    return {key: value for key, value in differing.items() if key not in ignored}


def require_same(run: Run, result: Path) -> None:
    """Refuses a stored result that has other settings than the run, which would be skipped on its account."""
    ours = departures(run.config(Path()))
    theirs = json.loads(result.read_bytes())["config"]
    if differing := sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key)):
        raise KpganError(f"{result}: has other values of {', '.join(differing)}; delete it, or name new --results")


def train_run(run: Run, workdirs: Path) -> None:
    """Starts or resumes the run's training, and keeps its time."""
    tune_process()  # before the clock's thread gets a heap of its own, which would give memory back at every step
    with Clock(workdirs / run.label).running():
        fit(run.config(workdirs))
