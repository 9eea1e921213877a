"""Which documents and random numbers each step of a phase gets: a pure function of the seed and the step."""

import math
import zlib

import numpy as np

from kpgan_jax.data.batches import Plan, plan_epoch
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints

# The `groups` and `least` of `plan_epoch`, on which the order of an epoch's documents depends.
Grouping = dict[str, int]


class Schedule:
    """The steps of the phase `name`. `groups` and `least` are as for `plan_epoch`, on devices of `coarseness` 1."""

    def __init__(
        self,
        name: str,
        seed: int,
        corpus: Corpus,
        batch_size: int,
        epochs: float,
        coarseness: int = 1,
        groups: int = 6,
        least: int = 16,
    ) -> None:
        self._coarseness = coarseness
        self._seed = (seed, zlib.crc32(name.encode()))
        self._corpus = corpus
        self._groups = groups
        self._least = least
        self._kept_groupings: dict[int, Grouping] = {}
        self._epoch = -1  # the one that `_plans` is for
        self._plans: list[Plan] = []
        self.batch_size = batch_size
        self.documents = len(corpus)
        self.steps_per_epoch = math.ceil(len(corpus) / batch_size)
        self.steps = math.ceil(epochs * self.steps_per_epoch)

    def grouping_for(self, coarseness: int) -> Grouping:
        """The grouping that suits devices of that coarseness."""
        groups = self._groups if coarseness == 1 else min(self._groups, 3)
        return {"groups": groups, "least": self._least * coarseness}

    def grouping(self, step: int) -> Grouping:
        """The grouping of the step's epoch."""
        return self._kept_groupings.get(step // self.steps_per_epoch) or self.grouping_for(self._coarseness)

    def keep_grouping(self, step: int, grouping: Grouping | None) -> None:
        """Has the epoch that is under way at `step` end as it began, or else it would repeat and miss documents."""
        epoch, index = divmod(step, self.steps_per_epoch)
        if grouping and index:
            self._kept_groupings[epoch] = grouping
            self._epoch = -1

    def start_of_epoch(self, step: int, documents: int) -> int:
        """Where the epoch starts that was under way at `step`, when an epoch had so many `documents`."""
        return step // math.ceil(documents / self.batch_size) * self.steps_per_epoch

    def plan(self, step: int) -> Plan:
        """The step's documents."""
        epoch, index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch = epoch
            self._plans = plan_epoch(self._corpus, self.batch_size, (*self._seed, 0, epoch), **self.grouping(step))
        return self._plans[index]

    def seeds(self, step: int, count: int) -> Ints:
        """So many random seeds for the step. A longer draw starts with the shorter one."""
        return np.random.SeedSequence((*self._seed, 1, step)).generate_state(count)
