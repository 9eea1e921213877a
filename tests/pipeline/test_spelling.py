import io
import re

import pytest

from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction
from kpgan_jax.formats.writers import WRITERS
from kpgan_jax.pipeline.spelling import Speller
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import CHAN


def spelled(document, *phrases):
    speller = Speller(document)
    pairs = [(tuple(phrase.split()), stem_phrase(phrase.split())) for phrase in phrases]
    return [found for pair in pairs if (found := speller.keyphrase(*pair, 0.5))]


def test_phrases_are_spelled_as_in_the_source():
    document = Document(0, "LiDAR odometry for UAVs", "over 5G links, after COVID-19, in C++")
    found = spelled(document, "lidar odometry", "uav", "5g link", "covid <digit>", "c", "robotics")
    assert [phrase.text for phrase in found] == ["LiDAR odometry", "UAVs", "5G links", "COVID-19", "C++", "robotics"]
    assert [phrase.present for phrase in found] == [True] * 5 + [False]
    assert all(document.text[slice(*phrase.spans[0])] == phrase.text for phrase in found[:5])


def test_all_occurrences_have_spans_and_the_exact_one_gives_the_spelling():
    (phrase,) = spelled(Document(0, None, "Networks: a network"), "network")
    assert (phrase.text, phrase.spans) == ("network", [(0, 8), (12, 19)])


def texts_and_places(text, *phrases):
    document = Document(0, None, text)
    return [(item.text, [text[slice(*span)] for span in item.spans]) for item in spelled(document, *phrases)]


@pytest.mark.parametrize(
    ("text", "phrase", "spelling", "places"),
    [
        ("GPT-2, then GPT 4, GPT-4 and GPT-4", "gpt <digit>", "GPT-4", ["GPT 4", "GPT-4", "GPT-4"]),
        ("C, C#, C++ and C++", "c", "C++", ["C++", "C++"]),
        ("C++, C and C", "c", "C", ["C", "C"]),
        ("a graph, Graphs, graphs", "graph", "graphs", ["graph", "Graphs", "graphs"]),
        ("lidar, LiDAR, LiDAR", "lidar", "LiDAR", ["lidar", "LiDAR", "LiDAR"]),
        ("optimal optimal optimization", "optimization", "optimization", ["optimization"]),
        ("optimal optimal optimization", "optimize", "optimal", ["optimal", "optimal"]),
        ("AIDS, aid, aid and AIDS", "aids", "AIDS", ["AIDS", "AIDS"]),
        ("SARS, not SAR or SAR", "sars", "SARS", ["SARS"]),
        ("lets us and us in the US", "us", "US", ["US"]),
        ("a UAV, a UAV and UAVs", "uavs", "UAV", ["UAV", "UAV", "UAVs"]),
        ("THE WEB AS A GRAPH. The web", "web", "web", ["WEB", "web"]),
        ("it is IT, and it is", "it", "IT", ["IT"]),
        ("deep? Learning, deep: Learning, deep learning", "deep learning", "deep learning", ["deep learning"]),
        ("<p><i>k</i>-means</p>", "k means", "k-means", ["<i>k</i>-means"]),
        ("<b>low CO<sub>2</sub></b>", "co2", "CO2", ["CO<sub>2</sub>"]),
        ("by $\\ell_1$ norm", "l1 norm", "ℓ1 norm", ["$\\ell_1$ norm"]),
        ("R&amp;D, ta-\nbu", "r d", "R&D", ["R&amp;D"]),
        ("R&amp;D, ta-\nbu", "tabu", "tabu", ["ta-\nbu"]),
    ],
)
def test_a_phrase_is_one_term_in_its_usual_spelling(text, phrase, spelling, places):
    assert texts_and_places(text, phrase) == [(spelling, places)]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        *((f"deep{mark} learning", "deep learning") for mark in "?!:;？：[]{}»⟩•…"),
        ("deep — learning", "deep learning"),
        *((f"{left}deep{right} learning", "deep learning") for left, right in ('""', "“”", "‘’", "„“", "«»")),
        *((f"deep {left}learning{right}", "deep learning") for left, right in ('""', "“”", "‘’", "[]")),
        ("'deep' learning", "deep ' learning"),
        ("``deep'' learning", "deep learning"),
        ('"deep" "learning"', "deep learning"),
        ("deep (learning)", "deep ( learning"),
        ("(deep) (learning)", "deep ) ( learning"),
        ("anything", "deep ( learning"),
        ("deep\n\nlearning", "deep learning"),
        ("<h1>deep</h1><p>learning</p>", "deep learning"),
    ],
)
def test_no_phrase_crosses_a_boundary(text, phrase):
    assert texts_and_places(text, phrase) == []


@pytest.mark.parametrize(
    "text",
    ["Bayes' rule", "users’ needs", "Occam's razor", 'the "social" web', "a 'soft' set", "O(n) time", "web\nsearch"],
)
def test_apostrophes_and_matched_marks_are_no_boundary(text):
    assert texts_and_places(f"'On' {text}.", " ".join(CHAN(text))) == [(" ".join(text.split()), [text])]


def test_no_phrase_runs_from_the_title_into_the_body():
    assert spelled(Document(0, "deep", "learning", pretokenised=True), "deep learning") == []
    assert spelled(Document(0, "deep", "learning"), "deep . learning") == []


def test_no_digit_token_or_bare_punctuation_comes_out():
    assert spelled(Document(0, None, "a (b)"), "web <digit>", "(") == []


def test_highlights_fall_on_the_input_as_given(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    document = Document(1, "On <i>k</i>-means", "<p>For R&amp;D plans</p>")
    results = [(document, Prediction(1, spelled(document, "k means", "r d")))]
    terminal, page = io.StringIO(), io.StringIO()
    WRITERS["text"](results, terminal)
    WRITERS["html"](results, page)
    assert re.findall("\x1b.1;33m(.*?)\x1b", terminal.getvalue()) == ["<i>k</i>-means", "R&amp;D"]
    assert re.findall("<mark>(.*?)</mark>", page.getvalue()) == ["&lt;i&gt;k&lt;/i&gt;-means", "R&amp;amp;D"]
