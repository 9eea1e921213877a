"""Whatever holds the data or the predictions, the scores are those of the same content in files."""

import datasets
import pandas
import polars
import pyarrow
import pyarrow.dataset
import pytest

import kpgan_jax
from kpgan_jax import Document, Keyphrase, KpganError, Prediction, UsageError, evaluate
from kpgan_jax.config.in_memory import InMemory
from kpgan_jax.config.sections import Columns
from kpgan_jax.formats.arrivals import bursts
from kpgan_jax.formats.readers import as_documents

PAPERS = [
    {"id": "a", "title": "Tabu search", "abstract": "We color graphs.", "keyphrases": ["tabu search", "coloring"]},
    {"id": "b", "title": "Cache design", "abstract": None, "keyphrases": ["cache design"]},
    {"id": "c", "title": "Sparse coding", "abstract": "Of images.", "keyphrases": ["images", "vision"]},
]
LISTS = [["tabu search", "graphs"], [], ["images"]]
RECORDS = [{"id": paper["id"], "keyphrases": phrases} for paper, phrases in zip(PAPERS, LISTS, strict=True)]
TABLES = {
    "list": list,
    "iterator": iter,
    "pandas": pandas.DataFrame,
    "pandas of arrays": lambda rows: pyarrow.Table.from_pylist(rows).to_pandas(),
    "polars": polars.DataFrame,
    "lazy": polars.LazyFrame,
    "series of structs": polars.Series,
    "table": pyarrow.Table.from_pylist,
    "batch": pyarrow.RecordBatch.from_pylist,
    "reader": lambda rows: pyarrow.Table.from_pylist(rows).to_reader(max_chunksize=2),
    "arrow data set": lambda rows: pyarrow.dataset.dataset(pyarrow.Table.from_pylist(rows)),
    "array of structs": pyarrow.array,
    "datasets": datasets.Dataset.from_list,
}
COLUMNS = [pandas.Series, polars.Series, pyarrow.array, lambda cells: pyarrow.chunked_array([cells])]


def results(ids):
    return [
        Prediction(identifier, [Keyphrase(text, 1.0, True, []) for text in phrases])
        for identifier, phrases in zip(ids, LISTS, strict=True)
    ]


@pytest.fixture
def expected(write):
    (report,) = evaluate(write("gold.jsonl", PAPERS), predictions=write("found.jsonl", RECORDS))
    assert report["all"]["recall@m"] == pytest.approx(1 / 3)
    return [report | {"data": "data"}]


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_any_table_holds_data_and_predictions(expected, table):
    assert evaluate(table(PAPERS), predictions=table(RECORDS[::-1])) == expected
    first, second = evaluate([table(PAPERS), table(PAPERS[:1])], predictions=[table(RECORDS), LISTS[:1]])
    assert [first | {"data": "data"}] == expected and (second["data"], second["documents"]) == ("data[1]", 1)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_training_can_read_any_table_twice(table):
    held = InMemory(table(PAPERS))
    for _ in range(2):
        assert list(as_documents(held.records, Columns())) == list(as_documents(PAPERS, Columns()))


@pytest.mark.parametrize("column", COLUMNS)
def test_any_column_holds_texts_or_predictions(expected, column):
    assert [document.text for document in as_documents(column(["a b", None]), Columns())] == ["a b", ""]
    table = {"title": column(["a b", "c d"]), "abstract": column(["e f", "g h"])}
    assert [document.text for document in as_documents(table, Columns())] == ["a b\ne f", "c d\ng h"]
    assert evaluate(PAPERS, predictions=column(LISTS)) == expected
    assert evaluate(PAPERS, predictions=column(["tabu search; graphs", None, "images"])) == expected


@pytest.mark.parametrize("name", ["polars", "lazy", "table", "arrow data set"])
def test_a_long_table_is_read_whole_and_in_one_burst(name):
    table = TABLES[name]([{"text": str(number)} for number in range(2100)])
    (burst,) = map(list, bursts(table, as_documents(table, Columns())))
    assert [document.text for document in burst] == list(map(str, range(2100)))


