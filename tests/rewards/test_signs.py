"""What the g-steps get from each built-in reward: more for the better rollout, and the greedy one's as the baseline.

That training on these rewards improves a generator is tested in training/test_gan.py.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax import recipe
from kpgan_jax.data.corpus import EOS_ID, PEOS_ID
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.pipeline.candidates import Candidate
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.rewards.choice import choose_reward
from kpgan_jax.rewards.reward import BertFolders, RewardContext
from kpgan_jax.text.stems import stem_phrase

ROWS = np.array([0, 0])
WRONG = ("we",)  # every toy document holds it, and none as a keyphrase
CHANCE = 0.2


class Undecided(Pipeline):
    """Its generator gives a real keyphrase and a wrong one the same chance."""

    def generate(self, corpus, wanted=0):
        pairs = ((corpus.gold(row)[0], WRONG) for row in range(len(corpus)))
        return [[Candidate(phrase, stem_phrase(phrase), CHANCE) for phrase in pair] for pair in pairs]


@pytest.fixture
def built(toy_task, tiny_bert):
    """A recipe's reward with any discriminator still untrained, that one's parameters, and the reward's context."""

    def build(name, **settings):
        config = recipe(name, train=toy_task, remove_duplicates=False, precision="float32", **settings)
        data, (_, reward) = prepare(config, for_bert_reward=True), choose_reward(config, None)
        reward.build(config, len(data.vocabulary.words), BertFolders(tiny_bert, tiny_bert))
        context = RewardContext(data, Undecided(None, None, config), lambda name, compute: compute())
        return reward, reward.initial_params() if reward.learns else None, context

    return build


def first_returns(reward, params, context, ending=(EOS_ID,)):
    """The first token's return and baseline, with the real phrase sampled and the wrong one greedy, and reversed."""
    corpus, ids = context.data.train, np.zeros((2, 2, 4), np.int32)
    for index, phrase in enumerate([WRONG, corpus.gold(0)[0]]):
        written = [*map(corpus.words.index, phrase), *ending]
        ids[0, index, : len(written)] = ids[1, 1 - index, : len(written)] = written
    log_probs = np.where(ids == EOS_ID, np.log(CHANCE), 0)
    returns = reward.for_g_steps(context, params)(ROWS, Rollouts(ids, ids, log_probs, (ids > 0).sum(-1)))
    return returns.sampled[:, 0, 0], returns.baseline[:, 0]


def test_2rf1_pays_a_real_phrase_and_no_wrong_one(built):
    sampled, baseline = first_returns(*built("catseq-2rf1"), ending=(PEOS_ID, EOS_ID))
    assert sampled.tolist() == [0.5, 0] and baseline.tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lancioni", {"bert_max_tokens": 32}),
        ("swaminathan", {"d_embedding_size": 8, "encoder_size": 8, "d_batch_size": 2, "g_batch_size": 2}),
    ],
    ids=["list", "hierarchical"],
)
def test_a_list_earns_its_discriminators_score_of_being_real(built, name, settings):
    reward, params, context = built(name, **settings)
    corpus = context.data.train
    real, wrong = (
        score.whole for score in reward.score_lists(params, corpus.take(ROWS), [corpus.gold(0)[:1], [WRONG]])
    )
    assert abs(real - wrong) > 1e-4
    assert_allclose(first_returns(reward, params, context), [[real, wrong], [wrong, real]], atol=1e-6)


def test_the_phrase_reward_moves_probability_from_a_wrong_phrase_to_a_real_one(built):
    (real, wrong), baseline = first_returns(*built("default", bert_max_tokens=32))
    assert real > 0 > wrong and baseline.tolist() == [wrong, real]
    assert CHANCE * (np.exp(real) + np.exp(wrong)) == pytest.approx(2 * CHANCE)
