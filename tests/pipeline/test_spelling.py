import csv
import io
import re

import pytest

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Keyphrase, Prediction
from kpgan_jax.formats.readers import as_documents
from kpgan_jax.formats.writers import WRITERS
from kpgan_jax.pipeline.spelling import Speller
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import tokenise


def spelled(document, *phrases):
    speller = Speller(document)
    pairs = [(tuple(phrase.split()), stem_phrase(phrase.split())) for phrase in phrases]
    return [speller.keyphrase(*pair, 0.5) for pair in pairs if speller.can_spell(*pair)]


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
    assert texts_and_places(f"'On' {text}.", " ".join(tokenise(text))) == [(" ".join(text.split()), [text])]


def test_no_phrase_runs_from_the_title_into_the_body():
    assert spelled(Document(0, "deep", "learning", pretokenised=True), "deep learning") == []
    assert spelled(Document(0, "deep", "learning"), "deep . learning") == []


def test_no_digit_token_or_bare_punctuation_comes_out():
    assert spelled(Document(0, None, "a (b)"), "web <digit>", "(") == []


def written(form, text, phrase):
    file = io.StringIO()
    WRITERS[form]([(Document(text, text, ""), Prediction(text, [Keyphrase(phrase, 1.0, True, [(0, 3)])]))], file)
    return file.getvalue()


def test_text_stays_text_in_every_format():
    page = written("html", "<script>alert(1)</script>", "<img>")
    assert "<script" not in page and "<img" not in page and "<mark>&lt;sc</mark>ript" in page
    assert list(csv.reader(io.StringIO(written("csv", "=1+1", "@x"))))[1] == ["'=1+1", "'=1+1", "", "'@x"]
    assert "\x1b" not in written("text", "\x1b[2J", "\x1b[2J")
    assert written("lines", "a", "x;y") == "x y\n"


def test_csv_keeps_the_columns_of_every_record():
    records = [
        {"ID": "007", "Title": "A", "year": -5},
        {"ID": "8", "Title": "B", "tags": ["x", "y"], "predicted_keyphrases": "old"},
    ]
    file, found = io.StringIO(), [Keyphrase("a", 1.0, True, [])] * 2
    WRITERS["csv"]([(document, Prediction(0, found)) for document in as_documents(records, Columns())], file)
    assert file.getvalue().splitlines() == [
        "ID,Title,year,tags,predicted_keyphrases,predicted_keyphrases_new",
        "007,A,-5,,,a; a",
        "8,B,,x; y,old,a; a",
    ]


def test_the_terminal_view_highlights_overlapping_phrases_and_no_escape_of_the_texts_own(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    phrases, file = [Keyphrase("b c", 0.5, True, [(2, 5)]), Keyphrase("c d", 0.5, True, [(4, 7)])], io.StringIO()
    WRITERS["text"]([(Document(1, None, "a b c d \x1b[2J"), Prediction(1, phrases))], file)
    assert file.getvalue().splitlines()[0] == "[1] a \x1b[1;33mb c\x1b[0m\x1b[1;33m d\x1b[0m  [2J"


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
