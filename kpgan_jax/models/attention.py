"""Two ways to score source positions for decoder states."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from kpgan_jax.models.linear import Linear, uniform
from kpgan_jax.ops.pages import WHOLE_ROWS, Pages
from kpgan_jax.ops.products import affine, batch_matmul

Scores = Float[Array, "pages queries width"]
_LARGEST_PREACTIVATION = 43  # the most that exp(2x) can take in float32


def attend(scores: Array, is_real: Array, pages: Pages = WHOLE_ROWS) -> Array:
    """The softmax of the scores over the real positions."""
    return pages.softmax(jnp.where(is_real, scores, -1e9))


def _exponential(values: Array) -> Array:
    return jnp.exp(2 * values.clip(-_LARGEST_PREACTIVATION, _LARGEST_PREACTIVATION))


class AdditiveAttention(nn.Module):
    """Bahdanau's v . tanh(W_m memory + W_s state + b), as in catSeq.

    With `covers`, w_u times the attention that a position has had so far is added inside the tanh, as in catSeqCorr.
    Otherwise decoding meets the same keys at every step, so it uses tanh(k + q) = 1 - 2 / (1 + exp(2k) exp(2q)).
    """

    hidden: int
    dtype: str
    covers: bool = False

    def setup(self) -> None:
        """Makes the layers."""
        self.key_kernel = self.param("key_kernel", uniform(self.hidden**-0.5), (self.hidden, self.hidden))
        self.query = Linear(self.hidden, self.dtype)
        self.vector = self.param("vector", uniform(self.hidden**-0.5), (self.hidden,))
        if self.covers:
            self.coverage_vector = self.param("coverage_vector", uniform(1.0), (self.hidden,))

    def keys(self, values: Float[Array, "*width hidden"], decoding: bool) -> Float[Array, "*width hidden"]:
        """W_m memory, in the form that `decoding` needs."""
        keys = affine(values, self.key_kernel, jnp.zeros(self.hidden), self.dtype)
        return _exponential(keys) if decoding and not self.covers else keys

    def _scores(self, queries: Array, keys: Array, coverage: Array | None) -> Array:
        total = keys[:, None] + queries[:, :, None]
        if coverage is not None:
            total += coverage[..., None] * self.coverage_vector[None, None, None]
        return jnp.tanh(total) @ self.vector

    def __call__(
        self,
        states: Float[Array, "rows queries hidden"],
        keys: Float[Array, "pages width hidden"],
        coverage: Scores | None = None,
        decoding: bool = False,
        pages: Pages = WHOLE_ROWS,
    ) -> Scores:
        """The score of each position for each state."""
        queries = pages.spread(self.query(states))
        if decoding and not self.covers:
            falling = self.vector[None, None, None] / (1 + keys[:, None] * _exponential(queries[:, :, None]))
            return self.vector.sum() - 2 * falling.sum(-1)
        return self._scores(queries, keys, coverage)

    def covering(
        self,
        states: Float[Array, "rows queries hidden"],
        keys: Float[Array, "rows width hidden"],
        is_real: Bool[Array, "rows width"],
        continues: Bool[Array, " rows"] | None = None,
    ) -> Scores:
        """The attention of each state in turn, given the sum of the earlier ones.

        With `continues`, the rows are parts of targets. They take turns, and a marked one goes on from the one before.
        """

        def in_turn(coverage: Array, queries: Array, keys: Array, is_real: Array) -> tuple[Array, Array]:
            @jax.checkpoint
            def advance(coverage: Array, queries: Array) -> tuple[Array, Array]:
                attention = attend(self._scores(queries[:, None], keys, coverage), is_real[:, None])
                return coverage + attention, attention[:, 0]

            coverage, attention = jax.lax.scan(advance, coverage, queries.swapaxes(0, 1))
            return coverage, attention.swapaxes(0, 1)

        def next_row(coverage: Array, row: Sequence[Array]) -> tuple[Array, Array]:
            goes_on, *arrays = row
            coverage, attention = in_turn(jnp.where(goes_on, coverage, 0), *(values[None] for values in arrays))
            return coverage, attention[0]

        queries, nothing = self.query(states), jnp.zeros(is_real.shape)[:, None]
        if continues is None:
            return in_turn(nothing, queries, keys, is_real)[1]
        return jax.lax.scan(next_row, nothing[:1], (continues, queries, keys, is_real))[1]


class _Key(nn.Module):
    """A dense layer on the memory, which is applied to the few queries instead: q . (W m + b) = W'q . m + q . b."""

    dtype: str

    @nn.compact
    def __call__(self, queries: Array) -> Array:
        """W'q. The term q . b is the same at every position, so the softmax does not see it."""
        size = queries.shape[-1]
        kernel = self.param("kernel", uniform(size**-0.5), (size, size))
        self.param("bias", uniform(size**-0.5), (size,))
        return affine(queries, kernel.T, jnp.zeros(size), self.dtype)


class PointerAttention(nn.Module):
    """A scaled dot product, and a learned bonus for each position that follows the word just written."""

    hidden: int
    dtype: str

    def setup(self) -> None:
        """Makes the layers."""
        self.key = _Key(self.dtype)
        self.query = Linear(self.hidden, self.dtype)
        self.bonus = Linear(1)

    def keys(self, values: Float[Array, "pages width hidden"], decoding: bool) -> Float[Array, "pages hidden width"]:
        """The memory itself. It is transposed once, since a product that has to do so is three times as slow."""
        return values.mT

    def __call__(
        self,
        states: Float[Array, "rows queries hidden"],
        keys: Float[Array, "pages hidden width"],
        follows_last: Bool[Array, "pages queries width"],
        pages: Pages,
    ) -> Scores:
        """The score of each position for each state."""
        queries = self.key(self.query(states)) * (4 / self.hidden**0.5)
        scores = batch_matmul(pages.spread(queries), keys, keys.dtype.name)
        return scores + jnp.where(follows_last, pages.spread(4 + self.bonus(states)), 0)
