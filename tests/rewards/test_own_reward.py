"""A reward of the user's own, passed as `train(config, reward=...)`."""

import shutil
import signal
from dataclasses import replace

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax import KpganError, Returns, Reward
from kpgan_jax.api import fit
from kpgan_jax.data.batches import pad_sources
from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.pipeline.searches import rollouts
from kpgan_jax.rewards.choice import choose_reward
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.journal import read_journal

G_STEPS = {"g_epochs": 1, "g_batch_size": 4, "g_learning_rate": 0.02}


class Word(Reward):
    """Pays `sign` for a rollout that has the word "search", and keeps the documents that it was shown."""

    def __init__(self, sign=1, stop_after=None):
        self.sign, self.stop_after, self.shown = sign, stop_after, []

    def score(self, document, keyphrases):
        self.shown.append(document)
        if len(self.shown) == self.stop_after:
            signal.raise_signal(signal.SIGINT)
        return self.sign * any("search" in phrase.split() for phrase in keyphrases)


class Other(Reward):
    def score(self, document, keyphrases):
        return len(keyphrases)


@pytest.fixture(scope="module", params=["catseq", "compact"], ids=["One2Seq", "One2One"])
def configure(request, tmp_path_factory, toy_settings):
    """Makes the configuration of a new copy of a run whose short MLE stage is done."""
    names = "train", "remove_duplicates", "embedding_size", "encoder_size", "precision", "mle_learning_rate"
    mle = {name: toy_settings[name] for name in names} | {"mle_epochs": 4, "mle_batch_size": 12, "mle_averaging": 0.0}
    mle |= {"max_length": 12} if request.param == "catseq" else {"encoder_layers": 1, "beam_size": 4}
    base = fit(kpgan_jax.recipe(request.param, workdir=tmp_path_factory.mktemp("mle"), gan_iterations=0, **mle))

    def configure(**settings):
        workdir = shutil.copytree(base, tmp_path_factory.mktemp("own") / "run")
        return kpgan_jax.recipe(request.param, workdir=workdir, **mle | G_STEPS | settings)

    return configure


@pytest.fixture(scope="module")
def rewarded(configure):
    config, reward = configure(), Word()
    kpgan_jax.train(config, reward=reward)
    return config, reward


def share_with_the_word(config, iteration):
    """Of the rollouts that an iteration's generator samples for the training documents."""
    model = kpgan_jax.load(config.workdir, iteration)
    corpus = model.featurise(encode_documents(kpgan_jax.read(config.train), model.vocabulary.words))
    sources, seeds = pad_sources(corpus, np.arange(16), (16, 16)), np.arange(16, dtype=np.uint32)
    drawn = rollouts(model.pipeline.generator, model.params, sources, seeds, 12, 32, False)
    return (np.asarray(drawn.ids) == corpus.words.index("search")).any(-1).mean()


def test_a_few_steps_move_the_generator_the_way_of_the_reward(rewarded):
    assert share_with_the_word(rewarded[0], 1) > share_with_the_word(rewarded[0], 0)


def test_the_generator_moves_the_way_of_the_reward(configure, toy_settings):
    papers = list(kpgan_jax.read(toy_settings["train"])) * 5  # many steps before the one validation
    seeking, shunning = (configure(unlabelled=papers, g_learning_rate=0.01) for _ in range(2))
    fit(seeking, Word(sign=1))
    fit(shunning, Word(sign=-1))
    before = share_with_the_word(seeking, 0)
    assert share_with_the_word(shunning, 1) < before / 2
    assert share_with_the_word(seeking, 1) > before * 2


def test_a_reward_can_put_its_parameters_into_its_name():
    reward = Word()
    assert reward.name == "Word"
    reward.name = "Word(0.5)"
    assert choose_reward(kpgan_jax.recipe("catseq"), reward)[0].discriminator == "own:Word(0.5)"


def test_the_reward_is_shown_the_documents_and_their_real_keyphrases(rewarded):
    for document in rewarded[1].shown:
        first, second = document.keyphrases
        assert document.text == f"on {first} . we study {second} ."


def test_unlabelled_documents_are_rewarded_unless_the_reward_needs_labels(configure):
    texts = [f"On tabu search {word}" for word in ("and", "we", "study", "design")]
    config, reward = configure(unlabelled=texts), Word()
    with pytest.raises(KpganError, match="a reward that needs no labels"):
        fit(config, type("Supervised", (Word,), {"needs_labels": True}))
    fit(config, reward)
    assert {(item.text, item.keyphrases) for item in reward.shown} == {(text.lower(), None) for text in texts}


