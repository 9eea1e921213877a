import logging
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpgan_jax import KpganError
from kpgan_jax.locations import splits
from kpgan_jax.locations.endings import ENDINGS
from kpgan_jax.locations.lookup import locate, with_labels

posix_names = pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these names")


@pytest.fixture(autouse=True)
def no_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kpgan_jax.locations.lookup.fetch_split", lambda *named: pytest.fail(f"asked the Hub: {named}"))


def make(folder, names):
    for name in names.split():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).touch()


def found(data, folder="set", split="train"):
    return " ".join(Path(file.path).relative_to(folder).as_posix() for file in locate(data, split))


def warnings(caplog):
    return " ".join(record.message for record in caplog.records if record.levelno >= logging.WARNING)


@posix_names
@pytest.mark.parametrize(
    "folder", [r"C:\data", "C:/data", r"D:\my [old]\data", "a:b", "a:b:c", "lr[1]", "data [old]", "a*b?", "~x", "x@1,é"]
)
def test_a_folder_may_have_any_name(folder):
    for decoy in ("C", "a", "lr1", "data o", "a-b-"):
        make(decoy, "train.csv b.csv")
    make(folder, "train.csv test.csv")
    assert found(folder, folder) == found(f"{folder}/train.csv", folder) == "train.csv"
    assert found(f"{folder}:test", folder) == "test.csv"
    assert found(f"{folder}/*.csv", folder) == found(f"{folder}/t[er]*.csv", folder) == "test.csv train.csv"


@posix_names
@pytest.mark.parametrize("data", [r"C:\missing", "C:/missing", r"C:\missing:train", "C:/missing:train", "", "x" * 999])
def test_a_missing_path_is_named_whole(data):
    make("C", "train.csv")
    with pytest.raises(KpganError) as raised:
        locate(data, "train")
    assert str(raised.value) == f"{data}: no such file"


def test_brackets_in_a_glob_are_themselves_if_a_file_has_them():
    make("set", "run[1]/a.csv run1/a.csv x[2].csv x2.csv y2.csv")
    assert found("se*/run[1]/*.csv") == "run[1]/a.csv"
    assert found("set/x[2].csv") == "x[2].csv"
    assert found("set/y[2].csv") == "y2.csv"


def test_a_file_named_like_standard_input_or_a_home_folder_is_a_file():
    make(".", "- ~$book.csv")
    for name in ("./-", "~$book.csv", "?"):
        (file,) = locate(name, "test")
        assert file.path != "-" and os.path.isfile(file.path)


@pytest.mark.parametrize("ending", [*ENDINGS, "CSV", "jsonl.gz", "gz"])
def test_a_mistyped_path_is_not_taken_for_a_hub_id(ending):
    with pytest.raises(KpganError, match="no such file$"):
        locate(f"exports/papers.{ending}", "test")


def test_a_named_file_is_located_whatever_its_ending():
    make("set", "a.dat b.dat")
    assert found("set/a.dat") == found("set:a.dat") == "a.dat"
    assert found("set/*") == "a.dat b.dat"


def test_files_of_keyphrases_go_with_their_texts():
    make("set", "a_src.txt a_trg.txt b.txt b.key")
    for data in ("set", "set/*"):
        pairs = [[Path(file.path).name for file in with_labels(text)] for text in locate(data, "test")]
        assert pairs == [["a_src.txt", "a_trg.txt"], ["b.txt", "b.key"]]


