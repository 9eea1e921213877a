"""When `stream` and `kpgan-predict --input=-` give their results."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from itertools import count, islice

import numpy as np
import pytest

import kpgan_jax
from kpgan_jax.data.documents import Document
from kpgan_jax.formats import arrivals

TEXT = "We color large graphs with a tabu search."
HUNG = 120  # seconds after which a test gives up


@pytest.fixture(scope="module")
def model():
    return kpgan_jax.load()


@pytest.fixture
def burst_sizes(monkeypatch):
    """For a producer that takes the given seconds over each document, on a simulated clock."""
    now = [0.0]
    monkeypatch.setattr(arrivals, "monotonic", lambda: now[0])

    def produce(waits):
        for wait in waits:
            now[0] += wait
            yield Document(0, None, "")

    def sizes(waits, source=iter):
        return [len(list(burst)) for burst in arrivals.bursts(source(waits), produce(waits))]

    return sizes


def test_a_slow_iterator_is_answered_document_by_document(burst_sizes):
    assert burst_sizes([0.1] * 30) == [1] * 30
    assert burst_sizes([0] * 300 + [0.1] * 30)[-28:] == [1] * 28


def test_a_quick_iterator_soon_gets_whole_batches(burst_sizes):
    assert burst_sizes([1e-4] * 5000) == [1] * 8 + [32, 160, 800, 4000]
    assert max(burst_sizes([0.01] * 1000)) * 0.01 < 1
    pages = burst_sizes(([1] + [0] * 999) * 10)
    assert sum(pages) == 10_000 and min(pages[-9:]) >= 999


def test_the_batches_of_a_collection_or_a_file_do_not_depend_on_timing(burst_sizes, write):
    assert burst_sizes([1] * 20, list) == [20]
    assert burst_sizes([1] * 20, lambda _: kpgan_jax.read(write("a.jsonl", [{"text": TEXT}]))) == [20]


def test_the_first_results_need_no_further_record(model):
    asked = count()
    results = model.stream(TEXT for _ in asked)
    assert [result.id for _, result in islice(results, 3)] == [0, 1, 2] and next(asked) == 3


def test_a_cursor_that_is_tied_to_its_thread_gives_what_a_list_gives(model):
    texts = [f"{TEXT} It takes {'very ' * number}long." for number in range(12)]
    database = sqlite3.connect(":memory:")
    database.execute("create table papers (text)")
    database.executemany("insert into papers values (?)", zip(texts))
    results = model.stream(text for (text,) in database.execute("select text from papers"))
    assert [result for _, result in results] == model.predict(texts)


@pytest.mark.parametrize("source", [list, iter])
def test_the_results_before_a_bad_record_are_given(model, source):
    results = model.stream(source([TEXT] * 10 + [object(), TEXT]))
    assert [result.id for _, result in islice(results, 10)] == list(range(10))
    with pytest.raises(kpgan_jax.KpganError, match="record 10"):
        next(results)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_that_falls_silent_is_answered_in_full_and_its_error_follows(model, tmp_path):
    os.mkfifo(path := tmp_path / "papers.jsonl")
    answered, in_time = threading.Event(), []

    def produce():
        with path.open("w") as pipe:
            print(*[json.dumps({"text": TEXT})] * 20, sep="\n", file=pipe, flush=True)
            in_time.append(answered.wait(HUNG))
            print("{", file=pipe)

    threading.Thread(target=produce, daemon=True).start()
    results = model.stream(kpgan_jax.read(path))
    assert [result.id for _, result in islice(results, 20)] == list(range(20))
    answered.set()
    with pytest.raises(kpgan_jax.KpganError, match="line 21"):
        next(results)
    assert in_time == [True]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_standard_input_is_answered_record_by_record_and_can_be_left_open():
    command = [sys.executable, "-m", "kpgan_jax.cli.predict", "--input=-", "--format=jsonl"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, env=os.environ | {"PYTHONUNBUFFERED": ""}, **pipes) as process:
        watchdog = threading.Timer(HUNG, process.kill)
        watchdog.daemon = True
        watchdog.start()
        for number in range(12):
            print(json.dumps({"text": TEXT}), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["id"] == number
        process.terminate()
        assert (process.wait(), process.stderr.read()) == (128 + signal.SIGTERM, "")


@pytest.mark.parametrize("method", ["predict", "stream"])
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"topk": 5}, "has no keyword topk; did you mean top_k"),
        ({"title_col": "a"}, "did you mean title_column"),
        ({"top_k": "5"}, "top_k must be int"),
        ({"top_k": 2.5}, "top_k must be int"),
        ({"top_k": 0}, "top_k must be at least 1"),
        ({"decoding": 3}, "decoding must be str"),
        ({"decoding": "best"}, "decoding must be one of"),
        ({"title_column": ["a"]}, "title_column must be str"),
        ({"texts_or_records": 3}, "not int"),
    ],
)
def test_a_wrong_keyword_or_type_is_refused_at_the_call(model, method, keywords, message):
    with pytest.raises(kpgan_jax.KpganError, match=message):
        getattr(model, method)(**{"texts_or_records": TEXT} | keywords)


def test_a_numpy_number_is_a_number(model):
    assert len(model.predict(TEXT, np.int64(3))[0].keyphrases) == 3
