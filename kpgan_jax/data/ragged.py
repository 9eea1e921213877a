"""Rows of unequal length, stored end to end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]


@dataclass(frozen=True)
class Ragged:
    """The values of all rows in one array, and each row's length."""

    values: NDArray[Any]  # ids, or a row of features for each id
    lengths: Ints

    @cached_property
    def ends(self) -> Ints:
        """Where in `values` each row ends."""
        return np.cumsum(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        """Where in `values` each row starts."""
        return self.ends - self.lengths

    @property
    def rows(self) -> Ints:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def positions(self) -> Ints:
        """The place of each value in its row."""
        return np.arange(len(self.values)) - np.repeat(self.starts, self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int | np.integer) -> Ints:
        return self.values[self.starts[row] : self.ends[row]]

    def take(self, rows: Ints) -> Self:
        """A copy of these rows, in this order."""
        empty = self.values[:0]  # gives the type and shape, even if no row is taken
        values = np.concatenate([empty, *(self[row] for row in rows)])
        return type(self)(values, self.lengths[rows])

    def keep(self, kept: NDArray[np.bool_]) -> Self:
        """The same rows without the values where `kept` is false."""
        rows_of_dropped = np.searchsorted(self.ends, np.flatnonzero(~kept), side="right")
        dropped = np.bincount(rows_of_dropped, minlength=len(self))
        return type(self)(self.values[kept], self.lengths - dropped)

    def padded(self, rows: Ints, shape: tuple[int, int]) -> Ints:
        """These rows in the top left corner of an array of zeros."""
        block = np.zeros(shape + self.values.shape[1:], self.values.dtype)
        for index, row in enumerate(rows):
            block[index, : self.lengths[row]] = self[row]
        return block
