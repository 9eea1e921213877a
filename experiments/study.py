"""python -m experiments.study --flagfile=experiments/study-2000.flags --data=FOLDER [--only=NAME,... | --rerun=NAME]

Checks the data, says which runs it will skip, resume or start, trains and scores them with each seed, and writes the
tables and plots. --rerun trains one run from nothing, and compares it with its stored result.
"""

import logging
import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

from absl import flags
from absl import logging as library_log

from experiments.agenda import check_data, describe_tasks
from experiments.comparison import compare
from experiments.outcomes import read_outcomes
from experiments.planning import Task, parse_run, plan_runs, plan_tasks
from experiments.runs import Run, require_same, result_path, train_run
from experiments.scoring import write_result
from experiments.tables import write_tables
from kpgan_jax.cli import shell
from kpgan_jax.errors import KpganError

_logger = logging.getLogger("kpgan_jax.study")


def _execute(task: Task, workdirs: Path, commit: str | None) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", stream=sys.stderr)
    logging.getLogger("kpgan_jax").setLevel(logging.INFO)
    library_log.set_verbosity(library_log.FATAL)
    train_run(task.run, workdirs)
    if task.result:
        write_result(task.run, workdirs, task.result, commit)


def _train(runs: Sequence[Run], workdirs: Path, results: Path, values: flags.FlagValues) -> None:
    tasks = plan_tasks(runs, workdirs, results)
    for line in check_data(Path(values.data).expanduser(), tasks):
        _logger.info("%s", line)
    for line in describe_tasks(tasks, workdirs, Path(values.reference or values.results)):
        _logger.info("%s", line)
    for task in tasks:
        if task.action != "skip" and not values.dry_run:
            _logger.info("%s: %s in %s", task.run.label, task.action, workdirs / task.run.label)
            # A process of its own gives each run its memory back.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(_execute, task, workdirs, values.commit).result()


def _rerun(values: flags.FlagValues) -> None:
    runs = plan_runs(values, [values.rerun])
    stored = Path(values.results)
    for run in runs:
        if not result_path(stored, run).exists():
            raise KpganError(f"{result_path(stored, run)}: no stored result to compare with")
        require_same(run, result_path(stored, run))
    # An unfinished rerun resumes. A finished one never stands in for a new one.
    folders = (Path(values.workdirs, f"rerun-{values.rerun}-{number}") for number in count(1))
    folder = next(folder for folder in folders if not all(result_path(folder, run).exists() for run in runs))
    _train(runs, folder, folder, values)
    if values.dry_run:
        return
    comparisons = [compare(result_path(stored, run), result_path(folder, run), values.tolerance) for run in runs]
    print("\n".join(line for comparison in comparisons for line in comparison.lines))
    if not all(comparison.agrees for comparison in comparisons):
        raise KpganError(f"{values.rerun}: the rerun in {folder} differs from the stored result")


def _write_tables(values: flags.FlagValues) -> None:
    from experiments.plots import write_plots  # only this needs matplotlib

    results = Path(values.results)
    names = [parse_run(text)[0] for text in values.run]
    outcomes = read_outcomes(results / "runs", names)
    if not outcomes:
        raise KpganError(f"{results}: no run has finished")
    write_tables(outcomes, results)
    write_plots(outcomes, results)
    _logger.info("The tables are in %s.", results / "tables.md")


def _study(values: flags.FlagValues) -> None:
    if missing := [name for name in ("data", "run", "train", "valid", "test", "results") if not values[name].value]:
        raise KpganError(f"--{missing[0]} is required")
    if values.rerun:
        if values.only or not values.training:
            raise KpganError("--rerun cannot be combined with --only or --notraining")
        _rerun(values)
        return
    runs = plan_runs(values, values.only)
    workdirs, results = Path(values.workdirs), Path(values.results)
    if values.training:
        _train(runs, workdirs, results, values)
    else:
        plan_tasks(runs, workdirs, results)  # refuses a result of other settings
    if values.tables and not values.dry_run:
        _write_tables(values)


def main() -> None:
    """The study's binary."""
    values = flags.FlagValues()
    flags.DEFINE_string("data", None, "The folder that all other DATA is named from.", values)
    flags.DEFINE_string("train", None, "Training DATA, unless a run names its own.", values)
    flags.DEFINE_string("valid", None, "Validation DATA.", values)
    flags.DEFINE_list("test", None, "The benchmarks.", values)
    flags.DEFINE_multi_string("run", None, "NAME key=value ...; once per run.", values)
    flags.DEFINE_list("seeds", ["1", "2", "3"], "The seeds.", values)
    flags.DEFINE_list("only", None, "Names of the runs to train. Default: all.", values)
    flags.DEFINE_string("rerun", None, "A run to train from nothing, and to compare with its stored result.", values)
    flags.DEFINE_float("tolerance", 1.5, "How far a rerun's F1@M x 100 may lie from the stored one.", 0, None, values)
    flags.DEFINE_string("workdirs", "runs/study", "The folder for the workdirs.", values)
    flags.DEFINE_string("results", None, "The folder for results, tables and plots.", values)
    flags.DEFINE_string("reference", None, "Results that tell how long runs take. Default: --results.", values)
    flags.DEFINE_string("commit", None, "The commit to record, for a copy of the code with no git history.", values)
    flags.DEFINE_bool("dry_run", False, "Check the data and say what would be done.", values)
    flags.DEFINE_bool("training", True, "Train the runs that have no result.", values)
    flags.DEFINE_bool("tables", True, "Write the tables and plots.", values)
    shell.run(__doc__, values, _study)


if __name__ == "__main__":
    main()
