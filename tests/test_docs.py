"""Runs the manual's `kpgan-*` commands and Python examples, in the order in which a reader meets them."""

import csv
import importlib
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import kpgan_jax
from kpgan_jax.models import parts
from kpgan_jax.preparation.sources import SAMPLE
from kpgan_jax.runtime import devices
from kpgan_jax.training.journal import read_journal

ROOT = Path(__file__).parents[1]
EXTENDING = ROOT / "docs" / "extending.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = {f"kpgan-{name}": name for name in ("train", "predict", "export", "report")} | {"kpgan-eval": "evaluate"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_every_example_runs(tmp_path, monkeypatch, capsys, tiny_bert):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda number, handler: signal.SIG_DFL)
    for name in ("train.jsonl", "test.jsonl"):
        shutil.copy(SAMPLE / name, name)
    papers = list(kpgan_jax.read("test.jsonl"))
    Path("theirs.txt").write_text("a guess\n" * len(papers))
    with open("papers.csv", "w", newline="", encoding="utf-8") as file:
        rows = ((paper.title, paper.body, "; ".join(paper.keyphrases)) for paper in papers)
        csv.writer(file).writerows([("Title", "Abstract", "Author Keywords"), *rows])
    # The recipes have tests of their own, so training here only starts and ends.
    recipe, short = kpgan_jax.recipe, {"mle_epochs": 0, "gan_iterations": 0, "context_bert": tiny_bert}
    monkeypatch.setattr(kpgan_jax, "recipe", lambda *name, **settings: recipe(*name, **settings | short))
    printed = []
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).splitlines():
            if line.startswith("kpgan-") and "--coordinator" not in line:
                monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
                importlib.import_module(f"kpgan_jax.cli.{MODULES[sys.argv[0]]}").main()
                printed.append(capsys.readouterr().out)
        for code in blocks(page, "python") if page != EXTENDING else ():
            exec(code, {})
    (shown,) = blocks(PAGES[0], "text")
    assert {line[8:] for line in printed[0].splitlines()[1:]} == {line[8:] for line in shown.splitlines()}


def test_the_examples_of_extending_train_as_they_are_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parts, "_REGISTERED", {})
    monkeypatch.setattr(devices, "operand_type", lambda precision: "float32")  # bfloat16 is slow when not optimised
    names = {"__name__": __name__}
    for code in blocks(EXTENDING, "python"):
        exec(code, names)
    for run in ("title", "extractive", "gan"):
        assert any(line.get("advantage_std") for line in read_journal(Path("runs", run))), run
    first, *later = (
        line["valid_loss"]
        for line in read_journal(Path("runs/part"))
        if line["phase"] == "mle" and "valid_loss" in line
    )
    assert later and first not in later
    assert names["discriminator"].kind == "hierarchical"


def test_every_link_leads_to_a_file():
    for page in [*PAGES, ROOT / "WORKSPACE.md"]:
        for target in re.findall(r"]\((?!https://)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
