"""A run that moves to another kind of device still has every document once in each epoch."""

import json
from contextlib import closing, suppress

import numpy as np
import optax
import pytest

from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.recipes import PUBLISHED
from kpgan_jax.storage.checkpoints import Checkpoint
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.storage.workdir import FORMAT, Workdir
from kpgan_jax.training.journal import Journal
from kpgan_jax.training.phase import Phase, run_phase
from kpgan_jax.training.progress import resume

CPU, GPU = 1, 8  # their coarseness
CORPUS = encode_documents([Document(0, None, "word " * (1 + row % 97), ("word",)) for row in range(1000)], (), 6)


def schedule_on(coarseness):
    return Schedule("mle", 0, CORPUS, batch_size=10, epochs=2, coarseness=coarseness)


def rows_of(schedule, steps):
    return [row for step in steps for row in schedule.plan(step).rows.tolist()]


@pytest.mark.parametrize("kinds", [(CPU, GPU, CPU, GPU), (GPU, CPU, CPU, GPU)])
def test_each_epoch_has_every_document_once_however_often_the_run_moves(kinds, tmp_path, monkeypatch):
    (tmp_path / "run.json").write_text(json.dumps({"format": FORMAT, "config": PUBLISHED.settings()}))
    seen = []

    def train_until(last, schedule):
        def step(state, number):
            if number == last:
                raise KeyboardInterrupt
            monkeypatch.setattr("kpgan_jax.training.phase.SAVE_EVERY_SECONDS", 0 if number + 1 == last else 999)
            seen.extend(rows_of(schedule, [number]))
            return state, {"loss": 0}

        scores = Validation({"x": 0})
        phase = Phase("mle", schedule, optax.sgd(0), step, lambda params: scores, len, validate_every=99, patience=9)
        with closing(Journal(tmp_path)) as journal, suppress(KeyboardInterrupt):
            run_phase(phase, {"weights": np.zeros(1, np.float32)}, Workdir(tmp_path), journal)

    for coarseness, last in zip(kinds, (40, 70, 150, None), strict=True):
        train_until(last, schedule_on(coarseness))
    assert sorted(seen[:1000]) == sorted(seen[1000:]) == list(range(1000))


@pytest.mark.parametrize(("hardware", "before", "after"), [("2 cores, x86_64", CPU, GPU), ("1 x H100", GPU, CPU)])
def test_a_run_of_format_2_ends_its_epoch_as_its_recorded_hardware_began_it(hardware, before, after, tmp_path):
    data = {"fingerprint": None, "documents": {"train": 1000}}
    record = {"format": 2, "config": PUBLISHED.settings(), "data": data, "hardware": hardware}
    (tmp_path / "run.json").write_text(json.dumps(record))
    saved = Checkpoint(tmp_path / "40")
    saved.save({"step": 40, "misses": 0, "finished": False, "best": {}}, {"best": {"weights": np.zeros(1)}})
    seen, schedule = rows_of(schedule_on(before), range(40)), schedule_on(after)
    assert len({*seen, *rows_of(schedule, range(40, 100))}) < 900
    resume(saved, "mle", schedule, Workdir(tmp_path))
    assert sorted(seen + rows_of(schedule, range(40, 100))) == list(range(1000))
