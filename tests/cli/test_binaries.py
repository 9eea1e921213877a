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


@pytest.mark.parametrize("binary", ["train", "predict", "evaluate"])
def test_help_imports_no_jax(binary):
    result = run(binary, "--help", options=["-X", "importtime"])
    assert result.returncode == 0 and "--flagfile" in result.stdout and " jax\n" not in result.stderr


def test_scoring_a_file_imports_no_jax(write):
    flags = f"--data={write('a.jsonl', PAPERS)}", f"--predictions={write('b.txt', 'tabu search' + chr(10) * 2)}"
    result = run("evaluate", *flags, options=["-X", "importtime"])
    assert "protocol:chan" in result.stdout and " regex\n" in result.stderr and " jax\n" not in result.stderr


@pytest.mark.parametrize(
    ("binary", "flags", "message"),
    [
        ("train", ["--workdir={folder}/run", "--train={bad}"], "bad.jsonl, line 3: not a line of JSON"),
        ("train", ["--recipe=best"], "catseq"),
        ("train", ["--mle_epoch=3"], "mle_epoch"),
        ("predict", ["--model=x"], "either --text or --input"),
        ("predict", ["--input={bad}", "--output={bad}"], "would overwrite the input"),
        ("evaluate", ["--data={bad}", "extra"], "unexpected argument 'extra'"),
        ("evaluate", ["--data=missing.jsonl", "--predictions={bad}"], "missing.jsonl: no such file"),
    ],
)
def test_a_mistake_is_one_plain_message(write, tmp_path, binary, flags, message):
    bad = write("bad.jsonl", "".join(json.dumps(paper) + "\n" for paper in PAPERS) + "{")
    result = run(binary, *(flag.format(bad=bad, folder=tmp_path) for flag in flags))
    assert result.returncode == 1 and result.stdout == "" and not (tmp_path / "run").exists()
    assert result.stderr.startswith("error: ") and message in result.stderr and result.stderr.count("\n") == 1
