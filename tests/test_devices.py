"""Several devices or processes must give the losses of one device, and checkpoints that restore on one."""

import json
import os
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax.files import cache_folder

SHORT = {"mle_epochs": 1, "gan_iterations": 1, "g_learning_rate": 1e-3}


def launch(workdir, settings, devices, *flags):
    flags = [f"--workdir={workdir}", *(f"--{name}={value}" for name, value in (settings | SHORT).items()), *flags]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    command = [sys.executable, "-m", "kpgan_jax.cli.train", "--recipe=lancioni", *flags]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def finish(processes):
    try:
        for process in processes:
            log = process.communicate(timeout=400)[1]
            assert process.returncode == 0, log
        return log
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory, toy_settings):
    workdir = tmp_path_factory.mktemp("one")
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


def test_two_processes_on_loopback(tmp_path, toy_settings, on_one_device):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        flags = f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2"
    assert "devices: 2" in finish([launch(tmp_path, toy_settings, 1, *flags, f"--process_id={i}") for i in (0, 1)])
    assert_same_run(tmp_path, on_one_device)


def test_a_second_run_compiles_nothing(tmp_path, toy_settings, on_one_device):
    compiled = set(cache_folder("compiled").iterdir())
    finish([launch(tmp_path, toy_settings, 1)])
    assert compiled and set(cache_folder("compiled").iterdir()) == compiled
    assert (tmp_path / "metrics.jsonl").read_text() == (on_one_device / "metrics.jsonl").read_text()
