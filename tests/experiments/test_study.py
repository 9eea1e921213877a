import itertools
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from experiments import clock
from experiments.comparison import compare

ROOT = Path(__file__).parents[2]


def run(module, *flags):
    return subprocess.run(
        [sys.executable, "-m", f"experiments.{module}", *flags], cwd=ROOT, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory, toy_settings):
    """A finished study of a generator and of a reward stage after it: its folder, its flags and what it said."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "bench").mkdir()
    record = {"title": "A77 b77 on tabu search", "abstract": "We study sparse coding.", "keyphrases": ["tabu search"]}
    (folder / "bench/test.jsonl").write_text(json.dumps(record))

    def settings(*prefixes):
        chosen = {key: value for key, value in toy_settings.items() if key.startswith(prefixes)}
        return " ".join(f"{key}={json.dumps(value).strip(chr(34))}" for key, value in chosen.items())

    sizes = ("embedding", "encoder", "max_", "precision")
    # The study drops duplicates, so each toy document gets words of its own.
    records = [json.loads(line) for line in Path(toy_settings["train"]).read_text().splitlines()]
    lines = [json.dumps(one | {"title": f"A{n} b{n} {one['title']}"}) for n, one in enumerate(records)]
    (folder / "valid.jsonl").write_text("\n".join(lines[:6]))
    (folder / "train.jsonl").write_text("\n".join(lines[6:]))
    flags = [f"--data={folder}", "--train=train.jsonl", "--valid=valid.jsonl", "--test=bench"]
    flags += [f"--results={folder}", f"--workdirs={folder}", "--seeds=7"]
    flags.append(f"--run=g0 recipe=catseq separate_absent=true min_word_count=2 {settings(*sizes, 'mle_')}")
    flags.append(f"--run=catseq-2rf1 after=g0 mle_epochs=0 {settings(*sizes, 'g_')}")
    return folder, flags, run("study", *flags)


def test_a_study_says_what_it_does_and_writes_its_tables(study):
    folder, flags, first = study
    assert first.returncode == 0, first.stderr
    assert "bench (test): 1 documents" in first.stderr and "2 of 2 runs to train" in first.stderr
    assert re.search(r"start +g0-seed7 +has never been timed", first.stderr)
    second = run("study", *flags)
    assert re.search(r"skip +g0-seed7 +has a result", second.stderr) and "Nothing is left" in second.stderr
    changed = run("study", *flags[:-1], f"{flags[-1]} g_epochs=2")
    assert "catseq-2rf1-seed7.json: has other values of g_epochs" in changed.stderr
    outcome = json.loads((folder / "runs/catseq-2rf1-seed7.json").read_text())
    assert {"config", "seed", "commit", "versions", "hardware", "data"} <= outcome.keys()
    assert outcome["after"] == "g0" and outcome["training_cpu_seconds"] > 0
    tables = (folder / "tables.md").read_text()
    assert "mle_epochs=16.0" in tables and "| catseq-2rf1† | 1 | 33.3 / 66.7 | 33.3 / 66.7 |" in tables
    assert "| catseq-2rf1† | 0 |  | 2.0 | 66.7 |  |  | 0.0 | 0.0 |  |  | 2.0 | 66.7 |  |  |" in tables
    assert r"catseq-2rf1$\dagger$ & 1 & 33.3 / 66.7" in (folder / "tables.tex").read_text()


def test_a_rerun_trains_a_row_and_its_origin_from_nothing_and_finds_the_same(study):
    folder, flags, _ = study
    rerun = run("study", *flags, "--rerun=catseq-2rf1")
    assert rerun.returncode == 0 and "The same" in rerun.stdout, rerun.stderr
    assert re.search(r"start +g0-seed7 +took 1 min on", rerun.stderr)
    assert (folder / "rerun-catseq-2rf1-1/g0-seed7").is_dir()
    again = run("study", *flags, "--rerun=catseq-2rf1", "--dry_run")
    assert "2 of 2 runs to train" in again.stderr and not (folder / "rerun-catseq-2rf1-2").exists()


def test_a_missing_model_is_trained_again_for_the_run_after_it_and_keeps_its_result(study, tmp_path):
    folder, flags, _ = study
    (tmp_path / "runs").mkdir()
    shutil.copy(folder / "runs/g0-seed7.json", tmp_path / "runs")
    (tmp_path / "catseq-2rf1-seed7").mkdir()
    said = run("study", *flags, f"--results={tmp_path}", f"--workdirs={tmp_path}", "--dry_run").stderr
    assert re.search(r"start +g0-seed7 +only for its model.*\n.*resume +catseq-2rf1-seed7", said), said


def test_the_times_of_a_resumed_run_add_up(tmp_path, monkeypatch):
    ticks = itertools.count(0, 10)
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: next(ticks), process_time=lambda: 0))
    timer = clock.Clock(tmp_path / "run")
    with pytest.raises(KeyboardInterrupt), timer.running():
        (tmp_path / "run").mkdir()
        raise KeyboardInterrupt
    stopped = timer.read()
    with timer.running():
        pass
    assert not stopped.finished and timer.read() == (2 * stopped.seconds, 0, True) and stopped.seconds > 0


@pytest.mark.parametrize(("change", "agrees"), [(0.01, True), (-0.02, False)])
def test_a_rerun_with_other_scores_is_held_to_the_tolerance_and_told_what_else_changed(tmp_path, change, agrees):
    stored = ROOT / "experiments/results/runs/catseq-seed1.json"
    outcome = json.loads(stored.read_text()) | {"hardware": "an abacus"}
    for result in outcome["systems"]["0"]["sets"].values():
        result["chosen"]["present"]["f1@m"] += change
    (tmp_path / "rerun.json").write_text(json.dumps(outcome))
    comparison = compare(stored, tmp_path / "rerun.json", 1.5)
    assert comparison.agrees == agrees and f"{100 * change:+.2f}" in comparison.lines[-1]
    assert comparison.lines[-2].endswith("now an abacus")


def test_the_committed_tables_are_those_of_the_committed_results(tmp_path):
    (tmp_path / "runs").symlink_to(ROOT / "experiments/results/runs")
    assert (
        run(
            "study", "--flagfile=experiments/study-2000.flags", "--data=.", f"--results={tmp_path}", "--notraining"
        ).returncode
        == 0
    )
    assert (tmp_path / "tables.md").read_text() == (ROOT / "experiments/results/tables.md").read_text()


@pytest.mark.parametrize("name", ["2000", "full"])
def test_the_shipped_studies_are_valid_up_to_their_data(name, tmp_path):
    flags = (
        f"--flagfile=experiments/study-{name}.flags",
        f"--data={tmp_path}",
        f"--results={tmp_path}",
        f"--workdirs={tmp_path}",
    )
    assert ": no such file; `python -m experiments.data" in run("study", *flags).stderr


def test_a_finished_study_still_refuses_a_data_folder_that_does_not_exist(tmp_path):
    finished = run("study", "--flagfile=experiments/study-2000.flags", f"--data={tmp_path / 'nowhere'}", "--notables")
    assert finished.returncode == 1 and "nowhere: no such folder" in finished.stderr
