"""Two ways to score source positions for decoder states."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from kpgan_jax.models.linear import Linear, uniform
from kpgan_jax.ops.products import affine

Scores = Float[Array, "rows queries width"]
_LARGEST_PREACTIVATION = 43  # the most that exp(2x) can take in float32


def attend(scores: Array, is_real: Array) -> Array:
    """The softmax of the scores over the real positions."""
    return nn.softmax(jnp.where(is_real, scores, -1e9))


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
        keys: Float[Array, "rows width hidden"],
        coverage: Scores | None = None,
        decoding: bool = False,
    ) -> Scores:
        """The score of each position for each state."""
        queries = self.query(states)
        if decoding and not self.covers:
            falling = self.vector[None, None, None] / (1 + keys[:, None] * _exponential(queries[:, :, None]))
            return self.vector.sum() - 2 * falling.sum(-1)
        return self._scores(queries, keys, coverage)

    def covering(
        self,
        states: Float[Array, "rows queries hidden"],
        keys: Float[Array, "rows width hidden"],
        is_real: Bool[Array, "rows width"],
    ) -> Scores:
        """The attention of each state in turn, given the sum of the earlier ones."""

        @jax.checkpoint
        def advance(coverage: Array, queries: Array) -> tuple[Array, Array]:
            attention = attend(self._scores(queries[:, None], keys, coverage), is_real[:, None])
            return coverage + attention, attention[:, 0]

        nothing = jnp.zeros(is_real.shape)[:, None]
        return jax.lax.scan(advance, nothing, self.query(states).swapaxes(0, 1))[1].swapaxes(0, 1)


class PointerAttention(nn.Module):
    """A scaled dot product, and a learned bonus for each position that follows the word just written."""

    hidden: int
    dtype: str

    def setup(self) -> None:
        """Makes the layers."""
        self.key = Linear(self.hidden, self.dtype)
        self.query = Linear(self.hidden, self.dtype)
        self.bonus = Linear(1)

    def keys(self, values: Float[Array, "rows width hidden"], decoding: bool) -> Float[Array, "rows width hidden"]:
        """The memory's projection, scaled."""
        return self.key(values) * 4 / self.hidden**0.5

    def __call__(
        self,
        states: Float[Array, "rows queries hidden"],
        keys: Float[Array, "rows width hidden"],
        holds_last: Bool[Array, "rows queries width"],
        decoding: bool,
    ) -> Scores:
        """The score of each position for each state. `holds_last` marks the positions of the word just written."""
        follows = jnp.roll(holds_last, 1, axis=-1).astype(jnp.float32)
        return self.query(states) @ keys.mT + follows * (4 + self.bonus(states))
