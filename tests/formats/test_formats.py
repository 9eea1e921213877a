"""A file as people really save it gives the documents of the clean one, or an error that names the cause."""

import csv
import gzip
import io
import itertools
import json
import os
import threading
import zipfile
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.config.sections import Columns
from kpgan_jax.formats import spreadsheet
from kpgan_jax.formats.keyphrase_lists import split_phrases
from kpgan_jax.formats.readers import as_documents
from kpgan_jax.formats.records import MOST_CHARACTERS

PAPERS = [
    ("007", 'Schrödinger’s "cat", 50% off', "Tabs; commas, & <b>markup</b>.", ("b-free decay", "null")),
    ("NA", "null", "", ("NA", "007")),
    ("1e3", "2020-01-01", "1e3", ("café",)),
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
NAMED = {"cp1252": "cp1252"}  # the others need no flag
NEWLINES = ["\n", "\r\n", "\r"]


def read(path, **columns):
    return [(item.id, item.title, item.body, item.keyphrases) for item in kpgan_jax.read(path, **columns)]


def table(delimiter=",", header=("id", "title", "abstract", "keyphrases"), join="; ".join, above="", gaps=False):
    text = io.StringIO()
    rows = [header, *((*paper[:3], join(paper[3])) for paper in PAPERS)]
    rows = [line for row in rows for line in (row, (), ("",) * 4)] if gaps else rows
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return above + text.getvalue()


def records(keyphrases=list, names=("id", "title", "abstract", "keyphrases")):
    return [dict(zip(names, (*paper[:2], paper[2] or None, keyphrases(paper[3])), strict=True)) for paper in PAPERS]


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n\n" for row in rows)


def tagged(template, join):
    return "".join(template.format(*paper[:3], join(paper[3])) for paper in PAPERS)


ENDNOTE_RECORD = (
    "<record><rec-number>{}</rec-number><titles><title><style>{}</style></title></titles><abstract>{}</abstract>"
)
TEXTS = {
    "plain.csv": table(),
    "semicolons.csv": table(";", above="sep=;\n"),
    "tabs.csv": table("\t"),
    "bars.csv": table("|"),
    "titled.csv": table(above="My papers, 2024\n\nAbstract\n", gaps=True),
    "capitals.CSV": table(header=("ID", " Document Title", "ABSTRACT", "Author_Keywords")),
    "python-lists.csv": table(join=lambda phrases: repr(list(phrases))),
    "json-lists.csv": table(join=json.dumps),
    "commas.csv": table(join=", ".join),
    "lines.csv": table(join="\n".join),
    "zotero.csv": table(header=("Key", "Title", "Abstract Note", "Manual Tags")),
    "plain.tsv": table("\t", above="Papers\n"),
    "unicode-text.txt": table("\t"),
    "plain.jsonl": json_lines(records()),
    "strings.jsonl": json_lines(records("; ".join, ("Id", "TITLE", "Abstract", "Keywords"))),
    "lines.json": json_lines(records()),
    "list.json": json.dumps(records(), indent=1, ensure_ascii=False),
    "wrapped.json": json.dumps({"count": 3, "papers": records()}, ensure_ascii=False),
    "csl.json": json.dumps(records(", ".join, ("id", "title", "abstract", "keyword")), ensure_ascii=False),
    "plain.ris": tagged("TY  - JOUR\nID  - {}\nTI  - {}\nAB  - {}\nKW  - {}\nER  - \n\n", "\nKW  - ".join),
    "endnote.txt": tagged("TY  - JOUR\nID  - {}\nT1  - {}\nN2  - {}\nKW  - {}\n", "\n".join),
    "endnote.enw": tagged("%0 Journal Article\n%F {}\n%T {}\n%X {}\n%K {}\n\n", ", ".join),
    "pubmed.nbib": tagged("PMID- {}\nOWN - NLM\nTI  - {}\nAB  - {}\nMH  - Humans\nOT  - {}\n\n", "\nOT  - ".join),
    "wos.txt": "FN Clarivate Web of Science\nVR 1.0\n"
    + tagged("PT J\nID PLUS\nUT {}\nTI {}\nAB {}\nDE {}\nER\n\n", ";\n   ".join)
    + "EF",
    "plain.bib": tagged(
        "% note\n@Article{{{},\n Title = {{{{{}}}}},\n abstract = {{{}}},\n keywords = {{{}}}\n}}\n", ", ".join
    ),
    "endnote.xml": "<xml><records>"
    + "".join(
        ENDNOTE_RECORD.format(*map(escape, paper[:3]))
        + f"<keywords>{''.join(f'<keyword>{phrase}</keyword>' for phrase in paper[3])}</keywords></record>\n"
        for paper in PAPERS
    )
    + "</records></xml>",
}


@pytest.mark.parametrize("name", TEXTS)
def test_every_encoding_and_line_ending_gives_the_clean_documents(name, tmp_path):
    for encoding, newline, zipped in itertools.product(ENCODINGS, NEWLINES, (False, True)):
        content = TEXTS[name].replace("\n", newline).encode(encoding)
        path = tmp_path / (name + ".gz" * zipped)
        path.write_bytes(gzip.compress(content) if zipped else content)
        assert read(path, encoding=NAMED.get(encoding)) == PAPERS, (encoding, newline, zipped)


@pytest.mark.parametrize("name", TEXTS)
def test_the_content_shows_the_format_whatever_the_ending(name, write):
    for ending in ("", ".txt", ".dat", ".csv", ".json", ".jsonl", ".ris", ".bib", ".xml", ".xls"):
        assert read(write("export" + ending, TEXTS[name])) == PAPERS, ending


@pytest.mark.parametrize("name", [name for name in TEXTS if name != "titled.csv"])
def test_two_exports_that_were_joined_give_the_documents_of_both(name, write):
    assert read(write(name, f"\ufeff{TEXTS[name]}\n" * 2)) == PAPERS * 2


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "utf-16-le"])
def test_an_encoding_that_the_file_does_not_state_is_never_guessed(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes(table().encode(encoding))
    with pytest.raises(KpganError, match=r"a.csv, line [12]: not UTF-8 text.*--encoding"):
        read(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv", encoding=encoding) == PAPERS


@pytest.mark.parametrize(
    "text",
    [
        "Graphs, trees, and networks\nWe color, cut, and count them.\nIt is slow, exact, and simple.\n",
        "Abstract\nWe color graphs.\n",
        "[1] A list of references\n",
        "\tGraph coloring\n\tAbstract: We color graphs.\n",
        "We color graphs. " * 20 + "Cite us as\n@article{a, title={Colors}}\n",
    ],
)
def test_prose_stays_one_document(write, text):
    assert [body for _, _, body, _ in read(write("a.txt", text))] == [text]


@pytest.mark.parametrize("above", [[], [["My papers"], []]])
def test_a_spreadsheet_and_its_numbers(tmp_path, above):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("papers")
    rows = [(*paper[:2], paper[2] or None, "; ".join(paper[3])) for paper in PAPERS]
    for row in [*above, ["ID", "Title", "Abstract", "Keywords"], *rows, [], [12, 1984, 2.5, "x"]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [*PAPERS, ("12", "1984", "2.5", ("x",))]


def write_ods(path, rows):
    def cell(text):
        return f'<table:table-cell office:value-type="string"><text:p>{escape(text)}</text:p></table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="papers">{body}</table:table>')


def test_an_open_document_spreadsheet_is_read_unless_it_unpacks_beyond_the_limit(tmp_path, monkeypatch):
    write_ods(tmp_path / "a.ods", csv.reader(io.StringIO(table(above="My papers\n", gaps=True))))
    assert read(tmp_path / "a.ods") == PAPERS
    monkeypatch.setattr(spreadsheet, "MOST_UNPACKED_BYTES", (tmp_path / "a.ods").stat().st_size)
    with pytest.raises(KpganError, match="a.ods: unpacks to over"):
        read(tmp_path / "a.ods")


def test_frames_and_data_sets():
    import datasets
    import pandas

    frame = pandas.DataFrame(records())
    for inputs in (frame, frame.convert_dtypes(), datasets.Dataset.from_list(records()), iter(records())):
        assert [(item.id, item.title, item.body, item.keyphrases) for item in as_documents(inputs, Columns())] == PAPERS
    assert [item.body for item in as_documents(frame["abstract"], Columns())] == [paper[2] for paper in PAPERS]


def test_a_folder_of_texts_with_keys_beside_them(write, tmp_path):
    write("b.txt", "Second\r\ntext")
    write("a/one.txt", "First")
    write("a/one.key", "x y\nz\n")
    write(".hidden.txt", "no")
    expected = [
        (str(tmp_path / "a/one.txt"), None, "First", ("x y", "z")),
        (str(tmp_path / "b.txt"), None, "Second\ntext", None),
    ]
    assert read(tmp_path) == expected


def test_other_names_separators_and_encodings_are_given_by_flags(tmp_path):
    (tmp_path / "a.csv").write_bytes("Nr;Titel;Inhalt;Worte\n5;Граф;b;x / y\n".encode("cp1251"))
    names = {"id_column": "nr", "title_column": "Titel", "abstract_column": "Inhalt", "keyphrase_column": "Worte"}
    assert read(tmp_path / "a.csv", **names, keyphrase_separator="/", encoding="cp1251") == [
        ("5", "Граф", "b", ("x", "y"))
    ]


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ('"The "best" cut","Of "x", and more"', ('The "best" cut', 'Of "x", and more')),
        ('"Smart" graphs,Plain', ('"Smart" graphs', "Plain")),
        ('A 24" screen,Plain', ('A 24" screen', "Plain")),
        ('"A \\"cut\\"","Plain"', ('A "cut"', "Plain")),
        ('"Plain","Two "odd" and\nlong lines"', ("Plain", 'Two "odd" and\nlong lines')),
    ],
)
def test_quotes_that_break_the_rules_are_text(write, row, cells):
    found = read(write("a.csv", f"title,abstract\n{row}\nNext,Row\n"))
    assert [paper[1:3] for paper in found] == [cells, ("Next", "Row")]


