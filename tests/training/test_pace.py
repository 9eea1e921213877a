"""A log that is no terminal says how far a phase has come, and how long it may still take."""

import logging
import re
from types import SimpleNamespace

import pytest

import kpgan_jax
from kpgan_jax.training import pace


@pytest.fixture
def redirected(capsys, caplog):
    """The package's log, while standard error is no terminal."""
    caplog.set_level(logging.INFO, "kpgan_jax")
    return caplog


def test_each_minute_a_line_gives_the_step_the_total_and_the_time_left(redirected, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: now[0]))
    resumed = pace.Pace("mle", 100, 300)
    for step in range(101, 106):
        now[0] += 30
        resumed.advance(step, 0.5)
    assert redirected.messages == [
        "mle, step 102 of 300, up to 1:39:00 left: loss 0.5000",
        "mle, step 104 of 300, up to 1:38:00 left: loss 0.5000",
    ]


@pytest.mark.parametrize("step", [100, 300])
def test_no_time_is_given_before_the_first_step_or_after_the_last(step):
    assert pace.Pace("g1", 100, 300).position(step) == f"g1, step {step} of 300"


def test_training_logs_its_steps_and_validations_so(redirected, toy_settings, tmp_path, monkeypatch):
    monkeypatch.setattr(pace, "LOG_EVERY_SECONDS", 0)
    kpgan_jax.api.fit(
        kpgan_jax.recipe("lancioni", workdir=tmp_path, **toy_settings | {"mle_epochs": 2, "gan_iterations": 0})
    )
    assert re.search(r"mle, step 3 of 10, up to \d+:\d\d:\d\d left: loss \d", redirected.text)
    assert re.search(r"mle, step 5 of 10, up to \d+:\d\d:\d\d left: valid_loss \d", redirected.text)
    assert "mle, step 10 of 10: valid_loss" in redirected.text
