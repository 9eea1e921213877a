"""One bad record names its place and loses nothing else."""

import json
import re
import signal
import sys

import pytest

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.cli import predict
from kpgan_jax.formats.records import MOST_CHARACTERS
from kpgan_jax.preparation.corpora import prepare

XML = "<record><titles><title>{}</title></titles></record>\n"
# The start of the file, a good record, a bad one, the end of the file, and the line of the fault.
FILES = {
    "cut.jsonl": ("", '{{"title": "{}"}}\n', '{"title": "cut\n', "", 2),
    "type.jsonl": ("", '{{"title": "{}"}}\n', '{"title": {}}\n', "", 2),
    "bytes.jsonl": ("", '{{"title": "{}"}}\n', '{"title": "caf\udce9"}\n', "", 2),
    "list.json": ("[\n", '  {{"title": "{}"}},\n', '  {"title": oops},\n', "]", 3),
    "joined.json": ("", '{{\n  "title": "{}"\n}}\n', '{\n  "title": oops\n}\n', "", 5),
    "cells.csv": ("title,abstract\n", "{},x\n", "a,b,c\n", "", 3),
    "quote.csv": ("title,abstract\n", '"{}","x"\n', '"a","b","c\n', "", 3),
    "bytes.csv": ("title,abstract\n", "{},x\n", "caf\udce9,x\n", "", 3),
    "brace.bib": ("", "@misc{{, title={{{}}}}}\n", "@misc{a, title={x\n", "", 2),
    "bytes.ris": ("", "TY  - JOUR\nTI  - {}\nER  -\n", "TY  - JOUR\nTI  - caf\udce9\nER  -\n", "", 5),
    "ampersand.xml": ("<xml>\n", XML, XML.format("R & D"), "</xml>", 3),
    "unclosed.xml": ("<xml>\n", XML, "<record><titles>\n", "</xml>", 3),
    "bytes_src.txt": ("", "{} <eos> x\n", "caf\udce9\n", "", 2),
}


def save(folder, name, place=1):
    start, good, bad, end, _ = FILES[name]
    records = [good.format("first"), good.format("second")]
    records.insert(place, bad)
    (folder / name).write_bytes("".join([start, *records, end]).encode(errors="surrogateescape"))
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_without_the_flag_the_message_names_it_after_the_earlier_records(tmp_path, name):
    documents = kpgan_jax.read(save(tmp_path, name))
    assert next(documents).title == "first"
    with pytest.raises(KpganError, match=rf"{name}, line {FILES[name][-1]}\b.*--skip_bad_records"):
        next(documents)


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("name", FILES)
def test_a_skipped_record_is_counted_and_shifts_no_id(tmp_path, caplog, name, place):
    documents = kpgan_jax.read(save(tmp_path, name, place), skip_bad_records=True)
    ids = [position for position in range(3) if position != place]
    assert [(document.id, document.title) for document in documents] == [(ids[0], "first"), (ids[1], "second")]
    assert documents.skipped == {place}
    named, counted = caplog.messages
    assert re.match(rf"skipped .*{name}, line \d", named) and counted.startswith("skipped 1 of 3 records")


def test_a_record_over_the_limit_is_skipped(write):
    path = write("a.jsonl", [{"text": "first"}, {"text": "x" * MOST_CHARACTERS}, {"text": "second"}])
    assert [document.id for document in kpgan_jax.read(path, skip_bad_records=True)] == [0, 2]


def test_a_bad_file_in_a_folder_of_documents_is_skipped(write, tmp_path):
    write("a.txt", "\0\0")
    write("b.json", '{"title": ')
    write("c.json", '{"title": "good"}')
    documents = kpgan_jax.read(tmp_path, skip_bad_records=True)
    assert [(document.id, document.title) for document in documents] == [(2, "good")]


def test_a_file_of_nothing_but_bad_records_is_still_refused(write):
    with pytest.raises(KpganError, match="no record could be read, of 2; .*line 1.* found name"):
        list(kpgan_jax.read(write("a.jsonl", [{"name": "x"}] * 2), skip_bad_records=True))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [({"title": "x"}, "no keyphrases.* found title"), ({"title": "x", "keywords": True}, "keywords must be a list")],
)
def test_training_needs_keyphrases_in_each_record(write, bad, cause):
    good = [{"title": f"paper {word}", "keywords": [word]} for word in ("one", "two", "three")]
    settings = {"train": write("a.jsonl", [*good, bad]), "remove_duplicates": False}
    with pytest.raises(KpganError, match=f"line 4: {cause}.*--skip_bad_records"):
        prepare(kpgan_jax.recipe(**settings))
    data = prepare(kpgan_jax.recipe(**settings, skip_bad_records=True))
    assert len(data.train) + len(data.valid) == 3


def test_scoring_joins_by_the_ids_that_did_not_shift(write):
    lines = [json.dumps({"text": word, "keyphrases": [word]}) for word in ("hashing", "pruning")]
    gold = write("gold.jsonl", f"{lines[0]}\n{{\n{lines[1]}\n")
    guesses = write("guesses.jsonl", [{"id": 2, "keyphrases": ["pruning"]}, {"id": 0, "keyphrases": ["hashing"]}])
    with pytest.raises(KpganError, match="line 2: .*--skip_bad_records"):
        kpgan_jax.evaluate(gold, predictions=guesses)
    (report,) = kpgan_jax.evaluate(gold, predictions=guesses, skip_bad_records=True)
    assert (report["documents"], report["present"]["f1@m"]) == (2, 1)
    assert report["left_out"]["records"]["unreadable"] == 1


class Echo:
    """Stands in for a model. A paper's title is its keyphrase."""

    def stream(self, documents, *request):
        for paper in documents:
            yield paper, kpgan_jax.Prediction(paper.id, [kpgan_jax.Keyphrase(paper.title, 1.0, True, [])])


@pytest.fixture
def run_predict(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda number, handler: signal.SIG_DFL)
    monkeypatch.setattr(kpgan_jax, "load", lambda *_: Echo())

    def run(*flags):
        monkeypatch.setattr(sys, "argv", ["kpgan-predict", *flags])
        predict.main()

    return run


@pytest.mark.parametrize("form", ["text", "jsonl", "csv", "lines", "html"])
def test_standard_output_is_that_of_the_records_before_the_fault(tmp_path, write, capsys, run_predict, form):
    run_predict(f"--input={write('good.jsonl', [{'title': 'first'}])}", f"--format={form}")
    expected = capsys.readouterr().out
    with pytest.raises(SystemExit, match="line 2: .*--skip_bad_records"):
        run_predict(f"--input={save(tmp_path, 'cut.jsonl')}", f"--format={form}")
    assert capsys.readouterr().out == expected and "first" in expected


def test_a_fault_leaves_the_output_file_as_it_was(tmp_path, write, run_predict):
    with pytest.raises(SystemExit, match="line 2"):
        run_predict(f"--input={save(tmp_path, 'cut.jsonl')}", f"--output={write('out.jsonl', 'earlier')}")
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize(
    ("place", "lines"), [(0, "\nfirst\nsecond\n"), (1, "first\n\nsecond\n"), (2, "first\nsecond\n\n")]
)
def test_lines_of_phrases_keep_in_step_with_the_input(tmp_path, capsys, run_predict, place, lines):
    run_predict(f"--input={save(tmp_path, 'cut.jsonl', place)}", "--format=lines", "--skip_bad_records")
    printed = capsys.readouterr()
    assert printed.out == lines and "skipped 1 of 3 records" in printed.err
