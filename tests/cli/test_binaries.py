import json
import os
import subprocess
import sys

import pytest

import kpgan_jax

PAPERS = [
    {"id": "é", "title": "On tabu search", "abstract": "We study cache design.", "keyphrases": ["tabu search", "x"]},
    {"id": 2, "title": "", "abstract": "", "keyphrases": ["y"]},
]
BINARIES = ["train", "predict", "evaluate", "export", "report"]


def run(binary, *flags, options=()):
    command = [sys.executable, *options, "-m", f"kpgan_jax.cli.{binary}", *flags]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | {"LC_ALL": "C"})


def test_predictions_are_written_and_score_as_the_model_does(trained, write, tmp_path):
    data, output = write("papers.jsonl", PAPERS), tmp_path / "out.jsonl"
    flagfile = write("flags", f"--model={trained[0]}\n--input={data}\n")
    assert run("predict", f"--flagfile={flagfile}", f"--output={output}").returncode == 0
    first, second = map(json.loads, output.read_text("utf-8").splitlines())
    assert (first["id"], second) == ("é", {"id": 2, "keyphrases": []})
    assert first["keyphrases"][0] | {"score": 1} == {
        "text": "tabu search",
        "score": 1,
        "present": True,
        "spans": [[3, 14]],
    }
    scored = run("evaluate", f"--data={data}", f"--predictions={output}", "--json")
    assert [json.loads(scored.stdout)] == kpgan_jax.evaluate(data, trained[1])


def test_text_is_never_taken_for_a_path(trained, write):
    result = run("predict", f"--model={trained[0]}", f"--text={write('notes.txt', 'Tabu SEARCH')}")
    assert result.returncode == 0 and "SEARCH" not in result.stdout and result.stderr == ""


@pytest.mark.parametrize("binary", BINARIES)
def test_help_imports_no_jax(binary):
    result = run(binary, "--help", options=["-X", "importtime"])
    assert result.returncode == 0 and "--flagfile" in result.stdout and " jax\n" not in result.stderr


def test_scoring_a_file_imports_no_jax(write):
    flags = f"--data={write('a.jsonl', PAPERS)}", f"--predictions={write('b.txt', 'tabu search' + chr(10) * 2)}"
    result = run("evaluate", *flags, options=["-X", "importtime"])
    assert "protocol:chan" in result.stdout and " regex\n" in result.stderr and " jax\n" not in result.stderr


@pytest.fixture
def bad(write):
    return write("bad.jsonl", "".join(json.dumps(paper) + "\n" for paper in PAPERS) + "{")


@pytest.mark.parametrize(
    ("binary", "flags", "status", "message"),
    [
        ("train", ["--workdir={folder}/run", "--train={bad}"], 1, "bad.jsonl, line 3: not a line of JSON"),
        ("train", ["--recipe=best"], 2, "catseq"),
        ("train", ["--mle_epoch=3"], 2, "mle_epoch"),
        ("train", ["--mle_epochs=-1"], 2, "mle_epochs must be at least 0"),
        ("train", ["--norescore=1"], 2, "does not take an argument"),
        ("train", [], 2, "--workdir is required"),
        ("predict", ["--model=x"], 2, "either --text or --input"),
        ("predict", ["--input={bad}", "--output={bad}"], 2, "would overwrite the input"),
        ("evaluate", ["--data={bad}", "extra"], 2, "unexpected argument 'extra'"),
        ("evaluate", ["--data=a,b", "--predictions=x,y,z"], 2, "one prediction file per data set; got 3 for 2"),
        ("evaluate", ["--data=missing.jsonl", "--predictions={bad}"], 1, "missing.jsonl: no such file"),
        ("export", ["--model=x"], 2, "--output are required"),
        ("report", ["--flagfile={folder}/none"], 2, "Unable to open flagfile"),
    ],
)
def test_a_mistake_is_one_plain_message(bad, tmp_path, binary, flags, status, message):
    result = run(binary, *(flag.format(bad=bad, folder=tmp_path) for flag in flags))
    assert result.returncode == status and result.stdout == "" and not (tmp_path / "run").exists()
    assert result.stderr.startswith("error: ") and message in result.stderr and result.stderr.count("\n") == 1
