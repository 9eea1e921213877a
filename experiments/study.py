"""python -m experiments.study --flagfile=experiments/study-2000.flags --data=FOLDER [--only=NAME,...] [--seeds=N,...]

Trains and scores each run with each seed, and then writes the tables and plots. A run that has a result is skipped,
and an unfinished one resumes.
"""

import dataclasses
import json
import logging
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from absl import flags

from experiments.outcomes import read_outcomes
from experiments.runs import SCORED, Run, execute, require_same
from experiments.tables import write_tables
from kpgan_jax.cli import shell
from kpgan_jax.config import Config, setting_type
from kpgan_jax.errors import KpganError, require_choice

_IN_DATA_FOLDER = ("train", "valid", "unlabelled")
_OWN_SETTINGS = {"recipe": str, "after": str, "seeds": int, "scored": str}
_logger = logging.getLogger("kpgan_jax.study")


def parse_run(text: str) -> tuple[str, dict[str, Any]]:
    """`NAME key=value ...`. The recipe is NAME unless given.

    Beside any setting: `seeds=N` takes only the first N seeds, `after=NAME` starts from that run's model with the same
    seed, and `scored=best` or `scored=none` spares the other iterations, or all, the benchmarks.
    """
    name, *pairs = text.split()
    kinds = {field.name: setting_type(field) for field in dataclasses.fields(Config)} | _OWN_SETTINGS
    settings: dict[str, Any] = {"recipe": name}
    for key, _, value in (pair.partition("=") for pair in pairs):
        require_choice(f"run {name}: a setting", key, kinds)
        try:
            settings[key] = json.loads(value) if kinds[key] is bool else kinds[key](value)
        except ValueError:
            raise KpganError(f"run {name}: {key} must be {kinds[key].__name__}; got {value!r}") from None
    return name, settings


def plan_runs(values: flags.FlagValues) -> list[Run]:
    """Seed by seed, so that a study that is stopped early has every run once."""
    data, specified = Path(values.data), dict(map(parse_run, values.run))
    for name in values.only or ():
        require_choice("only", name, specified)
    if not all(map(str.isdecimal, values.seeds)):
        raise KpganError(f"seeds must be whole numbers; got {','.join(values.seeds)}")
    runs = []
    for index, seed in enumerate(values.seeds):
        for name, given in specified.items():
            settings = {"train": values.train, "valid": values.valid, "seed": int(seed)} | given
            settings |= {key: str(data / settings[key]) for key in _IN_DATA_FOLDER if key in settings}
            if "after" in settings:
                settings["init_from"] = str(Path(values.workdirs, f"{settings.pop('after')}-seed{seed}"))
            seeds, scored = settings.pop("seeds", index + 1), settings.pop("scored", "every")
            require_choice(f"run {name}: scored", scored, SCORED)
            run = Run(name, settings, [str(data / test) for test in values.test], scored)
            run.config()  # so that a wrong value is refused before the first run
            if index < seeds and name in (values.only or specified):
                runs.append(run)
    return runs


def _execute(*arguments: Any) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", stream=sys.stderr)
    logging.getLogger("kpgan_jax").setLevel(logging.INFO)
    logging.getLogger("absl").setLevel(logging.ERROR)
    execute(*arguments)


def _study(values: flags.FlagValues) -> None:
    if missing := [name for name in ("data", "run", "train", "valid", "test", "results") if not values[name].value]:
        raise KpganError(f"--{missing[0]} is required")
    results = Path(values.results)
    (results / "runs").mkdir(parents=True, exist_ok=True)
    planned = [(run, results / "runs" / f"{run.label}.json") for run in plan_runs(values)]
    for run, result in planned:
        if result.exists():
            require_same(run, result)
    for run, result in planned:
        if values.training and not result.exists():
            _logger.info("%s: starting", run.label)
            # A process of its own gives each run its memory back.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(_execute, run, Path(values.workdirs), result, values.commit).result()
    if values.tables:
        from experiments.plots import write_plots  # only this needs matplotlib

        if not (outcomes := read_outcomes(results / "runs", [parse_run(text)[0] for text in values.run])):
            raise KpganError(f"{results}: no run has finished")
        write_tables(outcomes, results)
        write_plots(outcomes, results)


def main() -> None:
    values = flags.FlagValues()
    flags.DEFINE_string("data", None, "The folder that all other DATA is named from.", values)
    flags.DEFINE_string("train", None, "Training DATA, unless a run names its own.", values)
    flags.DEFINE_string("valid", None, "Validation DATA.", values)
    flags.DEFINE_list("test", None, "The benchmarks.", values)
    flags.DEFINE_multi_string("run", None, "NAME key=value ...; once per run.", values)
    flags.DEFINE_list("seeds", ["1", "2", "3"], "The seeds.", values)
    flags.DEFINE_list("only", None, "Names of the runs to train. Default: all.", values)
    flags.DEFINE_string("workdirs", "runs/study", "The folder for the workdirs.", values)
    flags.DEFINE_string("results", None, "The folder for results, tables and plots.", values)
    flags.DEFINE_string("commit", None, "The commit to record, for a copy of the code with no git history.", values)
    flags.DEFINE_bool("training", True, "Train the runs that have no result.", values)
    flags.DEFINE_bool("tables", True, "Write the tables and plots.", values)
    shell.run(__doc__, values, _study)


if __name__ == "__main__":
    main()
