"""Whatever stops a run, the last good state stays, and the same command ends with the same weights."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax import KpganError
from kpgan_jax.api import fit
from kpgan_jax.storage import checkpoints
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.journal import read_journal

# A shell that runs the tests in the background tells them, and so their children, to ignore Ctrl-C.
TRAIN = "import signal as s, kpgan_jax.cli.train as t; s.signal(s.SIGINT, s.default_int_handler); t.main()"


@pytest.fixture(scope="module")
def settings(toy_settings):
    return toy_settings | {"gan_iterations": 0, "mle_epochs": 150, "mle_patience": 200}


@pytest.fixture(scope="module")
def straight(tmp_path_factory, settings):
    return fit(kpgan_jax.recipe("catseq", workdir=tmp_path_factory.mktemp("straight"), **settings))


def stop_at(workdir, settings, lines, number):
    flags = [f"--workdir={workdir}", "--recipe=catseq", *(f"--{name}={value}" for name, value in settings.items())]
    with subprocess.Popen([sys.executable, "-c", TRAIN, *flags], stderr=subprocess.PIPE, text=True) as run:
        while len(read_journal(workdir)) < lines and run.poll() is None:
            time.sleep(0.005)
        run.send_signal(number)
        return run.communicate()[1], run.returncode


def test_signals_save_and_the_run_ends_with_the_same_bits(tmp_path, settings, straight):
    for lines, number in ((20, signal.SIGTERM), (120, signal.SIGINT)):
        log, status = stop_at(tmp_path, settings, lines, number)
        assert status == 128 + number and "stopped and saved at step" in log and "Traceback" not in log
    assert stop_at(tmp_path, settings, 300, signal.SIGKILL)[1] == -signal.SIGKILL
    fit(kpgan_jax.recipe("catseq", workdir=tmp_path, **settings))
    jax.tree.map(np.testing.assert_array_equal, *(kpgan_jax.load(path).params for path in (tmp_path, straight)))
    assert read_journal(tmp_path) == read_journal(straight)


def test_a_second_process_is_refused(straight, settings):
    with Workdir(straight).held(), pytest.raises(KpganError, match="another process is training"):
        fit(kpgan_jax.recipe("catseq", workdir=straight, **settings))


def test_a_full_disk_is_named_and_the_run_goes_on_afterwards(tmp_path, settings, monkeypatch):
    config, save = (
        kpgan_jax.recipe("catseq", workdir=tmp_path, **settings | {"mle_epochs": 1}),
        checkpoints.orbax.save_checkpointables,
    )

    def save_until_full(path, *arguments, **options):
        if "iterations" in path.parts:
            (path.parent / "0.orbax-checkpoint-tmp").mkdir(parents=True)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        save(path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KpganError, match="cannot be written .*No space left"):
        patch.setattr(checkpoints.orbax, "save_checkpointables", save_until_full)
        fit(config)
    assert Workdir(tmp_path).latest_progress("mle").details["finished"]
    assert os.listdir(fit(config) / "iterations") == ["0"]


def test_a_damaged_checkpoint_is_named(straight, tmp_path):
    copy = shutil.copytree(straight, tmp_path / "copy")
    weights = max((copy / "iterations").rglob("*"), key=lambda path: path.is_file() and path.stat().st_size)
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(KpganError, match="iterations/0: the checkpoint cannot be read"):
        kpgan_jax.load(copy)


def test_a_failed_download_leaves_no_workdir(tmp_path, toy_settings, monkeypatch):
    import huggingface_hub

    def fail(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail)
    with pytest.raises(KpganError, match="bert owner/name: .*no route"):
        fit(kpgan_jax.recipe("lancioni", workdir=tmp_path / "run", **toy_settings | {"bert": "owner/name"}))
    assert not (tmp_path / "run").exists()
