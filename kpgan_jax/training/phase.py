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
from kpgan_jax.storage.details import scores_only
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.interruptions import deferred_signals
from kpgan_jax.training.journal import Journal
from kpgan_jax.training.schedule import Schedule
from kpgan_jax.training.state import Metrics, TrainState, initial_state

SAVE_EVERY_SECONDS = 180.0
# Hosts must agree on when to save, which makes them wait for each other.
_STEPS_BETWEEN_AGREEMENTS = 8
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
    validate_first: bool = False  # so that the starting parameters are kept unless beaten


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


@jax.jit
def _copy(params: Any) -> Any:
    return jax.tree.map(jnp.copy, params)


class _Loop:
    def __init__(self, phase: Phase, state: TrainState, best: Any, progress: _Progress, journal: Journal) -> None:
        self._phase, self._journal, self._unread = phase, journal, list[tuple[int, Metrics]]()
        self.state, self.best, self.progress = state, best, progress
        self.bar = tqdm(desc=phase.name, initial=progress.step, total=phase.schedule.steps, disable=None, leave=False)

    def _read_metrics(self, leave: int) -> None:
        while len(self._unread) > leave:
            step, metrics = self._unread.pop(0)
            metrics = {name: float(value) for name, value in jax.device_get(metrics).items()}
            _require_finite(metrics, self._phase, step)
            self._journal.write(self._phase.name, step, metrics)
            self.bar.set_postfix(loss=f"{metrics['loss']:.3f}", refresh=False)
            self.bar.update()

    def step(self) -> None:
        self.state, metrics = self._phase.step(self.state, self.progress.step)
        self.progress.step += 1
        self._unread.append((self.progress.step, metrics))
        self._read_metrics(leave=1)  # a step late, so that the devices always have work queued

    def catch_up(self) -> None:
        self._read_metrics(leave=0)
        _require_finite({"parameters": float(_magnitude(self.state.params))}, self._phase, self.progress.step)

    def validate(self) -> None:
        phase, progress = self._phase, self.progress
        self.catch_up()
        scores = phase.validate(self.state.result)
        _require_finite(scores, phase, progress.step)
        self._journal.announce(phase.name, progress.step, scores_only(scores))
        if not progress.best or phase.badness(scores) < phase.badness(progress.best):
            self.best, progress.best, progress.misses = _copy(self.state.result), scores, 0
        else:
            progress.misses += 1
            if phase.halve_rate_on_miss:
                self.state = self.state._replace(rate_factor=self.state.rate_factor / 2)
        progress.finished = progress.step == phase.schedule.steps or progress.misses >= phase.patience

    def save(self, workdir: Workdir) -> None:
        self.catch_up()
        trees = {"best": self.best} | ({} if self.progress.finished else {"state": self.state})
        workdir.save_progress(self._phase.name, self.progress.step, asdict(self.progress), trees)


def run_phase(phase: Phase, params: Any, workdir: Workdir, journal: Journal) -> tuple[Any, Metrics]:
    """Trains from `params`, or from where the phase was last saved. Returns the best parameters and their scores."""
    saved = workdir.latest_progress(phase.name)
    progress = _Progress(**saved.details) if saved else _Progress()
    if saved and progress.finished:
        return saved.load(best=params)["best"], progress.best
    trees = {"state": initial_state(phase.optimiser, params, phase.averaged), "best": params}
    if saved:
        trees = saved.load(**trees)
        _logger.info("%s: resuming at step %d", phase.name, progress.step)
    journal.forget_after(phase.name, progress.step if saved else -1)
    loop, last_save = _Loop(phase, trees.pop("state"), trees.pop("best"), progress, journal), time.monotonic()
    steps, interval = phase.schedule.steps, min(phase.validate_every, phase.schedule.steps_per_epoch)
    if not saved and (phase.validate_first or not steps):
        loop.validate()
    stopping = False
    with loop.bar, deferred_signals() as signals:
        while not (progress.finished or stopping):
            loop.step()
            if validating := progress.step % interval == 0 or progress.step == steps:
                loop.validate()
            if validating or jax.process_count() == 1 or progress.step % _STEPS_BETWEEN_AGREEMENTS == 0:
                stopping = devices.any_host_says(bool(signals))
                is_due = devices.any_host_says(time.monotonic() - last_save >= SAVE_EVERY_SECONDS)
                if progress.finished or stopping or is_due:
                    loop.save(workdir)
                    last_save = time.monotonic()
        if stopping:
            _logger.info("%s: stopped and saved at step %d; the same command resumes", phase.name, progress.step)
    if stopping:  # by another host's signal, or by one whose handler returned
        raise KeyboardInterrupt
    return loop.best, progress.best
