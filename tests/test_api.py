import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.storage.workdir import Workdir

PAPER = {"title": "On Tabu Search", "abstract": "We study cache-design."}


def texts(predictions):
    return [[phrase.text for phrase in prediction.keyphrases] for prediction in predictions]


def rerun(workdir, settings, **overrides):
    return kpgan_jax.train(kpgan_jax.recipe("lancioni", workdir=workdir, **settings | overrides))


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "moved")


@pytest.mark.parametrize("decoding", ["greedy", "beam", "consensus"])
def test_the_toy_task_is_learned(trained, decoding):
    assert texts(trained[1].predict(PAPER, decoding=decoding)) == [["Tabu Search", "cache-design"]]


def test_each_iteration_has_a_checkpoint_and_metrics(trained):
    workdir = trained[0]
    assert list(Workdir(workdir).iterations()) == [0, 1, 2]
    assert (workdir / "iterations/2/discriminator").is_dir() and not (workdir / "progress").exists()
    lines = [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
    assert list(dict.fromkeys(line["phase"] for line in lines)) == ["mle", "iteration", "d0", "g1", "d1", "g2"]
    names = {name for line in lines for name in line}
    assert {"loss", "sampled_reward", "advantage_std", "accuracy", "valid_present_f1@m"} <= names
    assert list((workdir / "tensorboard").glob("events.*"))


def test_a_moved_model_loads_with_no_flags_to_the_same_predictions(trained, copy):
    assert kpgan_jax.load(copy).predict([PAPER]) == trained[1].predict([PAPER])


def test_each_iteration_stores_its_own_generator(toy_settings, tmp_path):
    # Barely trained, so that sampled and greedy lists differ and the advantages are not zero.
    rerun(tmp_path, toy_settings, mle_epochs=1, gan_iterations=1)
    first, last = (jax.tree.leaves(kpgan_jax.load(tmp_path, iteration).params) for iteration in (0, 1))
    assert any(not np.array_equal(*pair) for pair in zip(first, last, strict=True))


def test_the_mle_model_stays_best_unless_beaten(trained):
    workdir = Workdir(trained[0])
    assert workdir.iteration(0).record.served.metrics["valid_present_f1@m"] == 1 and workdir.best_iteration() == 0


def test_a_run_resumes_from_an_iteration_to_the_same_bits(trained, copy, toy_settings):
    shutil.rmtree(copy / "iterations/2")
    rerun(copy, toy_settings)
    jax.tree.map(np.testing.assert_array_equal, *(kpgan_jax.load(path, 2).params for path in (copy, trained[0])))
    assert (copy / "metrics.jsonl").read_text() == (trained[0] / "metrics.jsonl").read_text()


def test_the_loop_stops_once_generated_lists_score_as_real_ones(trained, toy_settings, tmp_path):
    rerun(tmp_path, toy_settings, init_from=trained[0], mle_epochs=0, gan_stop_margin=0.5)
    assert list(Workdir(tmp_path).iterations()) == [0, 1]
    assert kpgan_jax.load(tmp_path, 0).predict([PAPER]) == trained[1].predict([PAPER])


def test_another_configuration_or_other_data_is_refused(copy, toy_settings):
    with pytest.raises(KpganError, match=r"seed was 9527, now 1; dropout was 0.1, now 0.2"):
        rerun(copy, toy_settings, seed=1, dropout=0.2)
    with pytest.raises(KpganError, match="different train, valid or test data"):
        rerun(copy, toy_settings, train=None)


def test_another_vocabulary_is_refused(copy):
    stored = json.loads((copy / "vocabulary.json").read_text())
    (copy / "vocabulary.json").write_text(json.dumps(stored | {"words": stored["words"][::-1]}))
    with pytest.raises(KpganError, match="vocabulary.json: not the vocabulary"):
        kpgan_jax.load(copy)


def test_a_newer_format_a_missing_iteration_and_a_damaged_checkpoint_are_explained(copy):
    with pytest.raises(KpganError, match="no iteration 7; it has 0, 1, 2"):
        kpgan_jax.load(copy, 7)
    shutil.rmtree(copy / "iterations/1/generator")
    with pytest.raises(KpganError, match="iterations/1: the checkpoint cannot be read"):
        kpgan_jax.load(copy, 1)
    (copy / "run.json").write_text('{"format": 99}')
    with pytest.raises(KpganError, match="format 99 is newer"):
        kpgan_jax.load(copy)


def test_one_result_per_input_in_order_whatever_the_batch(trained):
    model = trained[1]
    results = model.predict(["", "?!", "🙂", PAPER | {"id": "x"}, "We study sparse coding. " * 150])
    assert [result.id for result in results] == [0, 1, 2, "x", 4]
    assert texts(results)[:4] == [[], [], [], *texts(model.predict([PAPER]))]
    assert model.predict([]) == []


def test_top_k_takes_the_best_of_a_ranked_list(trained):
    one, many = (trained[1].predict("Graph things on tabu and query", top_k)[0].keyphrases for top_k in (1, 50))
    scores = [phrase.score for phrase in many]
    assert one == many[:1] and scores == sorted(scores, reverse=True) and 0 < scores[-1] <= scores[0] <= 1


def test_an_untrained_model_gives_no_control_tokens(tmp_path, toy_settings):
    model = rerun(tmp_path, toy_settings, gan_iterations=0, mle_epochs=0)
    (found,) = texts(model.predict("We study 12 zorblats, twice.", top_k=200))
    assert len(found) > 10 and all(text and "<" not in text for text in found)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"mle_batch_size": 0}, "mle_batch_size must be at least 1"),
        ({"dropout": 1}, "dropout must be below 1"),
        ({"precision": "half"}, "one of auto, float32, bfloat16"),
        ({"seed": "1"}, "seed must be int"),
        ({"mle_epochs": float("nan")}, "finite"),
        ({"coverage": True}, "lone_phrases excludes"),
        ({"epochs": 1}, "recipe has no keyword epochs"),
    ],
)
def test_wrong_settings_are_refused(overrides, message):
    with pytest.raises(KpganError, match=message):
        kpgan_jax.recipe(**overrides)


def test_recipes_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        kpgan_jax.recipe("catseq").seed = 1
