"""`python -m experiments.data`, against made-up sources on a loopback server."""

import gzip
import hashlib
import json
import lzma
import signal
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pyarrow
import pytest
from filelock import FileLock

import kpgan_jax
from experiments.data.__main__ import main
from experiments.data.layout import content_sha256
from experiments.data.manifest import STUDY_MANIFEST, read_manifest
from kpgan_jax.preparation.corpora import prepare

ROOT = Path(__file__).parents[2]
FIRST_BIB = r"""@inproceedings{10.1/b,
author = {Nobody},
title = {Erd\H{o}s--R\'{e}nyi {Graphs} },
abstract = {A fa\c{c}ade  in Troms\o{} &amp; <i>na\"{\i}ve</i> $O(\l{}og n)$.},
booktitle = {Proceedings},
keywords = {random graphs, , M\"{o}bius strip; knots}
}

@article{10.1/reserved,
title = {Reserved},
abstract = {Reserved.},
keywords = {reserved},
}

@article{10.1/bare,
title = {No Abstract},
}
"""
SECOND_BIB = """@article{10.1/a,\ntitle = {A},\nabstract = {On a.},\nkeywords = {a},\n}
@article{10.1/b,\ntitle = {Again},\nabstract = {Again.},\nkeywords = {again},\n}
@article{10.1/c,\ntitle = {C},\nabstract = {On c.},\nkeywords = {c},\n}
"""
CONVERTED = {
    "id": "10.1/b",
    "title": "Erdős--Rényi {Graphs}",
    "abstract": r"A façade  in Tromsø &amp; <i>na\"{\i}ve</i> $O(łog n)$.",
    "keyphrases": ["random graphs", "Möbius strip; knots"],
}
BENCHMARK = b"tabu search . <eos> we search with a tabu list .\n"
BENCHMARK_ROUTE = "/some/papers/abc/test%20sets/test_src.txt"


def paper(name, title, abstract, *keyphrases):
    return {"id": name, "title": title, "abstract": abstract, "keyphrases": list(keyphrases)}


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def arrow(*records):
    table, sink = pyarrow.Table.from_pylist(list(records)), pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


