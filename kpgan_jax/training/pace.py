"""Tells how far a phase has come: by a bar on a terminal, and by a line each minute in a log."""

import logging
import time
from datetime import timedelta

from kpgan_jax.runtime.progress_bars import progress_bar

LOG_EVERY_SECONDS = 60.0
_logger = logging.getLogger(__name__)


class Pace:
    """Of one phase, from the step at which this process took it up."""

    def __init__(self, name: str, first_step: int, steps: int) -> None:
        self._name, self._first_step, self._steps = name, first_step, steps
        self._started = self._logged = time.monotonic()
        self._bar = progress_bar(name, initial=first_step, total=steps)

    def position(self, step: int) -> str:
        """Words for a log. The time is an upper estimate, since a phase ends early when its patience runs out."""
        words = f"{self._name}, step {step} of {self._steps}"
        if not self._first_step < step < self._steps:
            return words
        seconds_per_step = (time.monotonic() - self._started) / (step - self._first_step)
        return f"{words}, up to {timedelta(seconds=round(seconds_per_step * (self._steps - step)))} left"

    def advance(self, step: int, loss: float) -> None:
        """Notes that a step is done."""
        self._bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
        self._bar.update()
        if self._bar.disable and time.monotonic() - self._logged >= LOG_EVERY_SECONDS:
            _logger.info("%s: loss %.4f", self.position(step), loss)
            self._logged = time.monotonic()

    def close(self) -> None:
        """Clears the bar."""
        self._bar.close()
