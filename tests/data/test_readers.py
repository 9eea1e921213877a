import gzip
import io
import json
import sys

import pytest

from kpgan_jax import KpganError
from kpgan_jax.data.locations import locate
from kpgan_jax.data.readers import read_documents

RECORD = {"id": "007", "title": "Schrödinger bridges", "abstract": "2020-01-01", "keyphrases": ["null", "β-decay"]}


def read(data, split="train"):
    return [(item.id, item.title, item.body, item.keyphrases) for item in read_documents(locate(str(data), split))]


EXPECTED = ("007", "Schrödinger bridges", "2020-01-01", ("null", "β-decay"))


def test_bom_crlf_blank_lines_and_letter_case_change_nothing(write):
    record = {name.title(): value for name, value in RECORD.items()} | {"Keyphrases": "null; β-decay;"}
    assert read(write("a.jsonl", "\ufeff" + json.dumps(record, ensure_ascii=False) + "\r\n\r\n")) == [EXPECTED]


def test_gzipped_shards_are_read_in_order_with_positions_as_ids(tmp_path):
    for shard in (1, 0):
        (tmp_path / f"train-{shard}.jsonl.gz").write_bytes(gzip.compress(json.dumps({"text": f"t{shard}"}).encode()))
    assert read(tmp_path / "train-*.gz") == read(tmp_path) == [(0, None, "t0", None), (1, None, "t1", None)]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(RECORD).encode())))
    assert read("-") == [EXPECTED]


def test_parquet(tmp_path):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([RECORD]), tmp_path / "train-00000-of-00001.parquet")
    assert read(tmp_path) == [EXPECTED]


def test_tokenised_pairs(write):
    write("a_trg.txt", "il <digit>;<peos>;x y\n\n")
    first, blank = read_documents(locate(write("a_src.txt", "on il <digit> . <eos> e.g. this\n\n"), ""))
    assert first.tokens() == ["on", "il", "<digit>", ".", "e.g.", "this"]
    assert first.gold() == [("il", "<digit>"), ("x", "y")]
    assert blank.tokens() == blank.gold() == []


def test_pairs_of_unequal_length_are_refused(write):
    write("a_trg.txt", "x\n")
    with pytest.raises(KpganError, match=r"a_src.txt, line 2: .*a_trg.txt has no such line"):
        read(write("a_src.txt", "one\ntwo\n"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"title": ', "not a line of JSON"),
        (b"[1]", "a record must be an object"),
        (b'{"name": "x"}', "a record needs title and abstract, or text; found name"),
        (b'{"title": 5}', "title must be a string"),
        (b'{"text": "x", "keyphrases": [1]}', "keyphrases must be a list of strings"),
        (b'{"text": "caf\xc3\xa9 \x81"}', "not UTF-8"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "a.jsonl").write_bytes(b'{"text": "x"}\n' * 2 + line)
    with pytest.raises(KpganError, match=f"a.jsonl, line 3: {cause}"):
        read(tmp_path / "a.jsonl")


@pytest.mark.parametrize("name", ["data/train.jsonl", "nothing", "data/*.gz"])
def test_a_mistyped_path_is_not_taken_for_a_hub_id(name):
    with pytest.raises(KpganError, match="no such file$"):
        read(name)


@pytest.mark.parametrize(
    ("file", "record"),
    [
        ("valid.json", {"title": "A", "abstract": "b", "keywords": "x;y z"}),
        ("validation.json", {"title": "A", "abstract": "b", "keyphrases": ["x", "y z"]}),
        (
            "valid.jsonl",
            {"document": ["A", ".", "b"], "extractive_keyphrases": ["x"], "abstractive_keyphrases": ["y z"]},
        ),
    ],
    ids=["memray", "taln-ls2n", "midas"],
)
def test_hub_layouts(write, monkeypatch, file, record):
    import datasets
    import huggingface_hub

    served = {f"hf://datasets/owner/set/{file}": write("downloaded", [record])}
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda *_, **__: ["set.py", "test.json", file])
    monkeypatch.setattr(datasets.DownloadManager, "download", lambda _, urls: [served[url] for url in urls])
    for documents in (locate("owner/set", "validation"), locate("owner/set:valid", "train")):
        (document,) = read_documents(documents)
        assert (document.tokens(), document.gold()) == (["a", ".", "b"], [("x",), ("y", "z")])
