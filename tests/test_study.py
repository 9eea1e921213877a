import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(module, *flags):
    return subprocess.run(
        [sys.executable, "-m", f"experiments.{module}", *flags], cwd=ROOT, capture_output=True, text=True
    )


def test_a_study_trains_what_is_missing_and_writes_its_tables_and_a_report(tmp_path, toy_settings, write):
    write(
        "bench/test.jsonl",
        [{"title": "On tabu search", "abstract": "We study sparse coding.", "keyphrases": ["tabu search"]}],
    )
    settings = " ".join(
        f"{key}={json.dumps(value).strip(chr(34))}" for key, value in toy_settings.items() if key != "train"
    )
    flags = [
        f"--data={tmp_path}",
        f"--train={toy_settings['train']}",
        f"--valid={toy_settings['train']}",
        "--test=bench",
    ]
    flags += [
        f"--results={tmp_path}",
        f"--workdirs={tmp_path}",
        "--seeds=7",
        f"--run=catseq-2rf1 {settings} gan_iterations=1",
    ]
    first, second = run("study", *flags), run("study", *flags)
    assert "starting" in first.stderr and second.stderr == "", first.stderr
    changed = run("study", *flags[:-1], f"{flags[-1]} g_epochs=2")
    assert "catseq-2rf1-seed7.json: has other values of g_epochs" in changed.stderr
    outcome = json.loads((tmp_path / "runs/catseq-2rf1-seed7.json").read_text())
    assert {"config", "seed", "commit", "versions", "hardware", "data"} <= outcome.keys()
    assert "mle_epochs=16.0" in (tmp_path / "tables.md").read_text()
    assert "| catseq-2rf1† | 1 | 33.3 / 66.7 | 33.3 / 66.7 |" in (tmp_path / "tables.md").read_text()
    assert r"catseq-2rf1$\dagger$ & 1 & 33.3 / 66.7" in (tmp_path / "tables.tex").read_text()
    report = run("report", f"--workdir={tmp_path}/catseq-2rf1-seed7", f"--output={tmp_path}/report.html")
    assert report.returncode == 0, report.stderr
    assert all(part in (tmp_path / "report.html").read_text() for part in ("g1: sampled_reward", "iteration 1"))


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
    assert run("study", *flags).stderr.endswith("benchmarks/kp20k: no such file\n")
