"""Real exports, against their counts and against a second, plainer reading of each."""

import csv
import re
from xml.etree import ElementTree

import pytest
import rispy

import kpgan_jax

# Papers, those with an abstract, those with keyphrases, and keyphrases.
COUNTS = {
    "acm.bib": (22, 22, 14, 47),
    "embase.csv": (10, 8, 3, 14),
    "example.ris": (25, 25, 25, 264),
    "ieee.csv": (10, 10, 9, 56),
    "ieee_1.csv": (100, 100, 81, 373),
    "ieee_5.csv": (41, 41, 24, 115),
    "lens_49.ris": (49, 49, 22, 117),
    "openalex.csv": (9, 9, 9, 24),
    "pubmed.xml": (1, 1, 0, 0),
    "pubmed_medline.txt": (10, 10, 6, 30),
    "refworks.tsv": (100, 98, 0, 0),
    "scopus.csv": (58, 57, 35, 193),
    "wos_79.ris": (79, 76, 67, 377),
    "wos_plaintext.txt": (50, 49, 24, 143),
    "wos_tab_delimited_win_utf16.txt": (50, 49, 24, 143),
    "wos_tab_delimited_win_utf8.txt": (50, 49, 24, 143),
}


@pytest.fixture
def exports(real_data):
    return real_data / "exports"


def read(path):
    return [(paper.title.strip(), paper.body.strip(), list(paper.keyphrases)) for paper in kpgan_jax.read(path)]


def phrases(text, separator):
    """Some authors put commas where their publisher asks for its own separator."""
    separator = separator if separator in text else ","
    return [phrase.strip() for phrase in text.split(separator) if phrase.strip()]


@pytest.mark.parametrize("name", COUNTS)
def test_counts(exports, name, caplog):
    titles, abstracts, keyphrases = zip(*read(exports / name), strict=True)
    counts = len(titles), sum(map(bool, abstracts)), sum(map(bool, keyphrases)), sum(map(len, keyphrases))
    assert counts == COUNTS[name] and all(titles) and not caplog.text


@pytest.mark.parametrize(
    ("name", "names", "separator"),
    [
        ("embase.csv", ("Title", "Abstract", "Author Keywords"), ","),
        ("ieee.csv", ("Document Title", "Abstract", "Author Keywords"), ";"),
        ("ieee_1.csv", ("Document Title", "Abstract", "Author Keywords"), ";"),
        ("ieee_5.csv", ("Document Title", "Abstract", "Author Keywords"), ";"),
        ("openalex.csv", ("title", "abstract", "keywords.display_name"), "|"),
        ("refworks.tsv", ("Title Primary", "Abstract", "Keywords"), ";"),
        ("scopus.csv", ("Title", "Abstract", "Author Keywords"), ";"),
        ("wos_tab_delimited_win_utf8.txt", ("TI", "AB", "DE"), ";"),
    ],
)
def test_tables_agree_with_the_csv_module(exports, name, names, separator):
    with open(exports / name, encoding="utf-8-sig") as file:
        rows = list(csv.reader(file) if name.endswith(".csv") else (line.split("\t") for line in file))
    header, *rows = rows[next(index for index, row in enumerate(rows) if names[0] in row) :]
    cells = ([row[header.index(column)].strip() for column in names] for row in rows if len(row) > 1)
    expected = [
        (title, abstract.replace("[No abstract available]", ""), phrases(keywords, separator))
        for title, abstract, keywords in cells
    ]
    assert read(exports / name) == expected


@pytest.mark.parametrize("name", ["example.ris", "lens_49.ris", "wos_79.ris"])
def test_ris_agrees_with_rispy_but_for_keywords_plus(exports, name):
    entries = rispy.loads((exports / name).read_text("utf-8-sig"))
    for (title, abstract, keyphrases), entry in zip(read(exports / name), entries, strict=True):
        assert (title, abstract.split()) == (entry["title"], entry.get("abstract", "").split())
        keywords = phrases(";".join(entry.get("keywords", [])), ";")
        assert keywords[: len(keyphrases)] == keyphrases
        assert all(keyword.isupper() and name == "wos_79.ris" for keyword in keywords[len(keyphrases) :])


def test_pubmed_agrees_with_a_search_for_its_tags(exports):
    entries = (exports / "pubmed_medline.txt").read_text("utf-8").split("PMID- ")[1:]
    unwrapped = [re.sub(r" *\n {6}", " ", entry) for entry in entries]
    fields = [[re.findall(f"(?m)^{tag}  - (.*?) *$", entry) for tag in ("TI", "AB", "OT")] for entry in unwrapped]
    assert read(exports / "pubmed_medline.txt") == [(*title, *abstract, terms) for title, abstract, terms in fields]
    tree = ElementTree.parse(exports / "pubmed.xml")
    sections = " ".join(f"{part.get('Label')}: {''.join(part.itertext())}" for part in tree.iter("AbstractText"))
    assert read(exports / "pubmed.xml") == [(tree.findtext(".//ArticleTitle"), " ".join(sections.split()), [])]


def test_the_three_forms_of_a_web_of_science_export_agree(exports):
    names = "plaintext", "tab_delimited_win_utf8", "tab_delimited_win_utf16"
    plain, *others = (read(exports / f"wos_{name}.txt") for name in names)
    assert others == [plain, plain]
