import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax.data.corpus import EOS_ID, PEOS_ID, SEP_ID, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.pipeline.candidates import Candidate
from kpgan_jax.rewards.adaptive_f1 import AdaptiveF1Reward, adaptive_f1
from kpgan_jax.rewards.bert_phrases import target_log_probs
from kpgan_jax.rewards.hierarchical import phrase_returns, prefix_separation
from kpgan_jax.rewards.reward import Returns
from kpgan_jax.training.g_steps import join_samples

CORPUS = encode_documents([Document(0, None, "a b c", ("a", "b", "x"))], max_phrase_tokens=6)


def lists_of(*texts, steps=8):
    known = {word: index for index, word in enumerate(CORPUS.words)} | {";": SEP_ID, "|": PEOS_ID, ".": EOS_ID}
    ids = np.array([[[known[word] for word in text.split()] + [0] * (steps - len(text.split())) for text in texts]])
    return Rollouts(ids, ids, 0.0 * ids, np.array([[len(text.split()) for text in texts]]))


@pytest.mark.parametrize(
    ("predicted", "gold", "reward"),
    [
        ("a", "abcd", 1 / 4),
        ("axy", "abcd", 1 / 4),
        ("abxyzw", "abcd", 2 / 5),
        ("aa", "a", 2 / 3),
        ("a", "", 0),
        ("", "", 0),
    ],
)
def test_rf1_is_recall_and_then_f1_and_repeats_earn_nothing(predicted, gold, reward):
    assert adaptive_f1(predicted, gold) == pytest.approx(reward)


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("a ; b | x .", [1.5, 1.5, 1.5, 1.5, 1, 1]),
        ("a ; b .", [0.5] * 4),  # no <peos>: all of it is present
        ("a | x | c", [2 / 3] * 5),  # the first <peos> counts, and no <eos> is needed
    ],
)
def test_2rf1_pays_each_block_against_the_greedy_lists(sample, expected):
    returns = AdaptiveF1Reward().returns(CORPUS, np.array([0]), lists_of("a | .", sample))
    assert_allclose((returns.sampled[0, 0] - returns.baseline[0])[: len(expected)], expected)


def test_swaminathan_rewards_each_phrase_with_its_delimiter_against_the_greedy_mean():
    written = lists_of("a ; b .", "a b ; ; c .").of_row(0).tokens()
    returns = phrase_returns(np.array([[[0.2, 0.6, 9], [0.9, 0.1, 0.5]]]), [written], 7)
    assert_allclose(returns.sampled, [[[0.9, 0.9, 0.9, 0.1, 0.5, 0.5, 0]]])
    assert_allclose(returns.baseline, [[0.4]])


def test_swaminathan_loss_is_cross_entropy_after_each_phrase():
    chances = np.array([[[0.5, 0.8], [0.4, 0.4]], [[0.1, 0.1], [0.1, 0.1]]])
    is_phrase = jnp.array([[[True, True], [True, False]], [[False] * 2] * 2])
    metrics = prefix_separation(jnp.log(chances / (1 - chances)), is_phrase)
    loss = -(np.log(0.5) + np.log(0.8)) / 2 - np.log(0.6)
    assert metrics == pytest.approx({"loss": loss, "real_score": 0.8, "generated_score": 0.4, "accuracy": 1})


def test_the_target_shares_out_the_rescored_phrases_probability():
    found = [
        Candidate(("a",), "a", 0.3, logit=0),
        Candidate(("x",), "x", 0.2),
        Candidate(("b",), "b", 0.1, logit=0),
    ]
    target = target_log_probs(found, np.array([0.2, 0.9, 0.6]))
    assert {phrase: np.exp(value) for phrase, value in target.items()} == pytest.approx({("a",): 0.1, ("b",): 0.3})


def test_one2one_samples_are_joined_with_their_own_returns_as_long_as_there_is_room():
    lists = lists_of("c .", "a b .", "a a a", "c .", "b c .", steps=3)
    returns = Returns.of_scores(np.array([[1.0, 2, 3, 4, 5]]))
    ids, lengths, earned, baseline = join_samples(lists, returns, 10, needs_eos=True)
    assert " ".join(CORPUS.spell(ids[0])) == "a b <eos> a a a <eos> c <eos> <pad>" and lengths.tolist() == [9]
    # The <eos> that closes the unfinished sample was not drawn, so it has no advantage.
    assert (earned - baseline).tolist() == [[1, 1, 1, 2, 2, 2, 0, 3, 3, 0]]
