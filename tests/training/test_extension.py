"""A finished run takes more epochs or iterations, and says why it stopped and what it kept."""

import shutil

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.api import fit
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training import phase
from kpgan_jax.training.journal import read_journal

# Barely trained, so that every further step changes the weights.
SHORT = {"mle_epochs": 2, "gan_iterations": 2, "g_epochs": 2, "g_learning_rate": 0.01}


@pytest.fixture(scope="module")
def run(toy_settings):
    def run_in(workdir, **settings):
        return Workdir(fit(kpgan_jax.recipe("lancioni", workdir=workdir, **toy_settings | SHORT | settings)))

    return run_in


@pytest.fixture(scope="module")
def straight(run, tmp_path_factory):
    return run(tmp_path_factory.mktemp("straight"))


@pytest.fixture
def copy(straight, tmp_path):
    return shutil.copytree(straight.path, tmp_path / "copy")


def assert_same_weights(workdir, other, iteration):
    models = (kpgan_jax.load(path.path, iteration) for path in (workdir, other))
    jax.tree.map(np.testing.assert_array_equal, *(model.params for model in models))


def test_a_run_that_grows_by_stages_ends_as_one_that_had_its_settings_at_once(run, straight, tmp_path):
    run(tmp_path, mle_epochs=1, gan_iterations=0)
    run(tmp_path, gan_iterations=1, g_epochs=1)
    grown = run(tmp_path)
    for iteration in range(3):
        assert_same_weights(grown, straight, iteration)
    assert read_journal(tmp_path) == read_journal(straight.path)
    assert [change["settings"] for change in grown.record()["changes"]] == [
        {"mle_epochs": [1, 2], "gan_iterations": [0, 1], "g_epochs": [2, 1]},
        {"gan_iterations": [1, 2], "g_epochs": [1, 2]},
    ]


def test_an_interrupted_extension_leaves_the_model_whole_and_resumes(run, straight, tmp_path, monkeypatch):
    run(tmp_path, mle_epochs=1, gan_iterations=0)
    before = kpgan_jax.load(tmp_path).predict("On tabu search")
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(phase._Loop, "validate", None)
        run(tmp_path, gan_iterations=0)
    assert kpgan_jax.load(tmp_path).predict("On tabu search") == before
    assert_same_weights(run(tmp_path, gan_iterations=0), straight, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mle_epochs": 3}, "mle_epochs cannot rise, since the GAN stage is built on .* init_from="),
        ({"d_epochs": 3}, "d_epochs cannot rise alone"),
        ({"g_epochs": 1}, "g_epochs was 2, now 1"),
        ({"gan_iterations": 1}, "gan_iterations was 2, now 1"),
    ],
)
def test_a_change_that_cannot_take_effect_is_refused_and_nothing_is_written(run, straight, copy, settings, message):
    with pytest.raises(KpganError, match=message):
        run(copy, **settings)
    assert Workdir(copy).record() == straight.record()


def test_one_edited_record_is_other_data(run, copy, toy_settings, write):
    with open(toy_settings["train"]) as file:
        edited = write("edited.jsonl", file.read().replace("We study", "On", 1))
    with pytest.raises(KpganError, match="different train, valid or test data"):
        run(copy, train=edited)


def test_the_loops_stop_is_recorded_is_not_trained_again_and_can_be_lifted(run, copy, caplog, monkeypatch):
    stopped = run(copy, gan_iterations=3, gan_stop_margin=9.0)
    stop = stopped.record()["stops"]["gan"]
    assert stop["iteration"] == 3 and f"outscore generated ones by only {stop['margin']:.3f}" in stop["reason"]
    caplog.clear()
    with monkeypatch.context() as patch:
        patch.setattr("kpgan_jax.rewards.bert_lists.load_bert", None)
        run(copy, gan_iterations=3, gan_stop_margin=9.0)
    assert f"gan stopped early, {stop['reason']}; to go on, lower gan_stop_margin" in caplog.text
    lifted = run(copy, gan_iterations=3)
    assert list(lifted.iterations()) == [0, 1, 2, 3] and not lifted.stops()


def test_fine_tuning_that_only_harms_says_that_it_stopped_and_kept_the_old_weights(run, straight, tmp_path, caplog):
    settings = {"init_from": straight.path, "gan_iterations": 0, "mle_epochs": 9, "mle_learning_rate": 5.0}
    stopped = run(tmp_path, mle_patience=1, **settings)
    assert stopped.stops()["mle"]["reason"].startswith("at step 5 of 45, as validation did not improve")
    assert "the old weights are kept unchanged" in caplog.text and "to go on, raise mle_patience" in caplog.text
    assert_same_weights(stopped, straight, None)
    assert run(tmp_path, mle_patience=2, **settings).stops()["mle"]["step"] == 10


def test_a_gan_stage_that_gains_nothing_says_so(trained, toy_settings, caplog):
    fit(kpgan_jax.recipe("lancioni", workdir=trained[0], **toy_settings))
    assert "no GAN iteration beat iteration 0 on validation" in caplog.text