def test_lists_results_and_streamed_pairs_are_predictions(expected):
    documents = list(as_documents(PAPERS, Columns()))
    pairs = list(zip(documents, results("abc"), strict=True))
    beside_gold = [paper | {"predicted_keyphrases": found} for paper, found in zip(PAPERS, LISTS, strict=True)]
    for form in (LISTS, map(tuple, LISTS), results("abc")[::-1], pairs, beside_gold):
        assert evaluate(documents, predictions=form) == expected
    assert evaluate(PAPERS, predictions=[result.keyphrases for result in results("abc")]) == expected
    for form in (LISTS, [LISTS]):
        assert evaluate([PAPERS], predictions=form)[0]["all"] == expected[0]["all"]


def test_a_reading_keeps_its_name_and_its_skipped_records(write):
    path = write("gold.jsonl", [*PAPERS, 3])
    read = evaluate(kpgan_jax.read(path, skip_bad_records=True), predictions=RECORDS)
    assert read == evaluate(path, predictions=RECORDS, skip_bad_records=True)
    assert read[0]["left_out"]["records"]["unreadable"] == 1


def test_a_model_scores_as_its_results_do(trained):
    frame, model = polars.DataFrame(PAPERS), trained[1]
    assert evaluate(frame, model) == evaluate(PAPERS, predictions=model.predict(frame))


def test_positions_are_not_taken_for_the_ids_of_a_shuffled_table():
    shuffled = [paper | {"id": number} for paper, number in zip(PAPERS, (2, 0, 1), strict=True)]
    with pytest.raises(KpganError, match="ids are their positions"):
        evaluate(shuffled, predictions=results(range(3)))
    numbered = [paper | {"id": number} for number, paper in enumerate(PAPERS)]
    assert evaluate(numbered[::-1], predictions=results(range(3)))[0]["all"]["recall@m"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        ([PAPERS[0], "more.jsonl"], {}, UsageError, "mixes records with 'more.jsonl'"),
        ([{"text": ["a b", "c d"], "keyphrases": [["a"], ["c"]]}], {}, UsageError, "a record or a mapping of columns"),
        (datasets.DatasetDict(test=datasets.Dataset.from_list(PAPERS)), {}, UsageError, "whole tables, under 'test'"),
        ([Document(0, "a", "b", ("a",))], {"keyphrase_column": "x"}, UsageError, "give keyphrase_column to"),
        ([PAPERS, [{"x": 1}]], {}, KpganError, r"data\[1]: record 0: a record needs"),
        (pandas.Series(["a text"]), {}, KpganError, "no record has keyphrases"),
        ([PAPERS, PAPERS], {"predictions": LISTS}, UsageError, "got 3 for 2"),
        ([PAPERS] * 3, {"predictions": LISTS}, KpganError, "A string names a file"),
        (PAPERS, {"predictions": ["a; b", "c", "d"]}, KpganError, "A string names a file"),
        (PAPERS, {"predictions": [["a"], "b", ["c"]]}, UsageError, "mixes single documents"),
        (PAPERS, {"predictions": {"a": ["x"]}}, UsageError, "a list with an item for each document"),
        (PAPERS, {"predictions": LISTS[:2]}, KpganError, "2 predictions for 3 documents"),
        (PAPERS, {"predictions": []}, KpganError, "0 predictions for 3 documents"),
        (PAPERS, {"predictions": [{"a"}, {"b"}, {"c"}]}, KpganError, "item 0: expected a result"),
        (PAPERS, {"predictions": [[1], [], []]}, KpganError, "item 0: keyphrases must be a list of strings"),
        (PAPERS, {"predictions": [{"id": "a"}]}, KpganError, "needs the field keyphrases"),
    ],
)
def test_what_could_be_misread_is_refused(data, options, error, message):
    with pytest.raises(error, match=message):
        evaluate(data, **options)
