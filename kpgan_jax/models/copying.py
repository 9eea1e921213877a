"""The copy mechanism: P(w) = gate * P_vocabulary(w) + (1 - gate) * the attention on positions that hold w.

The mixture is never built over all words. Training needs one word's probability, and decoding works on blocks of the
vocabulary, because XLA's argmax, sort and cumulative sum over 50,000 columns are slow.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from kpgan_jax.data.corpus import PAD_ID, UNK_ID
from kpgan_jax.text.tokens import CONTROL_TOKENS

BLOCK = 128
EPSILON = 1e-8


def _pick(values: Array, index: Array) -> Array:
    return jnp.take_along_axis(values, index[..., None], axis=-1, mode="clip")[..., 0]


def mix(gate: Array, generated: Array, attention: Array, source: Array, ids: Array) -> Array:
    """The copy mechanism of catSeq (Yuan et al. 2020): log(g P_vocabulary(w) + (1 - g) the attention on w).

    `generated` is the probability of `ids` under the vocabulary's softmax.
    """
    copied = jnp.where(source[:, None] == ids[..., None], attention, 0).sum(-1)
    return jnp.log(gate * generated + (1 - gate) * copied + EPSILON)


def reachable(
    ids: Int[Array, "rows steps"], source: Int[Array, "rows width"], outputs: int
) -> Int[Array, "rows steps"]:
    """A target word that can be neither generated nor copied becomes `<unk>`."""
    return jnp.where((ids < outputs) | (ids[..., None] == source[:, None]).any(-1), ids, UNK_ID)


def _draw(masses: Array, uniform: Array) -> Array:
    cumulative = masses.cumsum(-1)
    return ((cumulative > uniform[..., None] * cumulative[..., -1:]) & (masses > 0)).argmax(-1)


class SourceWords(NamedTuple):
    """A batch's source ids, and the distinct words among them."""

    ids: Array  # [rows, width]
    distinct: Array  # the same ids sorted, with padding and repeats as -1
    slots: Array  # each position's index in `distinct`

    @classmethod
    def of(cls, ids: Array) -> "SourceWords":
        """From ids that are padded with zeros."""
        ordered = jnp.sort(ids)
        repeats = jnp.diff(ordered, prepend=PAD_ID) == 0
        return cls(ids, jnp.where(repeats, -1, ordered), jax.vmap(jnp.searchsorted)(ordered, ids))


class CopyDistribution:
    """The next word of several lists per document. Arrays start with the axes [rows, lists]."""

    def __init__(
        self,
        logits: Float[Array, "rows lists padded_vocabulary"],
        gate: Float[Array, "rows lists"],
        attention: Float[Array, "rows lists width"],
        source: SourceWords,
    ) -> None:
        self.logits, self.gate, self.attention, self.source = logits, gate, attention, source
        self.blocks = logits.reshape(*gate.shape, -1, BLOCK)
        self.block_peaks = self.blocks.max(-1)
        peak = jax.lax.optimization_barrier(self.block_peaks).max(-1, keepdims=True)
        masses = jnp.exp(self.blocks - self.block_peaks[..., None]).sum(-1) * jnp.exp(self.block_peaks - peak)
        self.block_masses = masses / masses.sum(-1, keepdims=True)
        self.normaliser = peak + jnp.log(masses.sum(-1, keepdims=True))

    def _generated(self, ids: Array) -> Array:
        logits = jnp.take_along_axis(self.logits, ids, axis=-1, mode="fill", fill_value=-jnp.inf)
        return jnp.exp(logits - self.normaliser)

    def _block(self, indices: Array) -> Array:
        return jnp.take_along_axis(self.blocks, indices[..., None], axis=-2, mode="clip")

    def log_prob(self, ids: Array) -> Array:
        """Of one word for each list."""
        return mix(self.gate, self._generated(ids[..., None])[..., 0], self.attention, self.source.ids, ids)

    def best(self, count: int) -> tuple[Array, Array]:
        """Log-probabilities and ids of the likeliest words; minus infinity where too few words are possible."""
        _, blocks = jax.lax.top_k(self.block_peaks, min(count, self.block_peaks.shape[-1]))
        logits = self._block(blocks).reshape(*self.gate.shape, -1)
        logits, places = jax.lax.top_k(logits, min(count, logits.shape[-1]))
        words = jnp.take_along_axis(blocks, places // BLOCK, axis=-1) * BLOCK + places % BLOCK
        distinct = jnp.broadcast_to(self.source.distinct[:, None], self.attention.shape)
        # A source word competes with its whole probability below, so it must not also stand here.
        generated = jnp.where((words[..., None] == distinct[:, :, None]).any(-1), 0, jnp.exp(logits - self.normaliser))
        copied = jax.vmap(lambda weights, slots: jnp.zeros_like(weights).at[:, slots].add(weights))(
            self.attention, self.source.slots
        )
        gate = self.gate[..., None]
        in_source = jnp.where(distinct < 0, 0, gate * self._generated(distinct) + (1 - gate) * copied)
        masses = jnp.concatenate([gate * generated, in_source], axis=-1)
        spare = ((0, 0), (0, 0), (0, max(count - masses.shape[-1], 0)))
        masses, places = jax.lax.top_k(jnp.pad(masses, spare), count)
        ids = jnp.take_along_axis(jnp.concatenate([words, distinct], axis=-1), places, axis=-1, mode="clip")
        return jnp.log(masses), jnp.where(masses > 0, ids, PAD_ID)

    def sample(self, uniforms: Float[Array, "rows lists 2"]) -> Array:
        """Draws a block of the vocabulary or a source position, and then a word of the block."""
        gate, blocks = self.gate[..., None], self.block_masses.shape[-1]
        choice = _draw(jnp.concatenate([gate * self.block_masses, (1 - gate) * self.attention], -1), uniforms[..., 0])
        generated = choice * BLOCK + _draw(jax.nn.softmax(self._block(choice[..., None])[:, :, 0]), uniforms[..., 1])
        return jnp.where(choice < blocks, generated, _pick(self.source.ids[:, None], choice - blocks))

    def spell(self, ids: Array) -> Array:
        """Replaces `<unk>` by the source word with the most attention."""
        is_word = self.source.ids[:, None] >= len(CONTROL_TOKENS)
        attended = _pick(self.source.ids[:, None], jax.lax.top_k(jnp.where(is_word, self.attention, -1), 1)[1][..., 0])
        return jnp.where(ids == UNK_ID, attended, ids)
