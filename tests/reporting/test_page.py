import json
import shutil
import tarfile
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

import kpgan_jax
from kpgan_jax.reporting.endings import loop_ending, phase_endings
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.journal import read_journal


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).parents[1] / "storage" / "stored.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def endings(folder):
    """The first word of the reason of each phase, and the reason of the loop."""
    workdir = Workdir(folder)
    phases = {ending.name: ending.reason.split(":")[0] for ending in phase_endings(workdir, read_journal(folder))}
    return phases, loop_ending(workdir)


def test_a_page_has_scores_the_choice_reasons_curves_and_examples(trained, tmp_path):
    examples = [{"title": "<script>On</script> tabu search", "abstract": "We study it.", "keyphrases": ["<b>x</b>"]}]
    kpgan_jax.report(trained[0], tmp_path / "run.html", examples)
    page = BeautifulSoup((tmp_path / "run.html").read_text("utf-8"), "html.parser")
    scores, phases, example = ([[cell.text for cell in row] for row in body("tr")] for body in page("tbody"))
    assert [row[0] for row in scores] == ["iteration 0 (chosen)", "iteration 1", "iteration 2"]
    assert scores[0][1] == "100.00"
    assert [row[0] for row in phases] == ["mle", "d0", "g1", "d1", "g2"]
    assert all(row[3].startswith("Epochs") for row in phases) and "gan_iterations=2 allows" in page.text
    assert "g1: sampled_reward" in page.svg.text
    assert example[0] == ["gold", "<b>x</b>"] and "tabu search" in example[1][1] and len(example) == 4
    assert not page(["script", "b"])


@pytest.mark.parametrize(
    ("name", "phases", "loop"),
    [
        ("workdir-1", {"mle": "Epochs", "d0": "Epochs"}, "all the iterations"),
        ("workdir-2", {"mle": "Patience"}, "no GAN stage"),
        ("workdir-3", {"mle": "Epochs"}, "no GAN stage"),
        ("unfinished-1", {"mle": "Epochs", "d0": "Unfinished"}, "Unfinished"),
        ("unfinished-2", {"mle": "Unfinished"}, "Unfinished"),
    ],
)
def test_runs_of_every_format_say_why_they_stopped(stored, tmp_path, name, phases, loop):
    found = endings(stored / name)
    assert found[0] == phases and loop in found[1]
    kpgan_jax.report(stored / name, tmp_path / "run.html", examples=[])
    page = (tmp_path / "run.html").read_text("utf-8")
    assert "mle: valid_loss" in page and ("(chosen)" in page) == (name != "unfinished-2")


def test_the_stopping_rule_and_patience_are_told_with_and_without_a_record(trained, toy_settings, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "run")
    further = {"gan_iterations": 3, "gan_stop_margin": 9.0}
    kpgan_jax.train(kpgan_jax.recipe("lancioni", workdir=folder, **toy_settings | further))
    phases, loop = endings(folder)
    assert phases["d2"] == "Epochs" and "g3" not in phases and "stopping rule, before iteration 3" in loop
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | {"stops": {"g1": {"reason": "at step 2"}}}))
    assert endings(folder) == (phases | {"g1": "Patience"}, loop)


def test_a_wrong_workdir_or_output_is_refused(stored, tmp_path):
    with pytest.raises(kpgan_jax.KpganError, match="not the workdir of a run"):
        kpgan_jax.report(stored / "export-1", tmp_path / "run.html")
    with pytest.raises(kpgan_jax.UsageError, match="must end in .html"):
        kpgan_jax.report(stored / "workdir-3", stored / "workdir-3" / "run.json")