GITHUB = {
    "test sets/test_src.txt": BENCHMARK,
    "first.bib": FIRST_BIB.encode(),
    "second.bib": SECOND_BIB.encode(),
    "valid.json": lines(
        {"title": "Reserved", "abstract": "Reserved.", "keywords": "reserved"},
        {"title": "One", "abstract": "On one.  ", "keywords": "one; first, of all;"},
    ),
    "valid.arrow": arrow(paper("x", "Reserved", "Reserved.", "reserved"), paper("-y", "Y", "On y.", "y")),
}
HUB = {
    "train.json": lines(
        paper("t1", "Sparse Coding", "Codes with few active units.", "sparse coding") | {"prmu": ["P"]},
        paper("t2", "Tabu Search", "The benchmark's paper, in other words.", "tabu search") | {"prmu": ["P"]},
        paper("t3", "Caches", "Query expansion helps web retrieval.", "caches") | {"prmu": ["P"]},
    ),
    "validation.json": lines(paper("v", None, "Query expansion helps web retrieval.", "retrieval") | {"prmu": ["P"]}),
}
EXPECTED = {
    "benchmarks/toy/test_src.txt": BENCHMARK,
    "kp20k/train.jsonl": lines(
        paper("kp20k-valid-1", "One", "On one.", "one", "first, of all"), paper("kp20k-valid--y", "Y", "On y.", "y")
    ),
    "acm/train-00.jsonl.gz": lines(paper("10.1/c", "C", "On c.", "c"), CONVERTED),
    "acm/valid.jsonl": lines(paper("10.1/a", "A", "On a.", "a")),
}
FULL = {"kp20k-full/train.jsonl": HUB["train.json"], "kp20k-full/valid.jsonl": HUB["validation.json"]}


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`. Each request for a route first uses up one of `server.faults[route]`."""

    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        self.server.requests.append((self.path, start))
        faults = self.server.faults.get(self.path)
        fault = faults.pop(0) if faults else None
        content = self.server.files.get(self.path)
        if "/resolve/" in self.path:  # the Hub sends large files from elsewhere
            self.answer(302, {"Location": f"/storage/{Path(self.path).name}"})
        elif content is None:
            self.answer(404)
        elif isinstance(fault, int):
            self.answer(fault)
        elif start >= len(content):
            self.answer(416)
        else:
            start = 0 if fault == "no ranges" else start
            rest = content[start:]
            self.answer(206 if start else 200, {"Content-Length": len(rest)}, rest[:5] if fault == "cut" else rest)

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {f"/some/papers/abc/{name.replace(' ', '%20')}": content for name, content in GITHUB.items()}
        server.files |= {f"/storage/{name}": content for name, content in HUB.items()}
        server.faults, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def manifest(tmp_path):
    def target(path):
        entry = {"path": path, "sha256": sha256((EXPECTED | FULL)[path])}
        if path.startswith(("kp20k/", "acm/")):
            entry["ids"] = f"{Path(path).name}.ids.xz"
            ids = [json.loads(line)["id"] for line in EXPECTED[path].splitlines()]
            (tmp_path / entry["ids"]).write_bytes(lzma.compress("\n".join(ids).encode(), preset=0))
        return entry

    def part(name, host, *sources):
        files = {source: sha256((GITHUB | HUB)[source]) for source in sources}
        return {
            "name": name,
            "megabytes": 0.1,
            "only_full": host == "hub",
            "sources": [{"host": host, "repository": "some/papers", "commit": "abc", "files": files}],
            "targets": [target(path) for path in EXPECTED | FULL if path.startswith(f"{name}/")],
        }

    parts = [
        part("benchmarks", "github", "test sets/test_src.txt"),
        part("kp20k", "github", "valid.json", "valid.arrow"),
        part("acm", "github", "first.bib", "second.bib"),
        part("kp20k-full", "hub", *HUB),
    ]
    (tmp_path / "manifest.json").write_text(json.dumps(parts))
    return tmp_path / "manifest.json"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def fetch(monkeypatch, server, manifest, data):
    """Runs the command, and returns its error message, if any."""
    monkeypatch.setattr(signal, "signal", lambda number, handler: signal.SIG_DFL)
    monkeypatch.setattr("experiments.data.downloads.PAUSES", (0, 0))

    def run(*flags):
        server.requests.clear()
        mirror = f"--mirror=http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(sys, "argv", ["data", f"--output={data}", f"--manifest={manifest}", mirror, *flags])
        try:
            main()
        except SystemExit as stop:
            return stop.code
        return None

    return run


def contents(folder):
    """Every file below the folder, hidden ones too, but for the lock."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {
        path.relative_to(folder).as_posix(): gzip.decompress(path.read_bytes())
        if path.suffix == ".gz"
        else path.read_bytes()
        for path in paths
    }


def starts(server, route):
    return [start for path, start in server.requests if path == route]


def test_the_listed_records_are_written_in_their_order_and_nothing_else_is_left(fetch, data, capsys):
    assert fetch() is None
    assert contents(data) == EXPECTED
    said = capsys.readouterr().err
    assert "acm: fetching 2 files (0.1 MB) of some/papers" in said and "all 4 files are ready" in said


def test_a_second_run_fetches_only_for_what_is_missing(fetch, server, data, capsys):
    fetch()
    assert fetch() is None and server.requests == []
    assert "acm: in place already" in capsys.readouterr().err
    (data / "acm/valid.jsonl").unlink()
    assert fetch() is None and contents(data) == EXPECTED
    assert [Path(path).name for path, _ in server.requests] == ["first.bib", "second.bib"]


@pytest.mark.parametrize(
    ("faults", "asked_from"),
    [(["cut", "cut"], [0, 5, 10]), (["cut", "no ranges"], [0, 5]), ([503, 429], [0, 0, 0]), (["cut", 500], [0, 5, 5])],
)
def test_a_passing_fault_is_overcome(fetch, server, data, faults, asked_from):
    server.faults[BENCHMARK_ROUTE] = list(faults)
    assert fetch() is None and contents(data) == EXPECTED
    assert starts(server, BENCHMARK_ROUTE) == asked_from


def test_the_next_run_keeps_whole_downloads_and_continues_the_one_that_was_cut_off(fetch, server, data):
    route = "/some/papers/abc/second.bib"
    server.faults[route] = ["cut"] * 3
    assert f"{route}: could not be fetched (cut off" in fetch()
    assert not (data / "acm").exists()
    assert fetch() is None and contents(data) == EXPECTED
    assert server.requests == [(route, 15)]


@pytest.mark.parametrize(
    ("ending", "left", "asked_from"),
    [
        (".part", BENCHMARK, [len(BENCHMARK)]),
        (".part", b"junk", [4, 0]),
        (".part", b"junk" * 100, [400, 0]),
        ("", b"junk", [0]),
    ],
    ids=["whole", "damaged", "too long", "damaged after its check"],
)
def test_what_an_earlier_run_left_is_checked(fetch, server, data, ending, left, asked_from):
    (data / ".downloads").mkdir(parents=True)
    (data / ".downloads" / f"{sha256(BENCHMARK)}{ending}").write_bytes(left)
    assert fetch() is None and contents(data) == EXPECTED
    assert starts(server, BENCHMARK_ROUTE) == asked_from


def test_a_damaged_source_is_named_and_not_kept(fetch, server, data):
    server.files[BENCHMARK_ROUTE] = BENCHMARK.upper()
    message = fetch()
    assert all(part in message for part in (BENCHMARK_ROUTE, sha256(BENCHMARK), sha256(BENCHMARK.upper())))
    assert contents(data) == {}


def test_a_missing_source_is_named_and_asked_for_once(fetch, server):
    del server.files[BENCHMARK_ROUTE]
    assert f"{BENCHMARK_ROUTE}: could not be fetched (HTTP Error 404" in fetch()
    assert len(server.requests) == 1


def test_a_change_in_the_conversion_cannot_pass(fetch, monkeypatch, data):
    monkeypatch.setattr("experiments.data.records._LETTERS", {})
    assert "train-00.jsonl.gz: not written" in fetch()
    assert not (data / "acm/train-00.jsonl.gz").exists()


def test_an_id_that_no_source_has_is_named(fetch, manifest):
    manifest.with_name("valid.jsonl.ids.xz").write_bytes(lzma.compress(b"10.1/bare", preset=0))
    assert "valid.jsonl: 1 of its records are in none of its sources, such as 10.1/bare" in fetch()


@pytest.mark.parametrize("name", ["acm/valid.jsonl", "acm/train-00.jsonl.gz"])
def test_a_file_with_other_content_is_refused_at_once_and_left_alone(fetch, server, data, name):
    (data / "acm").mkdir(parents=True)
    (data / name).write_text("my own")
    assert f"{data / name}: differs from the study's file" in fetch()
    assert (data / name).read_text() == "my own" and server.requests == []


def test_a_folder_that_is_being_filled_is_refused(fetch, data):
    data.mkdir()
    with FileLock(data / ".lock"):
        assert "another process is filling this folder" in fetch()


def test_bad_flags_are_refused(fetch, server, manifest):
    assert "--output is required" in fetch("--output=")
    assert "--mirror must look like" in fetch("--mirror=127.0.0.1")
    manifest.write_text("[{}]")
    assert "manifest.json: the manifest or one of its id lists cannot be read" in fetch()
    assert server.requests == []


def test_the_full_set_resumes_across_a_redirect_and_is_trained_on_without_its_duplicates(fetch, server, data):
    server.faults["/storage/train.json"] = ["cut"]
    assert fetch("--full") is None and contents(data) == EXPECTED | FULL
    assert starts(server, "/datasets/some/papers/resolve/abc/train.json") == [0, 5]
    assert starts(server, "/storage/train.json") == [0, 5]
    full = data / "kp20k-full"
    counts = prepare(kpgan_jax.recipe("catseq", train=full, valid=full, test=data / "benchmarks/toy")).counts
    assert (counts["read"], counts["duplicates"], counts["train"], counts["valid"]) == (3, 2, 1, 1)


@pytest.fixture
def pinned():
    return read_manifest(STUDY_MANIFEST)


def test_the_manifest_pins_every_source_and_the_manual_names_it(pinned):
    page = (ROOT / "docs/study-data.md").read_text("utf-8")
    for part in pinned:
        for source in part.sources:
            assert (len(source.commit), len(source.sha256)) == (40, 64)
            assert source.repository in page and source.commit[:12] in page
        copies = {target.sha256 for target in part.targets if target.ids is None}
        assert copies <= {source.sha256 for source in part.sources}
    ids = [name for part in pinned for target in part.targets for name in target.ids or ()]
    assert len(ids) == len(set(ids)) == 2000 + 71_860 + 1000


def test_the_manifest_describes_the_data_that_the_study_ran_on(pinned, real_data):
    targets = [target for part in pinned if not part.only_full for target in part.targets]
    found = {target.path: content_sha256(real_data / target.path) for target in targets}
    assert found == {target.path: target.sha256 for target in targets}