@pytest.fixture
def with_ctrl_c():
    """A shell that runs the tests in the background tells them to ignore it."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


def test_a_stopped_run_resumes_only_with_its_reward_and_ends_with_the_same_bits(configure, rewarded, with_ctrl_c):
    config, (straight, reward) = configure(), rewarded
    with pytest.raises(KeyboardInterrupt):
        fit(config, Word(stop_after=len(reward.shown) // 2))
    assert not Workdir(config.workdir).latest_progress("g1").details["finished"]
    for wrong in (None, Other):
        with pytest.raises(KpganError, match=r"with the reward Word. Pass that as train\(config, reward="):
            fit(config, wrong)
    with pytest.raises(KpganError, match="the reward Word is not built in"):
        fit(Workdir(config.workdir).config)
    workdirs = fit(config, Word), fit(straight, Word)
    jax.tree.map(np.testing.assert_array_equal, *(kpgan_jax.load(path, 1).params for path in workdirs))
    assert read_journal(workdirs[0]) == read_journal(workdirs[1])


def test_such_a_run_is_exported_and_fine_tuned_without_the_reward(rewarded, tmp_path):
    config, export = rewarded[0], tmp_path / "export"
    kpgan_jax.export(config.workdir, export, 1)
    expected = kpgan_jax.load(config.workdir, 1).predict("On tabu search")
    assert kpgan_jax.load(export).predict("On tabu search") == expected
    with pytest.raises(KpganError, match="its reward, Word, does not learn"):
        kpgan_jax.load_discriminator(export)
    data = {"train": config.train, "remove_duplicates": False}
    tuned = fit(kpgan_jax.recipe(init_from=export, workdir=tmp_path / "tuned", mle_epochs=1, **data))
    assert {line["phase"] for line in read_journal(tuned)} == {"mle", "iteration"}


def per_token(make):
    """A reward whose `returns` gives `make(rows, samples, steps)`."""

    def returns(self, corpus, rows, rollouts):
        assert len(rollouts.ids) == len(rows)
        return make(len(rows), rollouts.ids.shape[1] - 1, rollouts.ids.shape[2])

    return type("PerToken", (Reward,), {"returns": returns})


def test_tokens_can_be_rewarded_one_by_one(configure):
    reward = per_token(lambda *shape: Returns(np.full(shape, 3), np.ones((shape[0], 1))))
    journal = read_journal(fit(configure(), reward))  # its last batch is not full
    means = [line["advantage_mean"] for line in journal if "advantage_mean" in line]
    assert 1.9 < min(means) <= max(means) == 2  # the end that is added to a phrase without one earns nothing


@pytest.mark.parametrize(
    "reward, message",
    [
        (per_token(lambda *shape: np.ones(shape)), "must return a kpgan_jax.Returns; got ndarray"),
        (per_token(lambda *shape: Returns(np.ones(shape)[:, 0], np.ones((4, 1)))), r"sampled the shape \(4, "),
        (per_token(lambda *shape: Returns(np.ones(shape), np.ones(4))), r"baseline the .* \(4, 1\); got \(4,\)"),
        (per_token(lambda *shape: Returns(np.full(shape, np.nan), np.ones((4, 1)))), "finite numbers, and sampled"),
        (type("Silent", (Reward,), {"score": lambda *_: None}), "Silent.score must return a number; got None"),
        (Word(sign=np.inf), "Word.score must return a finite number"),
    ],
)
def test_what_a_reward_gives_is_checked(configure, reward, message):
    with pytest.raises(KpganError, match=message):
        fit(configure(), reward)


@pytest.mark.parametrize(
    "reward, settings, message",
    [
        (len, {}, "must be a subclass of kpgan_jax.Reward"),
        (Reward, {}, "must define score"),
        (type("Needy", (Other,), {"__init__": lambda self, size: None}), {}, "Needy takes arguments"),
        (type("Picky", (Other,), {"paradigms": (kpgan_jax.ONE2ONE,)}), {}, "rewards only One2One"),
        (Other, {"discriminator": "hierarchical"}, "would be ignored, since a reward is given"),
        (Other, {"gan_iterations": 0}, "ignored without gan_iterations"),
        (Other, {"d_epochs": 3}, "d_epochs would be ignored without a discriminator that learns"),
    ],
)
def test_a_wrong_call_is_refused_before_any_training(tmp_path, reward, settings, message):
    config = replace(kpgan_jax.recipe("catseq", **settings), workdir=tmp_path / "run")
    with pytest.raises(kpgan_jax.UsageError, match=message):
        kpgan_jax.train(config, reward=reward)
    assert not (tmp_path / "run").exists()
