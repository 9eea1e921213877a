"""Tiny models that earlier releases wrote, in every format there has been. Add to the archive; never rewrite it."""

import json
import logging
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

import kpgan_jax
from kpgan_jax.api import fit
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.storage import exports, workdir
from kpgan_jax.training.journal import read_journal
from kpgan_jax.training.run_data import prepare_run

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
    fit(unfinished.config)
    assert list(unfinished.iterations()) == [0, 1]


def test_a_finished_run_of_format_2_is_left_as_it_is_or_trains_on_from_its_best_weights(stored, caplog):
    finished, before = workdir.Workdir("workdir-2"), kpgan_jax.load("workdir-2").predict(PAPER)
    assert kpgan_jax.train(finished.config).predict(PAPER) == before
    with caplog.at_level(logging.INFO, "kpgan_jax"):
        fit(replace(finished.config, mle_epochs=13))
    assert "resuming at step 50, from the best weights with a fresh optimiser" in caplog.text
    assert [line["step"] for line in read_journal(finished.path) if "loss" in line] == list(range(1, 66))


def marked_records(corpus):
    """Each record of marked.jsonl has a word of its own, which ends in -ite."""
    return {word for row in range(len(corpus)) for word in corpus.source_tokens(row) if word.endswith("ite")}


def test_a_run_of_format_2_resumes_although_its_markup_now_gives_other_tokens(stored, caplog):
    unfinished = workdir.Workdir("unfinished-2")
    began, trained_on = unfinished.record()["data"], set(unfinished.vocabulary().words)
    data = prepare_run(unfinished.config, unfinished, None)
    assert data.fingerprint() != began["fingerprint"] and (began["documents"]["empty"], data.counts["empty"]) == (0, 1)
    # One usable record fewer changes the seeded draw, and yet no trained document is validated on.
    assert marked_records(prepare(unfinished.config).valid) & trained_on
    assert len(marked_records(data.valid)) == 5 and not marked_records(data.valid) & trained_on
    assert data.vocabulary.lexicon.has_counted(data.train).all()  # or a document would be shown its own labels
    fit(unfinished.config)
    assert "not quite those that the run began with" in caplog.text
    assert [line["step"] for line in read_journal(unfinished.path) if "loss" in line] == list(range(1, 16))
    assert fit(unfinished.config) and unfinished.record()["format"] == workdir.FORMAT


def test_a_run_of_format_2_still_refuses_other_data(stored, write):
    unfinished, lines = workdir.Workdir("unfinished-2"), Path("marked.jsonl").read_text().splitlines(keepends=True)
    for other in ("".join(lines[:40]), "".join(lines).replace("ite", "ium")):
        with pytest.raises(kpgan_jax.KpganError, match="different train, valid or test data"):
            fit(replace(unfinished.config, train=write("other.jsonl", other)))
    assert unfinished.record()["format"] == 2
