"""Rows of unequal length, stored end to end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Ragged:
    values: NDArray[Any]  # ids, or a row of features for each id
    lengths: Ints

    @cached_property
    def ends(self) -> Ints:
        return np.cumsum(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return self.ends - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int | np.integer[Any]) -> Ints:
        return self.values[self.starts[row] : self.ends[row]]

    def take(self, rows: Ints) -> Self:
        return type(self)(np.concatenate([self.values[:0], *(self[row] for row in rows)]), self.lengths[rows])

    def keep(self, kept: NDArray[np.bool_]) -> Self:
        """Without the values where `kept` is false."""
        dropped = np.bincount(np.searchsorted(self.ends, np.flatnonzero(~kept), side="right"), minlength=len(self))
        return type(self)(self.values[kept], self.lengths - dropped)

    def padded(self, rows: Ints, shape: tuple[int, int]) -> Ints:
        """These rows in the top left corner of an array of zeros."""
        block = np.zeros(shape + self.values.shape[1:], self.values.dtype)
        for index, row in enumerate(rows):
            block[index, : self.lengths[row]] = self[row]
        return block