def test_a_cell_that_says_abstract_makes_no_header(write):
    rows = "0,Hashing,Article\n1,Pruning,Abstract\n2,Coding,Summary\n"
    assert [paper[1] for paper in read(write("a.csv", ",title,type\n" + rows))] == ["Hashing", "Pruning", "Coding"]
    with pytest.raises(KpganError, match="line 1: .* found , name, type"):
        read(write("a.csv", ",name,type\n" + rows))


def test_bibtex_strings_and_entries_that_share_a_line(write):
    text = '@string{gc = "graph coloring"}\n@misc{a,\ntitle = "Fast " # gc,}@MISC{b, c,\ntitle={Hashing},}\n'
    assert [paper[:2] for paper in read(write("a.bib", text))] == [("a", "Fast graph coloring"), ("b, c", "Hashing")]


def test_the_index_terms_of_a_scopus_bibtex_entry_are_not_keyphrases(write):
    entry = "@ARTICLE{{a, title={{x}}, {}keywords={{Algorithms}}, funding_text 1={{y}}, source={{Scopus}}}}\n"
    text = entry.format("author_keywords={tabu search; graphs}, ") + entry.format("")
    assert [paper[3] for paper in read(write("a.bib", text))] == [("tabu search", "graphs"), ()]


@pytest.mark.parametrize("name", ["plain.ris", "pubmed.nbib"])
def test_tags_that_passed_through_a_word_processor(write, name):
    assert read(write(name, TEXTS[name].replace("  - ", "\xa0\xa0–\xa0"))) == PAPERS