@pytest.mark.parametrize(
    ("files", "selector", "chosen", "warned"),
    [
        ("train.jsonl train-small.jsonl", "", "train.jsonl", "train-small.jsonl"),
        ("train.jsonl train_small.jsonl train-1000.jsonl", "", "train.jsonl", "train_small.jsonl, train-1000.jsonl"),
        ("train.jsonl train-small.jsonl", ":train-small", "train-small.jsonl", ""),
        ("train-small.jsonl test.jsonl README.md", "", "train-small.jsonl", ""),
        ("train-00.jsonl.gz train-01.jsonl.gz train-x.jsonl.gz", "", "train-00.jsonl.gz train-01.jsonl.gz", "train-x"),
        ("train-part1.csv train-part2.csv", "", "train-part1.csv train-part2.csv", ""),
        ("data/train-0-of-1-9f3a.parquet data/test-0-of-1-77.parquet", "", "data/train-0-of-1-9f3a.parquet", ""),
        ("train_src.txt train_trg.txt train-small_src.txt", "", "train_src.txt", "train-small_src.txt"),
        ("Train.XLSX Test.xlsx", "", "Train.XLSX", ""),
        ("train-100.csv train-500.csv", ":train-500", "train-500.csv", ""),
        ("train-2019.csv train-2020.csv", ":train-*", "train-2019.csv train-2020.csv", ""),
        ("dev.csv train.csv", ":valid", "dev.csv", ""),
        ("dev.csv valid.csv", ":valid", "valid.csv", "dev.csv"),
        ("raw/train.csv raw/test.csv clean/train.csv", ":raw/test", "raw/test.csv", ""),
        ("raw/train.csv clean/train.csv", ":clean/", "clean/train.csv", ""),
        ("train.csv old/train.csv", "", "train.csv", ""),
        ("train.csv test/a.csv test/b.csv", ":test", "test/a.csv test/b.csv", ""),
        ("train.csv papers.csv", "", "train.csv", "papers.csv"),
        ("a.ris b.ris c.ris test_a.ris train_b.ris", "", "a.ris b.ris c.ris test_a.ris train_b.ris", ""),
        ("scopus.bib test.bib", "", "scopus.bib test.bib", ""),
    ],
)
def test_one_variant_of_a_split_is_read_and_the_others_are_named(caplog, files, selector, chosen, warned):
    make("set", files)
    assert found(f"set{selector}") == chosen
    assert warned in warnings(caplog) and bool(warned) == bool(warnings(caplog))


@pytest.mark.parametrize(
    "files",
    [
        "train-small.jsonl train-large.jsonl",
        "train_small.jsonl train_large.jsonl",
        "train-v1.jsonl train-v2.jsonl",
        "train-1000.jsonl train-5000.jsonl",
        "train-00.jsonl train-02.jsonl",
        "train.jsonl train-00.jsonl train-01.jsonl",
        "train.jsonl train.csv",
        "train.jsonl train.jsonl.gz",
        "train-0-of-1.parquet train-0-of-2.parquet train-1-of-2.parquet",
        "raw/train.csv clean/train.csv",
        "train/train-small.csv train/train-large.csv",
    ],
)
def test_variants_of_equal_standing_are_refused_with_a_name_that_works(files):
    make("set", files)
    with pytest.raises(KpganError, match="several variants") as raised:
        locate("set", "train")
    assert found(str(raised.value).split()[-1]) in files.split()


def test_a_missing_shard_or_split_is_refused():
    make("set", "train-00000-of-00003.parquet train-00002-of-00003.parquet old/test.csv")
    with pytest.raises(KpganError, match="promise 3 shards, and there are 2"):
        locate("set", "train")
    with pytest.raises(KpganError, match="no file for the split 'test'; it has old/test, train"):
        locate("set", "test")


@given(st.integers(1, 30), st.integers(0, 1), st.sampled_from(["-{}", "-{:02}", "_{:03}", "-{:05}-of-{:05}"]))
def test_every_shard_is_chosen_and_no_shard_of_a_variant(count, first, form):
    shards = [f"train{form.format(first + index, count)}.jsonl.gz" for index in range(count)]
    variant = [name.replace("train", "train-small") for name in shards]
    assert splits.select(sorted(shards + variant), "", "train", "set") == sorted(shards)
    assert splits.select(sorted(shards + variant), "train-small", "train", "set") == sorted(variant)


@posix_names
@pytest.mark.parametrize("read", ["a.csv", "train.csv"])
def test_a_folder_names_all_that_it_passes_over(caplog, read):
    make("set", f"{read} b.dat sub/c lone.key lone_trg.txt .hidden.csv .git/config .DS_Store ~$a.xlsx")
    make("elsewhere", "d.csv")
    os.symlink("../elsewhere", "set/linked")
    os.symlink("nothing", "set/broken.csv")
    assert found("set") == read
    assert "not read: .hidden.csv, broken.csv, linked, b.dat, lone.key, lone_trg.txt, sub/c. " in warnings(caplog)


def test_a_folder_with_nothing_to_read_says_what_it_has():
    make("set", "a.dat")
    with pytest.raises(KpganError, match="set: no file in a format that is read, only a.dat"):
        locate("set", "test")
