"""Why each phase of a run ended, and why the GAN loop did.

Workdirs of formats 1 and 2 recorded no reasons, so theirs are worked out from the steps and the scores.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.extension import GAN, finished_iterations, generator_phase
from kpgan_jax.training.progress import stored_progress

Line = dict[str, Any]  # of metrics.jsonl: a phase, a step and metrics

UNFINISHED = "Unfinished: it is still training, or it was interrupted and the same command resumes it."


class _Phase(NamedTuple):
    name: str
    kind: str  # what its settings start with
    iteration: int  # that it leads to
    trains: str


class PhaseEnding(NamedTuple):
    """How far one phase came, and why it went no further."""

    name: str
    trains: str
    steps: int
    reason: str


def _phases(iterations: int) -> Iterator[_Phase]:
    yield _Phase(generator_phase(0), "mle", 0, "the generator of iteration 0, by MLE")
    for number in range(1, iterations + 1):
        yield _Phase(f"d{number - 1}", "d", number, f"the discriminator of iteration {number}")
        yield _Phase(generator_phase(number), "g", number, f"the generator of iteration {number}, by policy gradient")


def _is_finished(workdir: Workdir, phase: _Phase) -> bool:
    if saved := workdir.latest_progress(phase.name):
        return bool(saved.details.get("finished"))
    stop = workdir.stops().get(GAN)
    return phase.iteration in workdir.iterations() or (stop is not None and stop["iteration"] == phase.iteration)


def _epochs_by_steps(workdir: Workdir, phase: _Phase) -> dict[int, float]:
    """The steps that the phase's limit of epochs allows, under each limit and size of data that the run has had."""
    record, setting = workdir.record(), f"{phase.kind}_epochs"
    changes = record.get("changes", [])
    limits = [getattr(workdir.config, setting)]
    limits += [value for change in changes for value in change.get("settings", {}).get(setting, ())]
    epochs_by_steps: dict[int, float] = {}
    for counts in (entry["data"]["documents"] for entry in (record, *changes) if "data" in entry):
        documents = counts.get("unlabelled", counts["train"]) if phase.kind == "g" else counts["train"]
        steps_per_epoch = math.ceil(documents / getattr(workdir.config, f"{phase.kind}_batch_size"))
        epochs_by_steps |= {math.ceil(epochs * steps_per_epoch): epochs for epochs in limits}
    return epochs_by_steps


def _reason(workdir: Workdir, phase: _Phase, steps: int) -> str:
    if not _is_finished(workdir, phase):
        return UNFINISHED
    if stop := workdir.stops().get(phase.name):
        return f"Patience: it stopped {stop['reason']}."
    if (epochs := _epochs_by_steps(workdir, phase).get(steps)) is not None:
        return f"Epochs: it took all the steps that {phase.kind}_epochs={epochs:g} allows."
    return f"Patience: it stopped before {phase.kind}_epochs ran out, as validation no longer improved."


def phase_endings(workdir: Workdir, lines: Sequence[Line]) -> list[PhaseEnding]:
    """Those of the phases that have begun, in the order in which they ran."""
    steps = {line["phase"]: int(line["step"]) for line in lines}
    return [
        PhaseEnding(phase.name, phase.trains, steps[phase.name], _reason(workdir, phase, steps[phase.name]))
        for phase in _phases(workdir.config.gan_iterations)
        if phase.name in steps
    ]


def _last_margin(workdir: Workdir, last: int) -> float | None:
    """That of the discriminator after iteration `last`, if it has finished and no g-steps followed."""
    saved = workdir.latest_progress(f"d{last}")
    if last == 0 or not saved or not saved.details.get("finished") or workdir.latest_progress(f"g{last + 1}"):
        return None
    best = stored_progress(saved).best
    return best.margin if best else None


def loop_ending(workdir: Workdir) -> str:
    """Why the run has no further iteration."""
    config, finished = workdir.config, finished_iterations(workdir)
    if not finished or finished != list(workdir.iterations()):
        return UNFINISHED
    if config.gan_iterations == 0:
        return "Finished: the run has no GAN stage, since gan_iterations is 0."
    last = max(finished)
    if last >= config.gan_iterations:
        return f"Finished: the run took all the iterations that gan_iterations={config.gan_iterations} allows."
    stop = workdir.stops().get(GAN)
    margin = stop["margin"] if stop and stop["iteration"] == last + 1 else _last_margin(workdir, last)
    if margin is None or margin >= config.gan_stop_margin:
        return UNFINISHED
    return (
        f"Finished by the stopping rule, before iteration {last + 1}: real keyphrases outscore generated ones by only "
        f"{margin:.3f}, which is under gan_stop_margin={config.gan_stop_margin:g}."
    )
