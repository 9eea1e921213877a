"""A draft goes when its writer is dead, and never while it is being written."""

import os
import subprocess
import sys

import pytest

from kpgan_jax.runtime.cache import cache_folder
from kpgan_jax.runtime.files import fill_whole, write_whole

KILLED = """
import os, pathlib, sys
from kpgan_jax.runtime.files import fill_whole, write_whole
folder = pathlib.Path(sys.argv[1])
with write_whole(folder / "out.csv"), write_whole(folder / "other.csv"), fill_whole(folder / "model") as draft:
    (draft / "weights").touch()
    os._exit(0)
"""


def drafts(folder):
    return sorted(path.name.split(".")[1] for path in folder.glob(".*.draft"))


@pytest.fixture
def littered(tmp_path, monkeypatch):
    """A cache folder in which a process was killed while it wrote two files and a folder."""
    monkeypatch.setenv("KPGAN_CACHE", str(tmp_path))
    folder = cache_folder("prepared")
    subprocess.run([sys.executable, "-c", KILLED, folder], check=True)
    assert drafts(folder) == ["model", "other", "out"]
    return folder


def test_writing_removes_dead_drafts_of_the_same_name_and_others_after_a_day(littered):
    with write_whole(littered / "out.csv"), fill_whole(littered / "model"):
        pass
    assert drafts(littered) == ["other"]
    (littered / ".notes.draft").touch()  # the user's own
    for path in littered.glob(".*.draft"):
        os.utime(path, (0, 0))
    with write_whole(littered / "out.csv"):
        pass
    assert drafts(littered) == ["notes"]


def test_using_the_cache_removes_dead_drafts_and_spares_live_ones(littered):
    with write_whole(littered / "live") as file:
        file.write("whole")
        cache_folder("prepared")
        with write_whole(littered / "live"):
            assert drafts(littered) == ["live", "live"]
    assert os.listdir(littered) == ["live"] and (littered / "live").read_text() == "whole"
