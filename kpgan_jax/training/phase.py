"""The one training loop. MLE, d-steps and g-steps are phases that differ in their step and their validation."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import optax
from tqdm import tqdm

from kpgan_jax import devices
from kpgan_jax.errors import KpganError
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.journal import Journal
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState, initial_state

SAVE_EVERY_SECONDS = 240.0
# Hosts must agree on when to save, which makes them wait for each other.
_STEPS_BETWEEN_CLOCK_CHECKS = 8
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Phase:
    name: str
    schedule: Schedule
    optimiser: optax.GradientTransformation
    step: Callable[[TrainState, int], tuple[TrainState, Metrics]]
    validate: Callable[[Any], Metrics]
    badness: Callable[[Metrics], float]  # of a validation; the parameters with the least are kept
    validate_every: int
    patience: int
    halve_rate_on_miss: bool = False
    averaged: bool = False


@dataclass
class _Progress:
    step: int = 0
    misses: int = 0
    finished: bool = False
    best: Metrics = field(default_factory=dict)


def _require_finite(values: Metrics, phase: Phase, step: int) -> None:
    if broken := [name for name, value in values.items() if not math.isfinite(value)]:
        raise KpganError(
            f"{phase.name}, step {step}: non-finite {', '.join(broken)}. The last good checkpoint is kept; "
            "try a lower learning rate in a new workdir"
        )


@jax.jit
def _magnitude(params: Any) -> Any:
    return sum(jnp.abs(leaf).mean() for leaf in jax.tree.leaves(params))


def run_phase(phase: Phase, params: Any, workdir: Workdir, journal: Journal) -> tuple[Any, Metrics]:
    """Trains from `params`, or from where the phase was last saved. Returns the best parameters and their scores."""
    saved = workdir.latest_progress(phase.name)
    progress = _Progress(**saved.details) if saved else _Progress()
    if saved and progress.finished:
        return saved.load(best=params)["best"], progress.best
    state, best = initial_state(phase.optimiser, params, phase.averaged), params
    if saved:
        restored = saved.load(state=state, best=best)
        state, best = restored["state"], restored["best"]
        _logger.info("%s: resuming at step %d", phase.name, progress.step)
    journal.forget_after(phase.name, progress.step)

    steps, last_save = phase.schedule.steps, time.monotonic()
    unread: list[tuple[int, Metrics]] = []
    bar = tqdm(desc=phase.name, initial=progress.step, total=steps, disable=None, leave=False)

    def read_metrics(leave: int) -> None:
        while len(unread) > leave:
            step, metrics = unread.pop(0)
            metrics = {name: float(value) for name, value in jax.device_get(metrics).items()}
            _require_finite(metrics, phase, step)
            journal.write(phase.name, step, metrics)
            bar.set_postfix(loss=f"{metrics['loss']:.3f}", refresh=False)
            bar.update()

    while not progress.finished:
        if progress.step < steps:
            state, metrics = phase.step(state, progress.step)
            progress.step += 1
            unread.append((progress.step, metrics))
            read_metrics(leave=1)  # a step late, so that the devices always have work queued
        interval = min(phase.validate_every, phase.schedule.steps_per_epoch)
        validating = progress.step % interval == 0 or progress.step == steps
        saving = (validating or progress.step % _STEPS_BETWEEN_CLOCK_CHECKS == 0) and devices.leader_says(
            time.monotonic() - last_save >= SAVE_EVERY_SECONDS
        )
        if validating or saving:
            read_metrics(leave=0)
            _require_finite({"parameters": float(_magnitude(state.params))}, phase, progress.step)
        if validating:
            scores = phase.validate(state.result)
            _require_finite(scores, phase, progress.step)
            journal.announce(phase.name, progress.step, scores)
            if not progress.best or phase.badness(scores) < phase.badness(progress.best):
                best, progress.best, progress.misses = jax.tree.map(jnp.copy, state.result), scores, 0
            else:
                progress.misses += 1
                if phase.halve_rate_on_miss:
                    state = state._replace(rate_factor=state.rate_factor / 2)
            progress.finished = progress.step == steps or progress.misses >= phase.patience
        if saving or progress.finished:
            trees = {"best": best} if progress.finished else {"best": best, "state": state}
            workdir.save_progress(phase.name, progress.step, asdict(progress), trees)
            last_save = time.monotonic()
    bar.close()
    return best, progress.best
