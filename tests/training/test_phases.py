import json
import logging
from contextlib import closing
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax.data.corpus import UNK_ID
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.pipeline.building import build_generator, initial_generator
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.recipes import PUBLISHED
from kpgan_jax.rewards.bert_lists import BertListReward, separation
from kpgan_jax.rewards.reward import BertFolders, Returns, RewardContext
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.storage.workdir import FORMAT, Workdir
from kpgan_jax.training import phase as phase_module
from kpgan_jax.training.d_steps import d_phase
from kpgan_jax.training.g_steps import g_phase
from kpgan_jax.training.journal import Journal, read_journal
from kpgan_jax.training.mle import mle_phase
from kpgan_jax.training.validation import validate_f1


@pytest.fixture(scope="module")
def toy(toy_settings):
    config = kpgan_jax.recipe("lancioni", **toy_settings)
    data = prepare(config)
    generator, _ = build_generator(config, data.vocabulary)
    return config, generator, data, initial_generator(generator, 0)


@pytest.fixture(scope="module")
def mle(toy):
    config, generator, data, _ = toy
    return mle_phase(replace(config, mle_epochs=4), config, generator, data, None)


def run(phase, params, folder):
    folder.mkdir(exist_ok=True)
    (folder / "run.json").write_text(json.dumps({"format": FORMAT, "config": PUBLISHED.settings()}))
    with closing(Journal(folder)) as journal:
        return *phase_module.run_phase(phase, params, Workdir(folder), journal), read_journal(folder)


def context_of(toy):
    config, generator, data, params = toy
    return RewardContext(data, Pipeline(generator, params, config), lambda name, compute: compute())


def g_steps(toy, returns_of, **settings):
    config, context = replace(toy[0], **settings), context_of(toy)

    def validate(params):
        return validate_f1(replace(context.pipeline, params=params), context.data.valid)

    return g_phase("g", config, config, context, returns_of, validate)


def list_reward(config, generator, bert):
    reward = BertListReward()
    reward.build(config, generator.words, BertFolders(bert, bert))
    return reward


def test_policy_gradient_raises_a_known_reward(toy, tmp_path):
    _, _, data, params = toy
    wanted = data.vocabulary.words.index("tabu")

    def reward(rows, lists):
        return Returns.of_scores((lists.ids[: len(rows)] == wanted).mean(-1))

    phase = g_steps(toy, reward, g_epochs=12, g_learning_rate=0.02, g_patience=99)
    rewards = [line["sampled_reward"] for line in run(phase, params, tmp_path)[2] if "sampled_reward" in line]
    assert np.mean(rewards[:2]) < 0.15 and np.mean(rewards[-4:]) > 0.8


def test_a_constant_discriminator_gives_a_warning_and_changes_nothing(toy, tmp_path, caplog):
    params, phase = toy[3], g_steps(toy, lambda rows, lists: Returns.of_scores(np.full((len(rows), 2), 0.5)))
    with caplog.at_level(logging.WARNING):
        after, *_ = run(phase, params, tmp_path)
    assert "all advantages are zero" in caplog.text
    jax.tree.map(np.testing.assert_array_equal, after, params)


def test_a_non_finite_loss_names_its_step_and_the_run_resumes_to_the_same_bits(toy, mle, tmp_path, monkeypatch):
    monkeypatch.setattr(phase_module, "SAVE_EVERY_SECONDS", 0)
    params = toy[3]

    def failing_step(state, number):
        if number == 12:
            state = state._replace(params=jax.tree.map(lambda leaf: leaf * jnp.nan, state.params))
        return mle.step(state, number)

    with pytest.raises(kpgan_jax.KpganError, match="mle, step 13: non-finite loss"):
        run(replace(mle, step=failing_step), params, tmp_path / "broken")
    assert Workdir(tmp_path / "broken").latest_progress("mle").details["step"] == 12
    resumed, straight = run(mle, params, tmp_path / "broken"), run(mle, params, tmp_path / "straight")
    jax.tree.map(np.testing.assert_array_equal, resumed[0], straight[0])
    assert resumed[1:] == straight[1:]


def test_each_miss_halves_the_rate_patience_ends_the_phase_and_the_best_is_kept(toy, mle, tmp_path):
    losses, factors, snapshots = iter([3.0, 1.0, 2.0, 2.0, 0.0]), [], []

    def step(state, number):
        factors.append(float(state.rate_factor))
        return mle.step(state, number)

    def validate(params):
        snapshots.append(jax.tree.map(np.array, params))
        return Validation({"valid_loss": next(losses)})

    best, scores, _ = run(replace(mle, step=step, validate=validate, validate_every=1, patience=2), toy[3], tmp_path)
    assert factors == [1, 1, 1, 0.5] and scores.metrics == {"valid_loss": 1.0}
    jax.tree.map(np.testing.assert_array_equal, best, snapshots[1])


def test_discriminator_loss_on_literal_scores():
    metrics = separation(np.array([0.9, 0.2, 0.4, 0.0, 7.0, 7.0]), np.array([True] * 4 + [False] * 2))
    expected = {"loss": (0.01 + 0.36) / 2 + 0.04 / 2, "real_score": 0.65, "generated_score": 0.1, "accuracy": 0.75}
    assert metrics == pytest.approx(expected)


def test_discriminator_learns_to_tell_real_lists_from_an_untrained_generators(toy, tiny_bert, tmp_path):
    config = replace(toy[0], d_epochs=12, d_learning_rate=1e-2, d_patience=99)
    reward = list_reward(config, toy[1], tiny_bert)
    phase, objective = d_phase("d", config, config.seed, reward, context_of(toy), reward.initial_params())
    scores = run(phase, objective.params, tmp_path)[1].metrics
    assert scores["valid_accuracy"] > 0.9 and scores["valid_real_score"] - scores["valid_generated_score"] > 0.5


def test_real_and_generated_lists_share_one_form_and_equal_lists_are_scored_once(toy, tiny_bert, monkeypatch):
    config, generator, data, _ = toy
    reward, scored = list_reward(config, generator, tiny_bert), []
    score = reward.passage_scores
    monkeypatch.setattr(reward, "passage_scores", lambda *arguments: scored.append(score(*arguments)) or scored[-1])
    real = data.train.targets[0].tolist()
    ids = np.array([[[*real, 0], [*real[:-1], UNK_ID, real[-1]]]])
    lists = Rollouts(ids, ids, ids, np.array([[len(real), len(real) + 1]]))
    returns_of = reward.for_g_steps(context_of(toy), reward.initial_params())
    first, second = returns_of(np.array([0]), lists), returns_of(np.array([0]), lists)
    assert list(scored[0]) == reward.pieces.passages(data.train.source_tokens(0), [data.train.gold(0)])
    assert scored[1] == {}
    assert first.sampled.item() == first.baseline.item() == second.sampled.item() == second.baseline.item()
