"""Small files with the oddities of real exports, and what each must give."""

import json
from pathlib import Path

import pytest

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.formats.records import MOST_CHARACTERS

CASES = Path(__file__).parent / "cases"
TABU = "Tabu search for graph coloring", "We color large sparse graphs with a tabu search."
PRUNING = "Pruning speech models", "We prune attention heads in speech models."
CODING = "Sparse coding of images", "A dictionary is learned from image patches."
SECTIONS = f"Background: Timetables are hard. Methods: {TABU[1]} Results: Fewer colors are needed."
# The title and abstract of each paper, and then its keyphrases.
PAPERS = {
    "pubmed-set.txt": [(*TABU, "tabu search"), (*PRUNING, "pruning"), (*CODING, "sparse coding")],
    "ovid.txt": [(*TABU, "tabu search"), (*PRUNING, "pruning")],
    "ty_not_first.ris": [
        (TABU[0], "We color large sparse graphs.", "tabu search"),
        (PRUNING[0], "We prune attention heads.", "pruning"),
    ],
    "multi_ab.ris": [(TABU[0], SECTIONS)],
    "onespace.ris": [TABU, PRUNING, ("Third title", "Third text.")],
    "na_abstract.ris": [("Motivational Crowding in Sustainable Development Interventions", "")],
    "sd_keywords.bib": [(TABU[0], f"Abstract {TABU[1]}", "tabu search", "graph coloring", "sparse graphs")],
    "macros.bib": [("Searching logs with grep: A field study", "We compare grep with an inverted index.")],
    "commented.bib": [PRUNING],
    "scopus_comma_key.bib": [TABU, PRUNING],
    "ieee_quotes.csv": [(*TABU, "tabu search", "graph coloring")],
    "quote.tsv": [('"Smart" graphs', TABU[1]), PRUNING],
    "quote_swallow.tsv": [
        (TABU[0], '"Smart graphs are cut off here...'),
        PRUNING,
        ("Displays", 'We test a screen of 24"'),
        ("Last", "Last one."),
    ],
    "spacequote.csv": [("Search, fast", "We color graphs")],
    "cat.csv": [TABU, PRUNING],
    "columns.json": [TABU, PRUNING],
    "openalex.json": [(TABU[0], "We color", "Tabu search")],
    "description_col.csv": [TABU],
    "springer.csv": [TABU],
    "one_bad.jsonl": [
        ("Tabu search", "We use tabu search for graph coloring.", "tabu search", "graph coloring"),
        ("Pruning", "We prune speech models.", "speech models"),
        ("1984", "A novel."),
        ("Hashing", "We hash keys."),
    ],
    "stray_cell.xlsx": [
        (*TABU, "tabu search", "graph coloring"),
        (PRUNING[0], "We prune attention heads in speech models, and lose little.", "pruning", "speech models"),
        (*CODING, "sparse coding", "dictionary learning"),
    ],
}


def read(path):
    return [(paper.title, paper.body, *(paper.keyphrases or ())) for paper in kpgan_jax.read(path)]


@pytest.mark.parametrize("name", PAPERS)
def test_a_case_gives_its_papers_under_any_ending(name, tmp_path, caplog):
    assert read(CASES / name) == PAPERS[name]
    for ending in ("txt", "nbib", "ris", "csv", "export"):
        (path := tmp_path / f"papers.{ending}").write_bytes((CASES / name).read_bytes())
        assert read(path) == PAPERS[name], ending
    assert not caplog.text


def test_a_file_in_two_encodings_names_the_line():
    with pytest.raises(KpganError, match="mixed_cp_first.csv, line 2: not UTF-8 text; .*--encoding"):
        read(CASES / "mixed_cp_first.csv")


def test_the_cells_between_a_table_and_a_stray_one_are_never_built(tmp_path, monkeypatch, caplog):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (("Title", "Abstract"), TABU, PRUNING):
        book.active.append(row)
    book.active["XFD20000"] = "oops"
    book.save(tmp_path / "a.xlsx")
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    assert read(tmp_path / "a.xlsx") == [TABU, PRUNING]
    assert "row 20000: a cell outside the table is not read" in caplog.text


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.xml"])
def test_the_limit_holds_for_a_record_and_not_for_a_line_of_many(write, name):
    abstract, count = "We color graphs. " * 200 + "Fast.", 5600
    record = f"<record><titles><title>Tabu</title></titles><abstract>{abstract}</abstract></record>"
    xml = f"<xml><records>{record * count}</records></xml>"
    text = xml if name == "a.xml" else json.dumps([{"title": "Tabu", "abstract": abstract}] * count)
    assert len(text) > MOST_CHARACTERS
    assert read(write(name, text)) == [("Tabu", abstract)] * count


@pytest.mark.parametrize(
    ("source", "written", "own"),
    [
        ("WOS:1", ["tabu search", "GPU", "graphs", "ALGORITHMS", "LOCAL SEARCH"], 3),
        ("WOS:1", ["tabu search", "DNA", "ALGORITHMS"], 2),  # the abstract writes DNA in capitals too
        ("WOS:1", ["ALGORITHMS", "LOCAL SEARCH"], 0),
        ("other", ["tabu search", "ALGORITHMS"], 2),
    ],
)
def test_keywords_plus_are_told_from_the_authors_keywords(write, source, written, own):
    keywords = "".join(f"KW  - {keyword}\n" for keyword in written)
    text = f"TY  - JOUR\nTI  - Tabu\nAB  - We align DNA.\n{keywords}AN  - {source}\nER  -\n"
    assert read(write("a.ris", text)) == [("Tabu", "We align DNA.", *written[:own])]
