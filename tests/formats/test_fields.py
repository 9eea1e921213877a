"""Which fields are read, which values count as missing, and the shapes that a collection can have."""

import json
import re

import pandas
import pytest

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.config.sections import Columns
from kpgan_jax.formats.readers import as_documents

PAPERS = [("Tabu search", "We color graphs."), ("Pruning", "We prune heads.")]
RECORDS = [{"title": title, "abstract": abstract} for title, abstract in PAPERS]
FRAME = pandas.DataFrame(RECORDS)
LONG = "We color large sparse graphs with a tabu search. " * 4


def texts(documents):
    return [(document.title, document.body) for document in documents]


def one(record):
    (document,) = as_documents([record], Columns())
    return document


@pytest.mark.parametrize(
    "value",
    [
        *(FRAME.to_dict(orient) for orient in ("list", "dict", "split", "index")),
        json.loads(FRAME.to_json(orient="table")),
        {"status": "ok", "message": {"facets": {}, "items": RECORDS}},
        {"title": "My library", "papers": RECORDS},
    ],
)
def test_each_shape_of_a_collection_gives_its_records(write, value):
    assert texts(as_documents(value, Columns())) == PAPERS
    for indent in (None, 2):
        assert texts(kpgan_jax.read(write("a.json", json.dumps(value, indent=indent)))) == PAPERS


def test_lines_can_be_pages(write):
    assert texts(kpgan_jax.read(write("a.jsonl", [{"meta": {}, "results": RECORDS}] * 2))) == PAPERS * 2


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"document": ["We", "color", "graphs"]}, (None, "We color graphs")),
        ({"title": ["Tabu search"], "abstract": "We color."}, ("Tabu search", "We color.")),
        ({"id": 1, "title": ["Tabu", "search"], "abstract": ["We", "color"]}, ("Tabu search", "We color")),
    ],
)
def test_lists_of_tokens_are_one_record(record, expected):
    assert texts(as_documents(record, Columns())) == [expected]


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(KpganError, match="differ in length: 2 in title, 3 in abstract"):
        as_documents({"title": ["Tabu search", "Graph cuts"], "abstract": ["a b", "c d", "e f"]}, Columns())


@pytest.mark.parametrize("mark", ["NA", "N/A", "nan", "null", "None", "[No abstract available]", float("nan"), None])
def test_a_mark_for_a_missing_abstract_is_no_text(mark):
    assert one({"title": "Hashing", "abstract": mark}).text == "Hashing\n"


@pytest.mark.parametrize(
    ("value", "keyphrases"),
    [
        ([1984, None, "novels"], ("1984", "novels")),
        ([{"keyword": "hashing", "score": 1}], ("hashing",)),
        ("NA", ()),
        ({"odd": {}}, None),
        (True, None),
    ],
)
def test_no_form_of_keyphrases_stops_a_prediction(value, keyphrases):
    assert one({"title": "Hashing", "keywords": value}).keyphrases == keyphrases


@pytest.mark.parametrize(
    ("record", "warning"),
    [
        ({"title": "Tabu", "source_text": "We color."}, "no abstract, and the text in 'source_text' is not read"),
        (
            {"title": "Tabu", "abstract": "", "author_summary": LONG},
            "'author_summary' is not read; .*--abstract_column",
        ),
        ({"name": "Tabu search", "abstract": "We color."}, "no title, and the text in 'name' .*--title_column"),
    ],
)
def test_text_that_may_be_the_missing_part_is_named_once(caplog, record, warning):
    assert len(list(as_documents([record] * 3, Columns()))) == 3
    (message,) = caplog.messages
    assert re.search(warning, message)


@pytest.mark.parametrize(
    "record",
    [
        {"title": "Tabu", "abstract": "We color.", "notes": LONG},
        {"title": "Tabu", "abstract": "", "references": LONG, "journal": "Journal of Examples"},
        {"text": "We color.", "year": 2020, "doi": "10.1/x"},
    ],
)
def test_other_fields_bring_no_warning(caplog, record):
    assert one(record).text and not caplog.messages
