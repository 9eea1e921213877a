"""From a study's flags to its runs, and what is left to do for each."""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from absl import flags

from experiments.clock import Clock
from experiments.runs import SCORED, Run, require_same, result_path
from kpgan_jax.config import Config
from kpgan_jax.config.flat import Settings, setting_type
from kpgan_jax.errors import KpganError, require_choice

Action = Literal["skip", "resume", "start"]

DATA_SETTINGS = ("train", "valid", "unlabelled")
_OWN_SETTINGS = {"recipe": str, "after": str, "seeds": int, "scored": str}


class Task(NamedTuple):
    """A run, and what the study will do about it."""

    run: Run
    action: Action
    result: Path | None  # None for a run that is trained only because another starts from its model


def parse_run(text: str) -> tuple[str, Settings]:
    """Reads `NAME key=value ...` as a name and settings. The recipe is NAME unless given.

    Beside any setting: `seeds=N` takes only the first N seeds, `after=NAME` starts from that run's model with the same
    seed, and `scored=best` or `scored=none` spares the other iterations, or all, the benchmarks.
    """
    name, *pairs = text.split()
    kinds = {field.name: setting_type(field) for field in dataclasses.fields(Config)} | _OWN_SETTINGS
    settings: Settings = {"recipe": name}
    for key, _, value in (pair.partition("=") for pair in pairs):
        require_choice(f"run {name}: a setting", key, kinds)
        try:
            settings[key] = json.loads(value) if kinds[key] is bool else kinds[key](value)
        except ValueError:
            raise KpganError(f"run {name}: {key} must be {kinds[key].__name__}; got {value!r}") from None
    return name, settings


def _build_run(name: str, given: Settings, seed: int, values: flags.FlagValues, earlier: dict[str, Run]) -> Run:
    data = Path(values.data).expanduser().resolve()  # a relative name could pass for a Hub id
    settings = {"train": values.train, "valid": values.valid, "seed": seed} | given
    settings |= {key: str(data / settings[key]) for key in DATA_SETTINGS if key in settings}
    settings.pop("seeds", None)
    scored = settings.pop("scored", "every")
    after = settings.pop("after", None)
    require_choice(f"run {name}: scored", scored, SCORED)
    if after is not None and after not in earlier:
        raise KpganError(f"run {name}: after must name a run that stands before it; got {after!r}")
    run = Run(name, settings, [str(data / test) for test in values.test], scored, earlier.get(after))
    run.config(Path(values.workdirs))  # so that a wrong value is refused before the first run
    return run


def plan_runs(values: flags.FlagValues, names: Sequence[str] | None) -> list[Run]:
    """The named runs, or all. They go seed by seed, so that a study that is stopped early has every run once."""
    specified = dict(map(parse_run, values.run))
    for name in names or ():
        require_choice("a run's name", name, specified)
    if not all(map(str.isdecimal, values.seeds)):
        raise KpganError(f"seeds must be whole numbers; got {','.join(values.seeds)}")
    runs = []
    for index, seed in enumerate(values.seeds):
        built: dict[str, Run] = {}
        for name, given in specified.items():
            built[name] = _build_run(name, given, int(seed), values, built)
            takes_seed = "seeds" not in given or index < given["seeds"]
            if takes_seed and name in (names or specified):
                runs.append(built[name])
    return runs


def plan_tasks(runs: Iterable[Run], workdirs: Path, results: Path) -> list[Task]:
    """What to do for each run, in order.

    One that has a result is skipped, unless another needs its model and that is not in `workdirs`.
    """
    tasks: dict[str, Task] = {}

    def add_training(run: Run) -> None:
        origin = run.after
        if origin and not Clock(workdirs / origin.label).is_finished():
            add_training(origin)
        result = result_path(results, run)
        action: Action = "resume" if (workdirs / run.label).exists() else "start"
        tasks[run.label] = Task(run, action, None if result.exists() else result)

    for run in runs:
        result = result_path(results, run)
        if result.exists():
            require_same(run, result)
            tasks.setdefault(run.label, Task(run, "skip", result))
        else:
            add_training(run)
    return list(tasks.values())
