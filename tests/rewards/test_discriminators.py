"""`load_discriminator(model).score` and `score_phrases`, for every kind."""

import math
from pathlib import Path
from statistics import fmean

import pytest

import kpgan_jax
from kpgan_jax import KpganError

PAPER = {"title": "On tabu search", "abstract": "We study cache design."}
REAL, POOR = ["tabu search", "cache design"], ["we", "on on study we . on we study . ."]


@pytest.fixture(scope="module", params=["list", "hierarchical", "phrase"])
def model(request, tmp_path_factory, toy_settings):
    """Of a run whose discriminator was trained against a poor generator."""
    names = "train", "remove_duplicates", "embedding_size", "encoder_size", "precision"
    settings = {name: toy_settings[name] for name in names} | {"mle_epochs": 0, "gan_iterations": 1, "g_epochs": 0}
    settings |= {"d_epochs": 8, "d_patience": 8, "d_batch_size": 6, "d_learning_rate": 0.01}
    bert = {"bert": toy_settings["bert"], "bert_max_tokens": 64}
    recipe, further = {
        "list": ("lancioni", bert | {"max_length": 12}),
        "hierarchical": ("swaminathan", {"d_embedding_size": 8, "max_length": 12}),
        "phrase": ("compact", bert | {"encoder_layers": 1, "d_frozen_layers": 0}),
    }[request.param]
    return kpgan_jax.train(kpgan_jax.recipe(recipe, workdir=tmp_path_factory.mktemp("gan"), **settings | further))


@pytest.fixture(scope="module")
def discriminator(model):
    return kpgan_jax.load_discriminator(model)


def test_it_is_the_first_one_although_the_run_serves_iteration_0(model, discriminator):
    assert (model.iteration, discriminator.iteration, discriminator.kind) == (0, 1, model.config.discriminator)
    with pytest.raises(KpganError, match="iteration 0 is the MLE generator.*name iteration 1"):
        kpgan_jax.load_discriminator(model.path, 0)


def test_real_lists_outscore_poor_ones(model, discriminator):
    papers = list(kpgan_jax.read(model.config.train))[:8]
    real = discriminator.score(papers, [paper.keyphrases for paper in papers])
    poor = discriminator.score(papers, [POOR] * len(papers))
    assert fmean(real) > fmean(poor) + 0.2


def test_any_document_and_list_get_a_score_that_batch_mates_do_not_change(discriminator):
    long = {"title": "On tabu search", "abstract": "We study cache design. " * 400}
    pairs = [(PAPER, REAL), (PAPER, []), (PAPER, REAL * 40), (long, REAL), ("", REAL), ("", []), (PAPER, ["a " * 90])]
    together = discriminator.score(*zip(*pairs, strict=True))
    alone = [score for document, phrases in pairs for score in discriminator.score([document], [phrases])]
    assert together == pytest.approx(alone, abs=1e-5) and all(map(math.isfinite, together))
    assert discriminator.score([], []) == []


def test_each_phrase_has_its_place_and_one_with_no_words_changes_nothing(discriminator):
    plain, gapped = ["tabu search", "we"], ["", "tabu search", "<unk>", " ", "we"]
    assert discriminator.score(PAPER, [gapped]) == discriminator.score(PAPER, [plain])
    if discriminator.kind == "list":
        with pytest.raises(KpganError, match="scores only whole lists"):
            discriminator.score_phrases(PAPER, [REAL])
        return
    lists = [plain, gapped, [], plain * 20, ["query expansion"]]
    (first, second), with_gaps, empty, many, (absent,) = discriminator.score_phrases([PAPER] * 5, lists)
    assert first != second and empty == []
    assert with_gaps == pytest.approx([None, first, None, None, second], abs=1e-5)
    if discriminator.kind == "phrase":
        assert many == pytest.approx([first, second] * 20, abs=1e-5) and absent is None
    else:
        assert [score is None for score in many] == [False] * 16 + [True] * 24 and 0 <= absent <= 1


def test_predictions_are_scored_as_their_texts_are(discriminator):
    result = kpgan_jax.Prediction(0, [kpgan_jax.Keyphrase(text, 1.0, True, []) for text in REAL])
    assert discriminator.score(PAPER, [result]) == discriminator.score(PAPER, [REAL])


@pytest.mark.parametrize("lists", [REAL[0], REAL, [None], [[1]], [REAL, REAL], None])
def test_anything_but_one_list_for_each_document_is_refused(discriminator, lists):
    with pytest.raises(kpgan_jax.UsageError, match="list of phrases for each document"):
        discriminator.score(PAPER, lists)


def test_an_export_keeps_it_if_asked(model, discriminator, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = discriminator.score([PAPER] * 2, [REAL, POOR])
    for folder, quantise, error in (("kept", False, 1e-6), ("small", True, 0.02)):
        kpgan_jax.export(model.path, folder, 1, quantise=quantise, keep_discriminator=True)
        scores = kpgan_jax.load_discriminator(folder).score([PAPER] * 2, [REAL, POOR])
        assert scores == pytest.approx(expected, abs=error)
    kpgan_jax.export(model.path, "plain", 1)
    with pytest.raises(KpganError, match="exported without keep_discriminator"):
        kpgan_jax.load_discriminator("plain")
    with pytest.raises(KpganError, match="name iteration 1"):
        kpgan_jax.export(model.path, "first", keep_discriminator=True)
    assert not Path("first").exists()
