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
from kpgan_jax.preparation.sources import SAMPLE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = {"kpgan-train": "train", "kpgan-predict": "predict", "kpgan-eval": "evaluate", "kpgan-export": "export"}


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
        for code in blocks(page, "python"):
            exec(code, {})
    (shown,) = blocks(PAGES[0], "text")
    assert {line[8:] for line in printed[0].splitlines()[1:]} == {line[8:] for line in shown.splitlines()}


def test_every_link_leads_to_a_file():
    for page in [*PAGES, ROOT / "WORKSPACE.md"]:
        for target in re.findall(r"]\((?!https://)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
