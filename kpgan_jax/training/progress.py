"""How far a phase has come, as it is saved beside the weights, and where the phase goes on from there."""

import logging
from dataclasses import dataclass

from kpgan_jax.data.schedule import Grouping, Schedule
from kpgan_jax.runtime import devices
from kpgan_jax.storage.checkpoints import Checkpoint
from kpgan_jax.storage.iterations import Validation
from kpgan_jax.storage.migrations import stored_validation
from kpgan_jax.storage.workdir import Workdir

_logger = logging.getLogger(__name__)


@dataclass
class Progress:
    """The details of a phase's checkpoint. Formats 1 and 2 have only the first four."""

    step: int = 0
    misses: int = 0  # validations in a row without improvement
    finished: bool = False
    best: Validation | None = None
    best_step: int | None = None
    best_is_stale: bool = False  # its scores are missing, or are of other validation documents
    data: str | None = None  # the fingerprint of the run's data
    documents: int = 0  # in an epoch
    grouping: Grouping | None = None  # of the epoch that is under way


def stored_progress(saved: Checkpoint) -> Progress:
    """As it was saved, in any format."""
    progress = Progress(**saved.details)
    progress.best = stored_validation(saved.details["best"]) if progress.best else None
    return progress


def _migrate(progress: Progress, name: str, schedule: Schedule, workdir: Workdir) -> None:
    """Fills in what an earlier format did not save, from how the run began."""
    record = workdir.record()
    counts = record["data"]["documents"]
    progress.data = record["data"]["fingerprint"]
    progress.documents = counts["train"]
    if name.startswith("g") and "unlabelled" in counts:
        progress.documents = counts["unlabelled"]
    if "hardware" in record:
        progress.grouping = schedule.grouping_for(devices.coarseness_of(record["hardware"]))


def resume(saved: Checkpoint, name: str, schedule: Schedule, workdir: Workdir) -> Progress:
    """The saved progress, with `schedule` set to give the rest of its epoch the documents that it has not yet had."""
    progress = stored_progress(saved)
    if not progress.documents:
        _migrate(progress, name, schedule, workdir)
    if progress.data == workdir.data_fingerprint:
        schedule.keep_grouping(progress.step, progress.grouping)
    else:
        _logger.info("%s: the documents are prepared differently now, so the epoch starts anew", name)
        progress.step = schedule.start_of_epoch(progress.step, progress.documents)
        progress.best_is_stale = True
    return progress
