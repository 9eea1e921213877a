"""Several devices or processes must give the losses of one device, and checkpoints that restore on one."""

import json
import os
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax.runtime.cache import cache_folder
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.journal import read_journal

SHORT = {"mle_epochs": 1, "gan_iterations": 1, "g_learning_rate": 1e-3}


def launch(workdir, settings, devices, *flags):
    flags = [f"--workdir={workdir}", *(f"--{name}={value}" for name, value in (settings | SHORT).items()), *flags]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    command = [sys.executable, "-m", "kpgan_jax.cli.train", "--recipe=lancioni", *flags]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def finish(processes, statuses=(0, 0)):
    try:
        for process, status in zip(processes, statuses, strict=False):
            log = process.communicate(timeout=400)[1]
            assert process.returncode == status, log
        return log
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope="module")
def own_cache(tmp_path_factory):
    """One to which no other worker adds."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory, toy_settings, own_cache):
    workdir = tmp_path_factory.mktemp("one")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KPGAN_CACHE", str(own_cache))
        finish([launch(workdir, toy_settings, 1)])
    return workdir


def assert_same_run(workdir, reference):
    ours, theirs = (
        list(map(json.loads, (path / "metrics.jsonl").read_text().splitlines())) for path in (workdir, reference)
    )
    assert {line["phase"] for line in ours} == {"mle", "d0", "g1", "iteration"}
    assert ours == [pytest.approx(line, abs=1e-4) for line in theirs]
    models = [kpgan_jax.load(path, 1) for path in (workdir, reference)]
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-3), *(model.params for model in models))
    predicted = [[phrase.text for phrase in model.predict("On tabu search", 5)[0].keyphrases] for model in models]
    assert predicted[0] and predicted[0] == predicted[1]


def test_four_devices(tmp_path, toy_settings, on_one_device):
    assert "devices: 4" in finish([launch(tmp_path, toy_settings, 4)])
    assert_same_run(tmp_path, on_one_device)


def launch_two(workdir, settings, *flags):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        flags += f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2"
    return [launch(workdir, settings, 1, *flags, f"--process_id={index}") for index in (0, 1)]


def test_two_processes_on_loopback(tmp_path, toy_settings, on_one_device):
    assert "devices: 2" in finish(launch_two(tmp_path, toy_settings))
    assert_same_run(tmp_path, on_one_device)


@pytest.mark.parametrize(("signalled", "statuses"), [((0, 1), [143, 143]), ((1,), [130, 143])])
def test_sigterm_to_any_of_two_processes_saves(tmp_path, toy_settings, signalled, statuses):
    workdir = tmp_path / "lr[1]"  # which both processes must reach through one link
    processes = launch_two(workdir, toy_settings, "--mle_epochs=9999", "--mle_patience=9999")
    while not read_journal(workdir) and all(process.poll() is None for process in processes):
        time.sleep(0.01)
    for index in signalled:
        processes[index].terminate()
    log = finish(processes, statuses)
    saved = Workdir(workdir).latest_progress("mle")
    assert f"stopped and saved at step {saved.number};" in log and saved.number == read_journal(workdir)[-1]["step"]
    assert saved.has("state") and not saved.details["finished"]


def test_a_second_run_compiles_nothing(tmp_path, toy_settings, on_one_device, own_cache, monkeypatch):
    monkeypatch.setenv("KPGAN_CACHE", str(own_cache))
    compiled = set(cache_folder("compiled").iterdir())
    finish([launch(tmp_path, toy_settings, 1)])
    assert compiled and set(cache_folder("compiled").iterdir()) == compiled
    assert (tmp_path / "metrics.jsonl").read_text() == (on_one_device / "metrics.jsonl").read_text()