def test_a_table_in_a_markdown_fence(write):
    assert read(write("a.csv", f"```csv\n{table()}```\n")) == PAPERS


def test_ris_without_types_or_spaces(write):
    text = "TI  - Hashing\nER  - \nTY- JOUR\nTI- Pruning\nER-\n"
    assert [paper[1] for paper in read(write("a.txt", text))] == ["Hashing", "Pruning"]


def test_refworks_tags(write):
    text = "RT Journal Article\nT1 Hashing\nAB We hash\nkeys.\nK1 hashing\nK1 keys\n\nRT Book\nT1 Pruning\n"
    assert read(write("a.txt", text)) == [(0, "Hashing", "We hash keys.", ("hashing", "keys")), (1, "Pruning", "", ())]


def test_both_forms_of_a_pubmed_export_give_the_same_paper(write):
    medline = "PMID- 7\nTI  - E. coli\n      growth\nAB  - AIM: Less CO2. END: x\nMH  - Humans\nOT  - *growth\n"
    xml = """<?xml version="1.0"?><!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD" "pubmed.dtd">
    <PubmedArticleSet xmlns:mml="m"><PubmedArticle><MedlineCitation><PMID>7</PMID><Article>
    <ArticleTitle><i>E. coli</i> growth</ArticleTitle><Abstract>
    <AbstractText Label="AIM">Less CO<sub>2</sub>.</AbstractText>
    <AbstractText Label="END"><mml:math>x</mml:math></AbstractText><CopyrightInformation>Ours</CopyrightInformation>
    </Abstract></Article><KeywordList><Keyword>growth</Keyword></KeywordList></MedlineCitation></PubmedArticle>
    </PubmedArticleSet>"""
    expected = [("7", "E. coli growth", "AIM: Less CO2. END: x", ("growth",))]
    assert read(write("a.nbib", medline)) == read(write("a.xml", xml)) == expected


