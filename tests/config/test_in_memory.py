"""`train`, `valid`, `test` and `unlabelled` as records in memory."""

import json
from dataclasses import replace

import pyarrow as pa
import pytest

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.api import fit
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.preparation.sources import SAMPLE

FILE = SAMPLE / "train.jsonl"
RECORDS = [json.loads(line) for line in FILE.read_text("utf-8").splitlines()]
FORMS = {
    "records": lambda: RECORDS,
    "generator": lambda: (record for record in RECORDS),
    "documents": lambda: kpgan_jax.read(FILE),
    "columns": lambda: pa.Table.from_pylist(RECORDS).to_pydict(),
    "pandas": lambda: pytest.importorskip("pandas").DataFrame(RECORDS),
    "arrow": lambda: pa.Table.from_pylist(RECORDS),
    "arrow reader": lambda: pa.Table.from_pylist(RECORDS).to_reader(),
}


def prepared(**data):
    return prepare(kpgan_jax.recipe("catseq", **data))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_corpora_of_the_file_as_often_as_it_is_used(form):
    config = kpgan_jax.recipe("catseq", train=FORMS[form]())
    assert [prepare(config).fingerprint() for _ in range(2)] == [prepared(train=FILE).fingerprint()] * 2


def test_each_role_takes_records():
    data = prepared(train=RECORDS[:30], valid=RECORDS[30:40], test=RECORDS[:4], unlabelled=["A text.", "One more."])
    assert (len(data.train), len(data.valid), len(data.unlabelled)) == (26, 10, 2)


@pytest.mark.parametrize(
    "data, message",
    [
        ({"train": [FILE, FILE]}, "train takes one path, or records"),
        ({"train": 3}, "train must be a path or records"),
        ({"train": []}, "no documents are left to train on"),
        ({"valid": []}, "no documents with text and keyphrases to validate on"),
        ({"unlabelled": []}, "every document is empty"),
        ({"valid": [RECORDS[0], {"title": "A title"}]}, "valid: record 1"),
    ],
)
def test_unusable_records_are_refused(data, message):
    with pytest.raises(KpganError, match=message):
        prepared(**data)


def test_a_run_stores_no_records_and_resumes_only_on_the_same(tmp_path):
    sizes = {"embedding_size": 4, "encoder_size": 4, "max_length": 4}
    config = kpgan_jax.recipe("catseq", workdir=tmp_path, train=RECORDS, mle_epochs=0, **sizes)
    model = kpgan_jax.train(config)
    assert RECORDS[0]["title"] not in (tmp_path / "run.json").read_text()
    with pytest.raises(KpganError, match="given in memory; give them again"):
        fit(model.config)
    with pytest.raises(KpganError, match="different train, valid or test data"):
        fit(replace(config, train=RECORDS[1:]))
    assert fit(replace(config, train=FILE)) == tmp_path
