"""Every recipe trains, restores and predicts."""

import itertools
import json
import shutil

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax.bert.loading import load_bert
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.recipes import RECIPES
from kpgan_jax.rewards import bert_phrases
from kpgan_jax.storage.workdir import Workdir

PAPER = {"title": "On Tabu Search", "abstract": "We study cache-design."}
PUBLISHED = sorted(RECIPES.keys() - {"default", "compact", "lancioni"})  # the others have tests of their own


def texts(predictions):
    return [{phrase.text for phrase in prediction.keyphrases} for prediction in predictions]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_recipe_learns_the_toy_task(name, toy_settings, tmp_path):
    iterations = min(RECIPES[name].gan_iterations, 1)
    settings = toy_settings | {"gan_iterations": iterations, "mle_batch_size": 12, "mle_epochs": 24}
    unread = {"hierarchical": ("bert",), "2rf1": ("bert", "d_", "gan_stop")}.get(RECIPES[name].discriminator, ())
    settings = {key: value for key, value in settings.items() if not key.startswith(unread)}
    if name == "swaminathan":
        settings["d_embedding_size"] = 8
    kpgan_jax.api.fit(kpgan_jax.recipe(name, workdir=tmp_path, **settings))
    assert list(Workdir(tmp_path).iterations()) == list(range(iterations + 1))
    assert texts(kpgan_jax.load(tmp_path, iterations).predict(PAPER)) == [{"Tabu Search", "cache-design"}]


@pytest.fixture(scope="module")
def default_settings(tmp_path_factory, toy_settings):
    plain = tmp_path_factory.mktemp("plain") / "plain.jsonl"
    plain.write_text('{"text": "On sparse coding. We study neural network."}\n' * 20)
    return toy_settings | {
        "gan_iterations": 1,
        "d_frozen_layers": 1,
        "g_samples": 3,
        "unlabelled": plain,
        "beam_size": 4,
        "tokens": "terms",
        "spelling_features": True,
        "case_dropout": 0.1,
        "overlap_score": 0.35,
    }


@pytest.fixture(scope="module")
def default_run(tmp_path_factory, default_settings, tiny_bert):
    folder = tmp_path_factory.mktemp("default")
    bert = shutil.copytree(tiny_bert, folder / "bert")
    kpgan_jax.api.fit(
        kpgan_jax.recipe(workdir=folder / "run", **default_settings | {"bert": bert, "context_bert": bert})
    )
    shutil.rmtree(bert)
    return folder / "run"


def test_the_default_recipe_learns_and_its_workdir_stands_alone(default_run):
    systems = [(0, True), (1, False), (1, True)]
    results = [kpgan_jax.load(default_run, *system).predict([PAPER, ""]) for system in systems]
    assert all(texts(found) == [{"Tabu Search", "cache-design"}, set()] for found in results)
    assert results[0] != results[1] != results[2]
    assert json.loads((default_run / "run.json").read_text())["data"]["documents"]["unlabelled"] == 20


def test_the_pass_before_the_g_steps_resumes_at_its_block(
    default_run, default_settings, tiny_bert, tmp_path, monkeypatch
):
    calls, share_out, blocks = itertools.count(1), bert_phrases.target_log_probs, Corpus.blocks

    def interrupted_in_the_second_block(*arguments):
        if next(calls) == 13:
            raise KeyboardInterrupt
        return share_out(*arguments)

    monkeypatch.setattr(Corpus, "blocks", lambda corpus, size=None: blocks(corpus, 10))
    monkeypatch.setattr(bert_phrases, "target_log_probs", interrupted_in_the_second_block)
    config = kpgan_jax.recipe(workdir=tmp_path, context_bert=tiny_bert, **default_settings)
    with pytest.raises(KeyboardInterrupt):
        kpgan_jax.api.fit(config)
    kpgan_jax.api.fit(config)
    assert next(calls) == 13 + 10 + 1
    assert not (tmp_path / "progress").exists()
    jax.tree.map(np.testing.assert_array_equal, *(kpgan_jax.load(path, 1).params for path in (tmp_path, default_run)))


def test_frozen_layers_stay_as_pretrained(default_run, tiny_bert):
    stored = kpgan_jax.load_discriminator(default_run, 1).params["params"]
    jax.tree.map(np.testing.assert_array_equal, stored["bert"], load_bert(tiny_bert).weights())
    assert np.any(stored["logit"]["bias"])


@pytest.mark.parametrize("rescore", [True, False])
def test_an_export_predicts_as_its_workdir_and_names_no_path_of_the_data(default_run, tmp_path, rescore):
    kpgan_jax.export(default_run, tmp_path / "model", 1, rescore)
    assert kpgan_jax.load(tmp_path / "model").predict(PAPER, 5) == kpgan_jax.load(default_run, 1, rescore).predict(
        PAPER, 5
    )
    assert (tmp_path / "model/discriminator.safetensors").exists() == rescore
    assert "jsonl" not in (tmp_path / "model/model.json").read_text()
    assert {path.suffix for path in (tmp_path / "model").rglob("*.*")} == {
        ".json",
        ".npz",
        ".safetensors",
        ".txt",
    }
    with pytest.raises(kpgan_jax.KpganError, match="exists already"):
        kpgan_jax.export(default_run, tmp_path / "model")


def test_fine_tuning_takes_the_models_settings_and_learns_new_words(default_run, tmp_path, write):
    papers = [
        {"title": f"On zeolite {index}x", "abstract": "We study pores.", "keyphrases": ["catalysis"]}
        for index in range(30)
    ]
    settings = {"train": write("new.jsonl", papers), "gan_iterations": 0, "mle_learning_rate": 0.02, "mle_epochs": 40}
    model = kpgan_jax.train(kpgan_jax.recipe(init_from=default_run, workdir=tmp_path / "run", **settings))
    old = Workdir(default_run).vocabulary()
    assert model.vocabulary.words[: model.vocabulary.outputs] == [*old.words[: old.outputs], "catalysis"]
    assert {*old.words, "zeolite"} <= set(model.vocabulary.words)
    assert model.predict({"title": "On zeolite", "abstract": "We study pores."}, 1)[0].keyphrases[0].text == "catalysis"