def test_latex_becomes_text_and_a_repeated_key_loses_no_entry(write):
    entry = '@article{same, title={Schr{\\"o}dinger and {DNA}}, abstract={95% of TF\\texttimes{}IDF \\& more}}\n'
    assert read(write("a.bib", entry * 2)) == [("same", "Schrödinger and DNA", "95% of TF×IDF & more", ())] * 2


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("a, b; c", ("a, b", "c")),
        ("1,2-diol, SVM (a, b), c", ("1,2-diol", "SVM (a, b)", "c")),
        ("['a' 'b c']", ("a", "b c")),
        ("R&amp;D; Na&iuml;ve Bayes;AT&T; x", ("R&amp;D", "Na&iuml;ve Bayes", "AT&T", "x")),
        ("R&amp;amp;D, &#946;-decay", ("R&amp;amp;D", "&#946;-decay")),
    ],
)
def test_a_string_of_keyphrases_shows_its_separator(text, phrases):
    assert split_phrases(text, "", None) == phrases


CELL = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from('\n\t",;|'), max_size=12)


@given(st.lists(st.tuples(CELL, CELL), max_size=4), st.sampled_from(",;\t"))
def test_any_cells_survive_a_table(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "title", "abstract"), *(("x", *row) for row in rows)])
    assert [(title, body) for _, title, body, _ in read(path)] == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "title,abstract\nx,y\nx,y, and z\n", "a.csv, line 3: 3 cells under a header of 2"),
        ("a.csv", 'title,abstract\nx,"y\nx,y\n', "a.csv, line 2: a quote is unclosed"),
        ("a.csv", "name,year\nx,1\n", "a.csv, line 1: a record needs .* found name, year"),
        ("a.csv", "title,title\nx,y\n", "several columns are named title"),
        ("a.json", '[\n{"title": "x"},\n{"title"}]', "a.json, line 3: not JSON"),
        ("a.jsonl", '{"text": "x", "id": ' + "[" * 101 + "]" * 101 + "}", "line 1: nested deeper than the limit"),
        ("a.jsonl", "[" * 200_000, "line 1: .*nested deeper than the limit"),
        ("a.bib", "@article{a, title={x}}\n@article{b, title={x\n", "a.bib, line 2: not a whole BibTeX entry"),
        ("a.bib", "@article{a,\ntitle={x}\nabstract={y}}\n", "a.bib, line 1: not a whole BibTeX entry"),
        ("a.bib", "@article{a,\ntitle={x},\nsee\nabstract={y}}\n", "a.bib, line 1: not a whole BibTeX entry"),
        ("a.ris", "\nNo results\n", "a.ris: no RIS entry"),
        ("a.xml", "<xml>\n<record></xml>", "a.xml, line 2, record 1: not XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><record>&b;</record>', "undefined entity"),
        ("a.xml", "<article/>", "a.xml: no records"),
        ("a.txt", "1. J Ex. 2020.\n\nColors.\n\nPMID: 1\n\n2. J Ex. 2021.\n", "in the format named PubMed"),
        ("a.txt", "Scopus\n\nColors\nABSTRACT: x\n\nCuts\nABSTRACT: y\n", "a.txt: a list of papers"),
        ("a.txt", "name\tblurb\nColors\tWe color.\n", "a.txt, line 1: a record needs .* found name, blurb"),
        ("a.xlsx", "text", "a.xlsx: cannot be read as a spreadsheet"),
        ("a.pdf", "%PDF-1.4\n\0", "a.pdf: not in a format that is read"),
        ("a.txt", "x\0y", "a.txt, line 1: not UTF-8 text"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(write, name, content, message):
    with pytest.raises(KpganError, match=message):
        read(write(name, content))


@pytest.mark.parametrize(
    ("name", "start", "part"),
    [
        ("a.txt", "", "x\n" * 99 + "y" * 900),
        ("a.jsonl", '{"text": "', "x"),
        ("a.csv", 'title\n"', "x" * 999 + "\n"),
        ("a.ris", "TY  - X\n", "x" * 999 + "\n"),
    ],
    ids=["txt", "jsonl", "csv", "ris"],
)
def test_an_oversized_record_is_refused(tmp_path, name, start, part):
    path = tmp_path / f"{name}.gz"
    path.write_bytes(gzip.compress((start + part * (MOST_CHARACTERS // len(part) + 2)).encode(), 1))
    with pytest.raises(KpganError, match=f"{MOST_CHARACTERS:,} characters"):
        read(path)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_gzipped_pipe_loses_nothing_to_the_look_at_its_start(tmp_path, encoding):
    os.mkfifo(path := tmp_path / "a.csv.gz")
    threading.Thread(target=path.write_bytes, args=[gzip.compress(table().encode(encoding))]).start()
    assert read(path, encoding=NAMED.get(encoding)) == PAPERS
