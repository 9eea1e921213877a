"""Each built-in reward gives the better rollout more, and a g-step on it makes that rollout likelier."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax import recipe
from kpgan_jax.data.corpus import EOS_ID, PEOS_ID
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.pipeline.candidates import Candidate, CandidateTable
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.rewards.choice import choose_reward
from kpgan_jax.rewards.reward import BertFolders, RewardContext
from kpgan_jax.rewards.reward_model import RewardModel
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.training import g_steps
from kpgan_jax.training.state import initial_state

ROWS = np.array([0, 1])
SETTINGS = {"remove_duplicates": False, "precision": "float32", "d_batch_size": 2, "g_batch_size": 2}
WRONG = ("we",)  # every toy document holds it, and none as a keyphrase
CHANCE = 0.2


class Unigram:
    """A generator whose parameters are the log-probabilities of the words."""

    def apply(self, params, sources, targets):
        return params[targets.ids]


class Undecided(Pipeline):
    """Its generator gives a real keyphrase and a wrong one the same chance."""

    def generate(self, corpus, wanted=0):
        pairs = ((corpus.gold(row)[0], WRONG) for row in range(len(corpus)))
        ranked = [[Candidate(phrase, stem_phrase(phrase), CHANCE) for phrase in pair] for pair in pairs]
        return CandidateTable.of_lists(corpus, ranked)


@pytest.fixture
def built(toy_task, tiny_bert):
    """A recipe's reward with any discriminator still untrained, that one's parameters, and the reward's context."""

    def build(name, **settings):
        config = recipe(name, train=toy_task, **SETTINGS, **settings)
        data, (_, reward) = prepare(config, for_bert_reward=True), choose_reward(config, None)
        data = replace(data, train=data.train.take(np.array([0, 0])))
        reward.build(config, len(data.vocabulary.words), BertFolders(tiny_bert, tiny_bert))
        context = RewardContext(data, Undecided(Unigram(), None, config), lambda name, compute: compute())
        return reward, reward.initial_params() if isinstance(reward, RewardModel) else None, context

    return build


def exchanged_rollouts(corpus, ending):
    """In the first row a real phrase is sampled and the wrong one is greedy. In the second they change places."""
    ids = np.zeros((2, 2, 4), np.int32)
    for index, phrase in enumerate([WRONG, corpus.gold(0)[0]]):
        written = [*map(corpus.words.index, phrase), *ending]
        ids[0, index, : len(written)] = ids[1, 1 - index, : len(written)] = written
    return Rollouts(ids, ids, np.where(ids == EOS_ID, np.log(CHANCE), 0), (ids > 0).sum(-1))


@pytest.fixture
def outcome(monkeypatch):
    """The first tokens' returns and baselines, and the signs by which a g-step moves the real and the wrong phrase."""

    def step_on(reward, params, context, ending=(EOS_ID,)):
        corpus, config = context.data.train, context.pipeline.settings
        drawn, returns_of = exchanged_rollouts(corpus, ending), reward.for_g_steps(context, params)
        monkeypatch.setattr(g_steps, "rollouts", lambda *arguments: drawn)
        phase = g_steps.g_phase("g1", config, config, context, returns_of, None)
        state, _ = phase.step(initial_state(phase.optimiser, np.zeros(len(corpus.words), np.float32)), 0)
        returns, moved = returns_of(ROWS, drawn), np.sign(np.asarray(state.params)[drawn.ids[:, 1, 0]])
        return returns.sampled[:, 0, 0].tolist(), returns.baseline[:, 0].tolist(), moved.tolist()

    return step_on


def test_2rf1_pays_a_real_phrase_and_no_wrong_one(built, outcome):
    assert outcome(*built("catseq-2rf1"), ending=(PEOS_ID, EOS_ID)) == ([0.5, 0], [0, 0.5], [1, -1])


@pytest.mark.parametrize(
    ("name", "settings"),
    [("lancioni", {"bert_max_tokens": 32}), ("swaminathan", {"d_embedding_size": 8, "encoder_size": 8})],
    ids=["list", "hierarchical"],
)
def test_a_list_earns_its_discriminators_score_of_being_real(built, outcome, name, settings):
    reward, params, context = built(name, **settings)
    corpus = context.data.train
    real, wrong = (score.whole for score in reward.score_lists(params, corpus, [corpus.gold(0)[:1], [WRONG]]))
    sampled, baseline, moved = outcome(reward, params, context)
    assert abs(real - wrong) > 1e-4 and moved == ([1, -1] if real > wrong else [-1, 1])
    assert_allclose([sampled, baseline], [[real, wrong], [wrong, real]], atol=1e-6)


def test_the_phrase_reward_moves_probability_from_a_wrong_phrase_to_a_real_one(built, outcome):
    (real, wrong), baseline, moved = outcome(*built("default", bert_max_tokens=32, g_samples=1))
    assert real > 0 > wrong and baseline == [wrong, real] and moved == [1, -1]
    assert CHANCE * (np.exp(real) + np.exp(wrong)) == pytest.approx(2 * CHANCE)
