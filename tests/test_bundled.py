"""What users get with no model named."""

import json
import re
import shutil
import socket
from pathlib import Path

import pytest

import kpgan_jax
from kpgan_jax.preparation.sources import SAMPLE
from kpgan_jax.storage.models import BUNDLED
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import CHAN

PAPERS = [json.loads(line) for line in (SAMPLE / "test.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture(scope="module")
def model():
    def refuse(*arguments):
        raise AssertionError("the network was used")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", refuse)
        patch.setattr(socket, "getaddrinfo", refuse)
        yield kpgan_jax.load()


def texts(model, text, top_k=None):
    return [phrase.text for phrase in model.predict(text, top_k)[0].keyphrases]


def test_it_is_at_most_12_megabytes():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 12_000_000


def test_results_are_ranked_distinct_and_located(model):
    for paper, result in zip(PAPERS, model.predict(PAPERS, 30), strict=True):
        text, scores = f"{paper['title']}\n{paper['abstract']}", [phrase.score for phrase in result.keyphrases]
        assert len(scores) == 30 and scores == sorted(scores, reverse=True) and 0 <= scores[-1] <= scores[0] <= 1
        assert len({stem_phrase(CHAN(phrase.text)) for phrase in result.keyphrases}) == 30
        for phrase in result.keyphrases:
            assert phrase.text and "<" not in phrase.text and phrase.present == bool(phrase.spans)
            assert not phrase.present or phrase.text in [" ".join(text[slice(*span)].split()) for span in phrase.spans]


@pytest.mark.slow
def test_the_same_text_gives_the_same_result_alone_and_in_any_company(model):
    inputs = ["Sparse coding of natural images", *PAPERS, *PAPERS]
    together = [result.keyphrases for result in model.predict(inputs)]
    assert together == [model.predict(item)[0].keyphrases for item in inputs]
    many = [result.keyphrases for result in model.predict(inputs * 30)]
    assert many == many[: len(inputs)] * 30
    for ours, theirs in zip(many, together, strict=False):
        assert {item.text: item.score for item in ours} == pytest.approx(
            {item.text: item.score for item in theirs}, abs=1e-3
        )


def test_labels_are_not_needed(model):
    assert (
        "pruning" in " ".join(texts(model, {"title": "Pruning speech models", "abstract": "We prune heads."})).lower()
    )


def test_phrases_are_spelled_as_in_the_source(model):
    found = texts(model, "LiDAR odometry for UAVs over 5G links, after COVID-19, in C++", 30)
    assert {"LiDAR odometry", "UAVs", "5G", "COVID-19", "C++"} <= set(found)
    assert {"Schrödinger bridges", "β-decay"} <= set(texts(model, "\ufeffSchrödinger bridges for β-decay\r\n", 30))


def cases(model, name, top_k=None):
    """The text and the keyphrases of each record, by its id."""
    results = model.stream(kpgan_jax.read(Path(__file__).parent / "text" / "cases" / name), top_k)
    return {document.id: (document.text, result.keyphrases) for document, result in results}


def places(case):
    text, phrases = case
    return {phrase.text: [text[slice(*span)] for span in phrase.spans] for phrase in phrases}


def test_markup_is_read_as_the_text_it_stands_for(model):
    found = {name: places(case) for name, case in cases(model, "markup.jsonl").items()}
    assert found["html"]["k-means clustering"] == ["<i>k</i>-means clustering"] * 2
    assert found["entity"]["Naïve Bayes"] == ["Na&iuml;ve Bayes", "na&iuml;ve Bayes"]
    assert found["entity"]["R&D planning"] == ["R&amp;D planning"] * 2
    assert found["latex"]["k-means clustering"] == ["$k$-means clustering"]
    assert found["hyphen"]["tabu search"] == ["Tabu search", "ta-\nbu search"]
    for case in (*cases(model, "markup.jsonl", 30).values(), *cases(model, "treebank.jsonl", 30).values()):
        assert not [text for text in places(case) if re.search(r"(?i)[<>$\\;]|mml|math|[lr]rb|- ", text)]


def test_no_phrase_crosses_punctuation_and_the_list_is_not_left_short(model):
    for _, phrases in cases(model, "punctuation.jsonl", 10).values():
        assert len(phrases) == 10
        assert not [item.text for item in phrases if set(item.text) & set("?!:;") or item.text.count('"') % 2]
    assert all(phrases for _, phrases in cases(model, "punctuation.jsonl").values())


def test_a_number_is_the_one_that_the_paper_is_about(model):
    found = {name: places(case) for name, case in cases(model, "numbers.jsonl", 10).items()}
    assert found["gpt"]["GPT-4"] == ["GPT-4"] * 3 and "GPT-2" not in found["gpt"]
    assert found["diabetes"]["type 2 diabetes"] == ["Type 2 diabetes", "type 2 diabetes", "type 2 diabetes"]


def test_nothing_to_extract_gives_empty_lists(model):
    found = [bool(result.keyphrases) for result in model.predict(["", "?!", "🙂", "Sparse coding of images"])]
    assert found == [False, False, False, True]


@pytest.mark.slow
def test_the_end_of_a_long_text_is_read(model):
    text = "and so it was that they went on. " * 250 + "We study quantum annealing."
    found = {phrase.text: phrase.spans for phrase in model.predict(text)[0].keyphrases}
    assert found["quantum annealing"] == [(len(text) - 18, len(text) - 1)]


def test_it_finds_author_keyphrases_with_calibrated_scores(model, real_data):
    documents = list(kpgan_jax.read(real_data / "acm/valid.jsonl"))[:300]
    pairs = [
        (phrase.score, stem_phrase(CHAN(phrase.text)) in set(map(stem_phrase, document.gold())))
        for document, result in model.stream(documents)
        for phrase in result.keyphrases
    ]
    expected, hits = map(sum, zip(*pairs, strict=True))
    assert hits / len(pairs) > 0.3 and 0.75 < expected / hits < 1.25


def test_damaged_weights_and_a_newer_format_are_refused(tmp_path):
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    with (folder / "generator.safetensors").open("r+b") as file:
        file.seek(100_000)
        file.write(b"damage")
    with pytest.raises(kpgan_jax.KpganError, match="generator.safetensors: missing, or not the weights"):
        kpgan_jax.load(folder)
    (folder / "model.json").write_text('{"format": 99}')
    with pytest.raises(kpgan_jax.KpganError, match="format 99 is newer"):
        kpgan_jax.load(folder)


def test_a_hub_id_is_fetched_as_an_exported_folder(model, monkeypatch):
    import huggingface_hub

    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda name, allow_patterns: {"owner/model": BUNDLED}[name]
    )
    assert kpgan_jax.load("owner/model").predict(PAPERS[0]) == model.predict(PAPERS[0])


def test_absent_and_min_score_reach_the_model_from_evaluate(model):
    (report,) = kpgan_jax.evaluate(PAPERS, model, absent=2, top_k=3)
    assert (report["present"]["predicted"], report["absent"]["predicted"]) == (3, 2)
    (report,) = kpgan_jax.evaluate(PAPERS, model, min_score=1)
    assert report["all"]["predicted"] == 0
    with pytest.raises(kpgan_jax.UsageError, match="predictions cannot be combined with absent"):
        kpgan_jax.evaluate(PAPERS, predictions=[["a"]] * len(PAPERS), absent=0)


@pytest.mark.slow
def test_the_references_of_a_whole_paper_give_no_keyphrases(model):
    body = "We color graphs with a tabu search, and so it was that they went on. " * 90
    cited = "Doe, J. Quantum annealing. Journal of quantum annealing.\n" * 40
    assert "quantum annealing" in map(str.lower, texts(model, f"{body}\nRelated work\n{cited}", 10))
    assert "quantum annealing" not in map(str.lower, texts(model, f"{body}\nReferences\n{cited}", 10))
