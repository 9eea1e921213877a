"""Targets cut into tiles of a few steps, so that the costly layers compute only tiles with real tokens."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from kpgan_jax.data.batches import TILE


class Tiles(NamedTuple):
    """The chosen tiles of a batch of targets, [rows, steps]."""

    indices: Array  # counted row by row; the real ones come first, in that order
    rows: int
    steps: int

    @property
    def first_steps(self) -> Array:
        """The step at which each starts in its row."""
        return self.indices * TILE % self.steps

    def cut(self, values: Array) -> Array:
        """From [rows, steps, ...] to [tiles, TILE, ...]."""
        return values.reshape(-1, TILE, *values.shape[2:])[self.indices]

    def spread(self, of_rows: Array) -> Array:
        """Each tile's copy of its row's values."""
        return of_rows[self.indices * TILE // self.steps]

    def restore(self, values: Array) -> Array:
        """From [tiles, TILE] to [rows, steps], with zeros elsewhere."""
        blank = jnp.zeros((self.rows * self.steps // TILE, TILE))
        return blank.at[self.indices].set(values).reshape(self.rows, self.steps)
