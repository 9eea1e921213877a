import csv
import io

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Keyphrase, Prediction
from kpgan_jax.formats.readers import as_documents
from kpgan_jax.formats.writers import WRITERS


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
