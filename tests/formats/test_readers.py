import gzip
import io
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from kpgan_jax import KpganError
from kpgan_jax.formats.readers import read_documents
from kpgan_jax.locations.lookup import locate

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


@pytest.mark.parametrize(
    "text",
    [
        '{"title": "Hashing"}\n',
        "title,abstract\r\nHashing,We hash keys.\r\n",
        "My papers\nid\ttitle\n1\tHashing\n",
        "TY  - JOUR\nTI  - Hashing\nER  - \n",
        "PT J\nTI Hashing\nER\n",
        "<xml><record><titles><title>Hashing</title></titles></record>\n",
    ],
)
def test_a_record_on_a_pipe_is_read_before_the_next_is_written(monkeypatch, text):
    source, sink = os.pipe()
    with open(source) as reader, ThreadPoolExecutor() as pool, open(sink, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", reader)
        writer.write(text.encode())
        documents = read_documents(locate("-", ""))
        assert pool.submit(next, documents).result(timeout=60).title == "Hashing"
        writer.close()
        assert list(documents) == []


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
        (b'{"title": {"a": 5}}', "title must be text, not dict"),
        (b'{"name": "x", "cites": [{"title": "y"}]}', "a record needs title and abstract, or text; found name, cites"),
        (b'{"text": "caf\xc3\xa9 \x81"}', "not UTF-8"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "a.jsonl").write_bytes(b'{"text": "x"}\n' * 2 + line)
    with pytest.raises(KpganError, match=f"a.jsonl, line 3: {cause}.*--skip_bad_records"):
        read(tmp_path / "a.jsonl")
