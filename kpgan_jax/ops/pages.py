"""Reductions over documents that are cut into pages of one size, so that a program's shapes depend on no length."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array


class Pages(NamedTuple):
    """Which pages belong to which document. With no arrays, each document is one page: a padded row.

    Arrays over source positions start with the axis [pages], and those of the decoder with [rows].
    """

    owners: Array | None = None  # [pages]: the row of each, in rising order
    table: Array | None = None  # [rows, most pages]: each row's pages, and then an empty one

    def spread(self, of_rows: Array) -> Array:
        """Each page's copy of its row's values."""
        return of_rows if self.owners is None else of_rows.at[self.owners].get(mode="promise_in_bounds")

    def total(self, of_pages: Array) -> Array:
        """The sum over each row's pages."""
        if self.owners is None or self.table is None:
            return of_pages
        return jax.ops.segment_sum(of_pages, self.owners, len(self.table), indices_are_sorted=True)

    def joined(self, of_pages: Array) -> Array:
        """From [pages, lists, n] to [rows, lists, most pages * n]. This is for small n."""
        if self.table is None:
            return of_pages
        return of_pages[self.table].swapaxes(1, 2).reshape(len(self.table), of_pages.shape[1], -1)

    def softmax(self, scores: Array) -> Array:
        """Over all positions of a row, for scores that are [pages, lists, positions]."""
        if self.table is None:
            return jax.nn.softmax(scores)
        peaks = self.joined(scores.max(-1, keepdims=True)).max(-1, keepdims=True)
        weights = jnp.exp(scores - self.spread(peaks))
        return weights / self.spread(self.total(weights.sum(-1, keepdims=True)))


WHOLE_ROWS = Pages()
