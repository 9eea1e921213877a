"""The one training loop. MLE, d-steps and g-steps are phases that differ in their step and their validation."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass

import jax
import jax.numpy as jnp
import optax

from kpgan_jax.data.schedule import Schedule
from kpgan_jax.errors import KpganError
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Metrics, Params, PyTree
from kpgan_jax.storage.checkpoints import Checkpoint
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.storage.workdir import Stop, Workdir
from kpgan_jax.training.interruptions import deferred_signals
from kpgan_jax.training.journal import Journal
from kpgan_jax.training.pace import Pace
from kpgan_jax.training.progress import Progress, resume, stored_progress
from kpgan_jax.training.state import TrainState, copied, initial_state

SAVE_EVERY_SECONDS = 180.0
# Hosts must agree on when to save, which makes them wait for each other.
_STEPS_BETWEEN_AGREEMENTS = 8
_logger = logging.getLogger(__name__)

Rehearsal = Callable[[], object]  # has a program compiled ahead of its use


def no_rehearsals(state: TrainState, number: int) -> list[Rehearsal]:
    """For a phase whose programs are compiled as they are met."""
    return []


@dataclass(frozen=True)
class Phase:
    """What to train, on which steps, and how to judge it."""

    name: str
    schedule: Schedule
    optimiser: optax.GradientTransformation
    step: Callable[[TrainState, int], tuple[TrainState, Metrics]]
    validate: Callable[[Params], Validation]
    badness: Callable[[Metrics], float]  # of a validation; the parameters with the least are kept
    validate_every: int
    patience: int
    halve_rate_on_miss: bool = False
    averaged: bool = False
    validate_first: bool = False  # so that the starting parameters are kept unless beaten
    rehearsals: Callable[[TrainState, int], list[Rehearsal]] = no_rehearsals  # for the first step to be taken

    def is_over(self, progress: Progress) -> bool:
        """Whether the steps or the patience have run out."""
        return progress.step >= self.schedule.steps or progress.misses >= self.patience


def _require_finite(values: Metrics, phase: Phase, step: int) -> None:
    if broken := [name for name, value in values.items() if not math.isfinite(value)]:
        raise KpganError(
            f"{phase.name}, step {step}: non-finite {', '.join(broken)}. The last good checkpoint is kept; "
            "try a lower learning rate in a new workdir"
        )


@jax.jit
def _magnitude(params: Params) -> jax.Array:
    return jnp.stack([jnp.abs(leaf).mean() for leaf in jax.tree.leaves(params)]).sum()


class _Loop:
    def __init__(self, phase: Phase, state: TrainState, best: Params, progress: Progress, journal: Journal) -> None:
        self._phase, self._journal, self._unread = phase, journal, list[tuple[int, Metrics]]()
        self.state, self.best, self.progress = state, best, progress
        self.pace = Pace(phase.name, progress.step, phase.schedule.steps)

    def _read_metrics(self, leave: int) -> None:
        while len(self._unread) > leave:
            step, metrics = self._unread.pop(0)
            metrics = {name: float(value) for name, value in jax.device_get(metrics).items()}
            _require_finite(metrics, self._phase, step)
            self._journal.write(self._phase.name, step, metrics)
            self.pace.advance(step, metrics["loss"])

    def step(self) -> None:
        self.state, metrics = self._phase.step(self.state, self.progress.step)
        self.progress.step += 1
        self._unread.append((self.progress.step, metrics))
        self._read_metrics(leave=1)  # a step late, so that the devices always have work queued

    def catch_up(self) -> None:
        self._read_metrics(leave=0)
        _require_finite({"parameters": float(_magnitude(self.state.params))}, self._phase, self.progress.step)

    def refresh_best(self) -> None:
        if self.progress.best_is_stale:
            self.progress.best, self.progress.best_is_stale = self._phase.validate(self.best), False

    def validate(self) -> None:
        phase, progress = self._phase, self.progress
        self.catch_up()
        validation = phase.validate(self.state.result)
        _require_finite(validation.metrics | validation.calibration, phase, progress.step)
        self._journal.announce(phase.name, progress.step, validation.metrics, self.pace.position(progress.step))
        self.refresh_best()
        if progress.best is None or phase.badness(validation.metrics) < phase.badness(progress.best.metrics):
            self.best, progress.best, progress.misses = copied(self.state.result), validation, 0
            progress.best_step = progress.step
        else:
            progress.misses += 1
            if phase.halve_rate_on_miss:
                self.state = self.state._replace(rate_factor=self.state.rate_factor / 2)
        progress.finished = phase.is_over(progress)

    def save(self, workdir: Workdir, extendable: bool) -> None:
        self.catch_up()
        schedule, progress = self._phase.schedule, self.progress
        progress.data, progress.documents = workdir.data_fingerprint, schedule.documents
        progress.grouping = schedule.grouping(progress.step)
        trees: dict[str, PyTree] = {"best": self.best}
        if extendable or not progress.finished:
            trees["state"] = self.state
        workdir.save_progress(self._phase.name, progress.step, asdict(progress), trees)


def _resumed_loop(phase: Phase, params: Params, saved: Checkpoint, workdir: Workdir, journal: Journal) -> _Loop:
    progress = resume(saved, phase.name, phase.schedule, workdir)
    progress.finished = phase.is_over(progress)
    best = saved.load(best=params)["best"]
    state = initial_state(phase.optimiser, best, phase.averaged)
    if saved.has("state"):
        state = saved.load(state=state)["state"]
    if not progress.finished:
        origin = "" if saved.has("state") else ", from the best weights with a fresh optimiser"
        _logger.info("%s: resuming at step %d%s", phase.name, progress.step, origin)
        journal.forget_after(phase.name, progress.step)
    return _Loop(phase, state, best, progress, journal)


def _new_loop(phase: Phase, params: Params, journal: Journal) -> _Loop:
    journal.forget_after(phase.name, -1)
    return _Loop(phase, initial_state(phase.optimiser, params, phase.averaged), params, Progress(), journal)


def _train(loop: _Loop, phase: Phase, workdir: Workdir, extendable: bool) -> None:
    """Steps, validates and saves until the phase is over, or until a signal comes."""
    progress, last_save = loop.progress, time.monotonic()
    interval = min(phase.validate_every, phase.schedule.steps_per_epoch)
    stopping = False
    with closing(loop.pace), deferred_signals() as signals:
        while not (progress.finished or stopping):
            loop.step()
            validating = progress.step % interval == 0 or progress.step == phase.schedule.steps
            if validating:
                loop.validate()
            if validating or jax.process_count() == 1 or progress.step % _STEPS_BETWEEN_AGREEMENTS == 0:
                stopping = devices.any_host_says(bool(signals))
                is_due = devices.any_host_says(time.monotonic() - last_save >= SAVE_EVERY_SECONDS)
                if progress.finished or stopping or is_due:
                    loop.save(workdir, extendable)
                    last_save = time.monotonic()
        if stopping:
            _logger.info("%s: stopped and saved at step %d; the same command resumes", phase.name, progress.step)
    if stopping:  # by another host's signal, or by one whose handler returned
        raise KeyboardInterrupt


def _say_what_is_kept(phase: Phase, progress: Progress) -> None:
    if not phase.schedule.steps or progress.best_step is None:
        return
    if progress.best_step > 0:
        _logger.info("%s: kept the weights of step %d of %d", phase.name, progress.best_step, progress.step)
    else:
        _logger.warning(
            "%s: training never beat the starting weights on validation, so the old weights are kept unchanged. "
            "More documents or another learning rate may help",
            phase.name,
        )


def _early_stop(phase: Phase, progress: Progress) -> Stop | None:
    steps = phase.schedule.steps
    if progress.misses < phase.patience or progress.step >= steps:
        return None
    reason = f"validation did not improve {phase.patience} times in a row, which is its patience"
    return {"step": progress.step, "reason": f"at step {progress.step} of {steps}, as {reason}"}


def run_phase(
    phase: Phase, params: Params, workdir: Workdir, journal: Journal, extendable: bool = False
) -> tuple[Params, Validation]:
    """Trains from `params`, or from where the phase was last saved. Returns the best parameters and their scores.

    An `extendable` phase saves its optimiser at its end too, and goes on from there if it is given more steps.
    """
    saved = workdir.latest_progress(phase.name)
    if saved and not extendable and saved.details["finished"]:
        best, progress = saved.load(best=params)["best"], stored_progress(saved)
    else:
        loop = _resumed_loop(phase, params, saved, workdir, journal) if saved else _new_loop(phase, params, journal)
        is_over = phase.is_over(loop.progress)
        with devices.rehearsing([] if is_over else phase.rehearsals(loop.state, loop.progress.step)):
            if not saved and (phase.validate_first or not phase.schedule.steps):
                loop.validate()
            _train(loop, phase, workdir, extendable)
        loop.refresh_best()
        best, progress = loop.best, loop.progress
        _say_what_is_kept(phase, progress)
    workdir.record_stop(phase.name, _early_stop(phase, progress))
    assert progress.best is not None
    return best, progress.best
