"""The real client libraries, with their cache and their errors, against a small Hub on loopback."""

import hashlib
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.bert.loading import find_bert, load_bert
from kpgan_jax.formats.readers import read_documents
from kpgan_jax.locations.lookup import locate
from kpgan_jax.runtime.hub import fetch_model

API = r"/api/(?P<kind>model|dataset)s/(?P<id>[^/]+/[^/]+)(/(?P<call>revision|tree)/(?P<revision>[^/]+))?/?"
FILE = r"/((?P<kind>dataset)s/)?(?P<id>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<file>.+)"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        if hub.is_silent:
            hub.closing.wait()
            return None
        if hub.status:
            return self.answer(hub.status)
        if not (match := re.fullmatch(API, path) or re.fullmatch(FILE, path)):
            return self.answer(404)
        asked = match.groupdict()
        revisions = hub.repositories.get((asked["kind"] or "model", asked["id"]))
        if revisions is None:
            return self.answer(401, error="RepoNotFound")
        if (revision := unquote(asked["revision"] or "main")) not in revisions:
            return self.answer(404, error="RevisionNotFound")
        commit, files = revisions[revision]
        if asked.get("call") == "tree":
            tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": "0"} for name in files]
            return self.answer(200, json.dumps(tree).encode())
        if "file" not in asked:
            about = {"id": asked["id"], "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            return self.answer(200, json.dumps(about).encode())
        name = unquote(asked["file"])
        if asked["id"] in hub.gated and name != "README.md":
            return self.answer(401, error="GatedRepo")
        if name in hub.broken:
            return self.answer(403)
        if self.command == "GET":
            hub.downloaded.append(name)
        return self.answer(200, files[name], commit=commit)

    do_HEAD = do_GET

    def answer(self, status, body=b"", error="", commit=""):
        self.send_response(status)
        headers = {"Content-Length": len(body), "ETag": hashlib.sha1(body).hexdigest()}
        for name, value in (headers | {"X-Error-Code": error, "X-Repo-Commit": commit}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, monkeypatch):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repositories, self.gated, self.broken, self.downloaded = {}, set(), set(), []
        self.status, self.is_silent, self.closing = None, False, threading.Event()
        self.patch = monkeypatch.setattr
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, kind, name, files, revision="main"):
        """Returns the commit."""
        files = {file: content.encode() if isinstance(content, str) else content for file, content in files.items()}
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self.repositories.setdefault((kind, name), {}).update(dict.fromkeys((revision, commit), (commit, files)))
        return commit

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def go(self, how):
        from huggingface_hub import constants, utils

        if how == "offline":
            self.patch(constants, "HF_HUB_OFFLINE", True)
            utils._http.reset_sessions()
        elif how == "silent":
            self.patch(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
            self.is_silent = True
        elif how == "failing":
            self.status = 503
        else:
            self.close()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The libraries read HF_ENDPOINT and HF_HOME on import, so what they made of them is patched."""
    import datasets
    from huggingface_hub import HfFileSystem, constants, file_download, hf_api, utils

    hub, look_up = Hub(monkeypatch), socket.getaddrinfo
    endpoint = f"http://127.0.0.1:{hub.server_port}"

    def loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(hf_api.api, "endpoint", endpoint)
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    for module in (constants, file_download):
        monkeypatch.setattr(
            module, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}", raising=False
        )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.chdir(tmp_path)
    utils._http.reset_sessions()
    yield hub
    hub.close()
    utils._http.reset_sessions()
    HfFileSystem.clear_instance_cache()


@pytest.fixture
def bert_files(tiny_bert):
    return {path.name: path.read_bytes() for path in tiny_bert.iterdir()}


WAYS_TO_BE_DOWN = ["offline", "unreachable", "silent", "failing"]


@pytest.mark.parametrize("how", WAYS_TO_BE_DOWN)
def test_a_cached_bert_needs_no_hub(hub, bert_files, how):
    hub.publish("model", "owner/bert", bert_files | {"pytorch_model.bin": "large"})
    folder = find_bert("owner/bert")
    hub.go(how)
    assert find_bert("owner/bert") == folder
    assert load_bert(folder).weights()["embeddings"]["word_embeddings"]["embedding"].shape[1] == 16
    assert sorted(hub.downloaded) == sorted(bert_files)


def test_a_bert_is_refused_before_its_weights_are_downloaded(hub, bert_files):
    config = json.loads(bert_files["config.json"]) | {"position_embedding_type": "relative_key"}
    hub.publish("model", "owner/bert", bert_files | {"config.json": json.dumps(config)})
    with pytest.raises(KpganError, match='bert owner/bert .*position_embedding_type="relative_key"'):
        find_bert("owner/bert")
    assert sorted(hub.downloaded) == ["config.json", "vocab.txt"]


def test_a_bert_with_only_pickled_weights_gets_advice_that_works(hub, bert_files):
    hub.publish("model", "owner/bert", bert_files, "refs/pr/1")
    bert_files["pytorch_model.bin"] = bert_files.pop("model.safetensors")
    hub.publish("model", "owner/bert", bert_files)
    with pytest.raises(KpganError, match="model.safetensors not found.*owner/name@refs/pr/NUMBER"):
        find_bert("owner/bert")
    assert (find_bert("owner/bert@refs/pr/1") / "model.safetensors").is_file()
    assert "pytorch_model.bin" not in hub.downloaded


def test_weights_that_were_never_fetched_are_not_blamed_on_the_bert(hub, bert_files):
    hub.publish("model", "owner/bert", bert_files)
    fetch_model("owner/bert", ["config.json", "vocab.txt"], "bert")
    hub.go("unreachable")
    with pytest.raises(KpganError, match="model.safetensors is not in the cache, and the Hub cannot be reached"):
        find_bert("owner/bert")


@pytest.mark.parametrize(
    ("name", "how", "message"),
    [
        ("owner/gated", None, "is gated. Ask for access"),
        ("owner/missing", None, "the Hub has no such (model|data set)"),
        ("owner/open@v9", None, "has no branch, tag or commit named 'v9'"),
        ("owner/open", "offline", "HF_HUB_OFFLINE forbids"),
        ("owner/open", "unreachable", "the Hub cannot be reached"),
        ("owner/open", "failing", r"the Hub answered with an error \(503"),
    ],
)
@pytest.mark.parametrize("fetch", [kpgan_jax.load, find_bert, kpgan_jax.read])
def test_each_failure_has_its_own_message(hub, fetch, name, how, message):
    for kind in ("model", "dataset"):
        for repository in ("owner/gated", "owner/open"):
            hub.publish(kind, repository, {"README.md": "", "config.json": "{}", "test.jsonl": ""})
    hub.gated.add("owner/gated")
    if how:
        hub.go(how)
    for _ in range(2):  # what the first try cached changes nothing
        with pytest.raises(KpganError, match=f"{name}: .*{message}"):
            fetch(name)


def records(*texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


def texts(data, split="train"):
    return [document.body for document in read_documents(locate(data, split))]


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
def test_the_layouts_of_the_benchmarks(hub, file, record):
    hub.publish("dataset", "owner/set", {"set.py": "", "test.json": "", file: json.dumps(record)})
    for files in (locate("owner/set", "validation"), locate("owner/set:valid", "train")):
        (document,) = read_documents(files)
        assert (document.tokens(), document.gold()) == (["a", ".", "b"], [("x",), ("y", "z")])
    assert hub.downloaded == [file]


CARD = """---
configs:
- config_name: raw
  default: true
  data_files:
  - {split: train, path: "raw/train*"}
  - {split: validation, path: [raw/b.jsonl, raw/a.jsonl]}
- {config_name: clean, data_dir: tidy}
- {config_name: single, data_files: raw/a.jsonl}
---
"""
CARDED = ["raw/train", "raw/train-small", "raw/a", "raw/b", "tidy/train", "tidy/test", "extra/train"]


def publish_carded(hub, card=CARD):
    hub.publish("dataset", "owner/set", {"README.md": card} | {f"{name}.jsonl": records(name) for name in CARDED})


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("", ["raw/train"]),
        (":valid", ["raw/b", "raw/a"]),
        (":raw/train", ["raw/train"]),
        (":clean", ["tidy/train"]),
        (":clean/", ["tidy/train"]),
        (":clean/test", ["tidy/test"]),
        (":single/train", ["raw/a"]),
        (":extra/train", ["extra/train"]),
        (":raw/train-small.jsonl", ["raw/train-small"]),
        (":tidy/*.jsonl", ["tidy/test", "tidy/train"]),
    ],
)
def test_a_config_can_be_named(hub, selector, expected):
    publish_carded(hub)
    assert texts(f"owner/set{selector}") == expected


@pytest.mark.parametrize(
    ("card", "selector", "message"),
    [
        (CARD, ":other/train", "no config 'other'; it has raw, clean, single"),
        (CARD, ":test", "no split 'test'; it has train, validation"),
        (CARD.replace("  default: true\n", ""), "", "configs raw, clean, single, and no default.*owner/set:raw/train"),
        (CARD.replace("raw/b.", "raw/c."), ":valid", "names raw/c.jsonl .* no such file"),
        ("---\nconfigs: [\n---\n", "", "README.md: its header cannot be read"),
        ("No header.", "", "several variants.*extra/train.jsonl, raw/train.jsonl, tidy/train.jsonl"),
    ],
)
def test_a_config_is_never_guessed(hub, card, selector, message):
    publish_carded(hub, card)
    with pytest.raises(KpganError, match=message):
        locate(f"owner/set{selector}", "train")
    assert hub.downloaded == ["README.md"]


@pytest.mark.parametrize("how", WAYS_TO_BE_DOWN)
def test_cached_splits_configs_and_revisions_need_no_hub(hub, how):
    publish_carded(hub)
    hub.publish("dataset", "owner/set", {"default/train/0000.jsonl": records("converted")}, "refs/convert/parquet")
    commit = hub.publish("dataset", "owner/set", {"test.jsonl": records("old")}, "v1.0")
    names = [
        "owner/set:clean/test",
        "owner/set@refs/convert/parquet",
        "owner/set@v1.0:test",
        f"owner/set@{commit}:test",
    ]
    expected = [["tidy/test"], ["converted"], ["old"], ["old"]]
    assert list(map(texts, names)) == expected
    hub.go(how)
    assert list(map(texts, names)) == expected


@pytest.mark.parametrize("file", ["me@work.jsonl", "old [1].jsonl"])
def test_a_file_may_have_any_name(hub, file):
    hub.publish("dataset", "owner/set", {file: records("a")})
    assert texts(f"owner/set:{file}") == ["a"]


def test_a_new_commit_is_fetched(hub):
    for text in ("old", "new"):
        hub.publish("dataset", "owner/set", {"train.jsonl": records(text)})
        assert texts("owner/set") == [text]


def test_targets_come_with_their_sources(hub):
    hub.publish("dataset", "owner/set", {"test_src.txt": "a <eos> b\n", "test_trg.txt": "x y;z\n", "train_src.txt": ""})
    for _ in range(2):
        assert [document.gold() for document in kpgan_jax.read("owner/set:test")] == [[("x", "y"), ("z",)]]
        hub.go("offline")


@pytest.mark.parametrize(
    ("files", "missing"),
    [
        (["train-0.jsonl", "train-1.jsonl"], "train-1.jsonl"),
        (["train_src.txt", "train_trg.txt"], "train_trg.txt"),
    ],
)
def test_half_a_download_is_not_taken_for_the_split(hub, files, missing):
    hub.publish("dataset", "owner/set", {name: name for name in files})
    hub.broken.add(missing)
    with pytest.raises(KpganError, match="the Hub answered with an error"):
        locate("owner/set", "train")
    hub.go("offline")
    with pytest.raises(KpganError, match=f"{missing} is not in the cache, and HF_HUB_OFFLINE"):
        locate("owner/set", "train")


def test_a_cached_variant_does_not_stand_in_for_the_split(hub):
    hub.publish("dataset", "owner/set", {"train.jsonl": records("all"), "train-small.jsonl": records("few")})
    assert texts("owner/set:train-small") == ["few"]
    hub.go("unreachable")
    with pytest.raises(KpganError, match="train.jsonl is not in the cache"):
        locate("owner/set", "train")


def test_a_data_set_that_another_program_cached_is_read_offline(hub, caplog):
    from huggingface_hub import snapshot_download

    hub.publish("dataset", "owner/set", {"train.jsonl": records("all")})
    snapshot_download("owner/set", repo_type="dataset")
    hub.go("offline")
    assert texts("owner/set") == ["all"]
    assert "another program cached it" in caplog.text


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(hub, tmp_path):
    hub.publish("dataset", "owner/set", {"train.jsonl": records("all")})
    (tmp_path / "hub").touch()
    with pytest.raises(KpganError, match="the download cannot be saved"):
        locate("owner/set", "train")
