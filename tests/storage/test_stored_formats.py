"""Tiny models that earlier releases wrote, in every format there has been. Add to the archive; never rewrite it."""

import json
import logging
import tarfile
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax.api import fit
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.storage import exports, models, workdir
from kpgan_jax.storage.migrations import stored_config
from kpgan_jax.storage.models import open_model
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
        (result,) = kpgan_jax.load(case["model"], case["iteration"], case.get("rescore", True)).predict(PAPER)
        assert {phrase.text: phrase.score for phrase in result.keyphrases} == pytest.approx(
            case["keyphrases"], abs=2e-3
        )


def test_no_stored_configuration_draws_on_a_default(stored):
    oldest = json.loads(Path("workdir-1/run.json").read_text())["config"]
    config = stored_config(oldest)  # which fails if a new setting has no entry among the migrations
    assert config.paradigm == kpgan_jax.ONE2SEQ and config.d_lists_phrases and not config.neighbour_terms
    del oldest["dropout"]
    with pytest.raises(KeyError, match="dropout"):
        stored_config(oldest)


def test_prefixed_names_become_the_fields_of_a_record(stored):
    plain, oldest = (workdir.Workdir("workdir-1").iteration(number).record for number in (0, 1))
    assert (plain.rescored, plain.generator.least_score, plain.generator.calibration) == (None, 0.04, {})
    assert oldest.generator is None and oldest.rescored.least_score == 0.04
    with pytest.raises(kpgan_jax.KpganError, match="validated only with rescoring"):
        kpgan_jax.load("workdir-1", 1, rescore=False)
    record = workdir.Workdir("workdir-3-rescored").iteration(1).record
    assert record.rescored.calibration["judged"] and not record.generator.calibration["judged"]
    assert {"phase": "iteration", "step": 1} | record.summary() == read_journal(Path("workdir-3-rescored"))[-1]


@pytest.mark.parametrize("name", ["workdir-1-list", "workdir-2-hierarchical", "workdir-3-rescored", "export-2"])
def test_a_stored_discriminator_scores_the_real_keyphrases_as_its_validation_did(stored, name):
    papers = list(kpgan_jax.read("toy.jsonl"))
    scores = kpgan_jax.load_discriminator(name).score(papers, [paper.keyphrases for paper in papers])
    validated = open_model(name).iteration(1).record.discriminator
    assert np.mean(scores) == pytest.approx(validated["valid_real_score"], abs=1e-4)


def test_the_oldest_rescorer_is_exported_and_scores_absent_phrases_too(stored):
    kpgan_jax.export("workdir-1", "export", 1)
    assert kpgan_jax.load("export").predict(PAPER) == kpgan_jax.load("workdir-1", 1).predict(PAPER)
    lists = [["tabu search", "sparse coding"] * 15, []]
    many, none = kpgan_jax.load_discriminator("export").score_phrases([PAPER] * 2, lists)
    assert len(many) == 30 and 0 < many[0] < 1 and 0 < many[1] < 1 and none == []


def test_g_steps_that_were_stopped_in_format_3_end_as_they_did_there(stored):
    unfinished = workdir.Workdir("unfinished-3")
    assert not unfinished.latest_progress("g1").details["finished"]
    fit(unfinished.config)
    params = [kpgan_jax.load(name, 1).params for name in ("unfinished-3", "workdir-3-rescored")]
    jax.tree.map(lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-5), *params)
    assert unfinished.record()["format"] == workdir.FORMAT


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


def test_a_run_trains_on_after_the_bundled_model_that_it_began_from_is_replaced(stored, monkeypatch):
    settings = {"init_from": "bundled", "train": "toy.jsonl", "workdir": "tuned", "remove_duplicates": False}
    settings |= {"gan_iterations": 0, "mle_patience": 9}
    with monkeypatch.context() as patch:
        patch.setattr(models, "BUNDLED", Path("export-1"))
        first = kpgan_jax.train(kpgan_jax.recipe(**settings, mle_epochs=1))
    steps = max(line["step"] for line in read_journal(Path("tuned")))
    second = kpgan_jax.train(kpgan_jax.recipe(**settings, mle_epochs=2))
    assert second.config.encoder_size == first.config.encoder_size != kpgan_jax.load().config.encoder_size
    assert max(line["step"] for line in read_journal(Path("tuned"))) == 2 * steps
