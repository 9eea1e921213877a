"""Which documents and random numbers each step of a phase gets: a pure function of the seed and the step."""

import math
import zlib

import numpy as np

from kpgan_jax import devices
from kpgan_jax.data.batches import Plan, plan_epoch
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints


class Schedule:
    def __init__(
        self, name: str, seed: int, corpus: Corpus, batch_size: int, epochs: float, groups: int = 6, least: int = 16
    ) -> None:
        self._seed = (seed, zlib.crc32(name.encode()))
        self._corpus, self._batch_size = corpus, batch_size
        coarseness = devices.coarseness()
        self._grouping = {"groups": groups if coarseness == 1 else min(groups, 3), "least": least * coarseness}
        self._epoch, self._plans = -1, list[Plan]()
        self.steps_per_epoch = math.ceil(len(corpus) / batch_size)
        self.steps = math.ceil(epochs * self.steps_per_epoch)

    def plan(self, step: int) -> Plan:
        epoch, index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch = epoch
            self._plans = plan_epoch(self._corpus, self._batch_size, (*self._seed, 0, epoch), **self._grouping)
        return self._plans[index]

    def seeds(self, step: int, count: int) -> Ints:
        """A longer draw starts with the shorter one."""
        return np.random.SeedSequence((*self._seed, 1, step)).generate_state(count)
