"""The GAN stage, after an MLE stage that is cut short so that much is left to learn."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from flax.traverse_util import flatten_dict

import kpgan_jax
from kpgan_jax.api import fit
from kpgan_jax.bert.loading import load_bert
from kpgan_jax.data.batches import Sources
from kpgan_jax.pipeline import one2one
from kpgan_jax.runtime import devices
from kpgan_jax.training.journal import read_journal

G_STEPS = {"gan_iterations": 1, "g_epochs": 40, "g_batch_size": 27, "g_learning_rate": 0.003, "g_patience": 99}
# An epoch of these has so few batches that its documents are in the same order on any device.
D_STEPS = {"d_epochs": 12, "d_batch_size": 14, "d_learning_rate": 0.01, "d_patience": 99, "d_weight_decay": 0}
# The neighbours' votes alone would solve the task, and validation would then keep the first weights.
PHRASES = {"neighbour_terms": 0, "context_layers": 0, "d_frozen_layers": 1, "g_samples": 4, "beam_size": 8}
GPU_COARSENESS = 8


@pytest.fixture(scope="module")
def run(toy_settings, two_layer_bert, tmp_path_factory):
    """The workdir of a recipe's run. Each is trained once."""
    without_bert = {key: value for key, value in toy_settings.items() if not key.startswith(("bert", "d_", "gan_stop"))}
    recipes = {
        "catseq-2rf1": without_bert | G_STEPS | {"mle_epochs": 3},
        "lancioni": toy_settings | G_STEPS | D_STEPS | {"mle_epochs": 3},
        "default": toy_settings | G_STEPS | D_STEPS | PHRASES | {"mle_epochs": 1, "bert": two_layer_bert},
    }

    @cache
    def run_of(name, **settings):
        return fit(kpgan_jax.recipe(name, **{"workdir": tmp_path_factory.mktemp(name)} | recipes[name] | settings))

    return run_of


@pytest.mark.parametrize(("name", "top_k"), [("catseq-2rf1", None), ("default", 2)])
def test_the_g_steps_improve_a_weak_generator_on_the_toy_task(run, toy_task, name, top_k):
    def f1_of_the_generator_alone(iteration):
        model = kpgan_jax.load(run(name), iteration, rescore=False)
        model = replace(model, pipeline=replace(model.pipeline, calibration=None))
        return kpgan_jax.evaluate(toy_task, model, top_k=top_k)[0]["all"]["f1@m"]

    assert f1_of_the_generator_alone(1) > f1_of_the_generator_alone(0) + 0.2


def test_the_generator_learns_to_write_lists_that_its_discriminator_takes_for_real(run):
    rewards = [line["sampled_reward"] for line in read_journal(run("lancioni")) if "sampled_reward" in line]
    assert np.mean(rewards[-4:]) > np.mean(rewards[:4]) + 0.2


def test_the_d_steps_change_the_upper_layer_and_leave_the_frozen_one_and_the_embeddings(run, two_layer_bert):
    pretrained = flatten_dict(load_bert(two_layer_bert).weights(), sep="/")
    trained = flatten_dict(kpgan_jax.load_discriminator(run("default"), 1).params["params"]["bert"], sep="/")
    changed = {name for name in pretrained if not np.array_equal(trained[name], pretrained[name])}
    upper = {name for name in pretrained if name.startswith("encoder/layer/1/")}
    # A key's bias shifts all of a query's scores alike, so its gradient is zero but for rounding.
    assert changed and changed | {"encoder/layer/1/attention/self/key/bias"} == upper


@pytest.mark.parametrize("name", ["lancioni", "default"])
def test_a_gpus_coarse_shapes_change_no_loss_and_no_prediction(run, toy_task, name, tmp_path, monkeypatch):
    def predictions():
        documents = [*list(kpgan_jax.read(toy_task))[:9], "On tabu search. " * 40]
        return [phrase for result in kpgan_jax.load(reference, 1).predict(documents) for phrase in result.keyphrases]

    def shard_and_note(batch):
        if isinstance(batch, Sources):
            shapes.add(batch.ids.shape)
        return shard(batch)

    # Packed rows are laid out by the device, so dropout would draw other masks.
    short = {"g_epochs": 1, "d_epochs": 1, "dropout": 0.0, "encoder_dropout": 0.0, "word_dropout": 0.0}
    reference, shapes, shard = run(name, **short), set(), devices.shard
    expected = predictions()
    monkeypatch.setattr(devices, "coarseness", lambda: GPU_COARSENESS)
    monkeypatch.setattr(devices, "shard", shard_and_note)
    lines = read_journal(run(name, **short, workdir=tmp_path))
    monkeypatch.setattr(one2one, "FEW_DOCUMENTS", 0)
    found = predictions()
    assert {"lancioni": (2, 512), "default": (4 * GPU_COARSENESS, 1024)}[name] in shapes
    assert {line["phase"] for line in lines} == {"mle", "d0", "g1", "iteration"}
    assert lines == [pytest.approx(line, abs=1e-3) for line in read_journal(reference)]
    assert found and [phrase.text for phrase in found] == [phrase.text for phrase in expected]
    assert [phrase.score for phrase in found] == pytest.approx([phrase.score for phrase in expected], abs=1e-3)
