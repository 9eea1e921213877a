"""Tiny models that earlier releases wrote, in every format there has been. Add to the archive; never rewrite it."""

import json
import tarfile
from pathlib import Path

import pytest

import kpgan_jax
from kpgan_jax.storage import exports, workdir

PAPER = {"title": "On Tabu Search", "abstract": "We study cache design and query expansion."}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("stored.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def test_each_predicts_what_it_did_when_it_was_written(stored):
    newest = {f"workdir-{workdir.FORMAT}", f"export-{exports.FORMAT}"}
    assert newest <= {case["model"] for case in stored}
    for case in stored:
        (result,) = kpgan_jax.load(case["model"], case["iteration"]).predict(PAPER)
        assert {phrase.text: phrase.score for phrase in result.keyphrases} == pytest.approx(
            case["keyphrases"], abs=2e-3
        )


def test_a_run_that_was_stopped_in_format_1_resumes(stored):
    unfinished = workdir.Workdir("unfinished-1")
    assert unfinished.latest_progress("d0").number == 8
    kpgan_jax.api.fit(unfinished.config)
    assert list(unfinished.iterations()) == [0, 1]
