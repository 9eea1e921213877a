"""The copy mechanism: P(w) = gate * P_vocabulary(w) + (1 - gate) * the attention on positions that hold w.

The mixture is never built over all words. Training needs one word's probability, and decoding works on blocks of the
vocabulary, because XLA's argmax, sort and cumulative sum over 50,000 columns are slow.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from kpgan_jax.data.corpus import PAD_ID, UNK_ID
from kpgan_jax.ops.pages import WHOLE_ROWS, Pages
from kpgan_jax.text.tokens import CONTROL_TOKENS

BLOCK = 128
EPSILON = 1e-8


def _pick(values: Array, index: Array) -> Array:
    return jnp.take_along_axis(values, index[..., None], axis=-1, mode="clip")[..., 0]


def copy_mass(attention: Array, source: Array, ids: Array, pages: Pages = WHOLE_ROWS) -> Array:
    """The attention on the source positions that hold `ids`."""
    return pages.total(jnp.where(source[:, None] == pages.spread(ids)[..., None], attention, 0).sum(-1))


def mix(gate: Array, generated: Array, copied: Array) -> Array:
    """The copy mechanism of catSeq (Yuan et al. 2020): log(g P_vocabulary(w) + (1 - g) the attention on w)."""
    return jnp.log(gate * generated + (1 - gate) * copied + EPSILON)


def reachable(
    ids: Int[Array, "rows steps"], source: Int[Array, "rows steps_or_one width"], outputs: int
) -> Int[Array, "rows steps"]:
    """A target word that can be neither generated nor copied becomes `<unk>`."""
    return jnp.where((ids < outputs) | (ids[..., None] == source).any(-1), ids, UNK_ID)


def _draw(masses: Array, uniform: Array) -> Array:
    cumulative = masses.cumsum(-1)
    return ((cumulative > uniform[..., None] * cumulative[..., -1:]) & (masses > 0)).argmax(-1)


class SourceWords(NamedTuple):
    """A batch's source ids, and the distinct words among them. Arrays are [pages, width]."""

    ids: Array
    distinct: Array  # each of a document's ids once, and -1 elsewhere
    slots: Array  # where each position's id stands in `distinct`, counted through all pages
    pages: Pages = WHOLE_ROWS

    @classmethod
    def of_rows(cls, ids: Array) -> "SourceWords":
        """From a row of ids for each document, padded with zeros."""
        ordered = jnp.sort(ids)
        repeats = jnp.diff(ordered, prepend=PAD_ID) == 0
        slots = jax.vmap(jnp.searchsorted)(ordered, ids) + jnp.arange(0, ids.size, ids.shape[1])[:, None]
        return cls(ids, jnp.where(repeats, -1, ordered), slots)

    @classmethod
    def of_pages(cls, ids: Array, firsts: Array, pages: Pages) -> "SourceWords":
        """From pages, in which each word's first occurrence is known."""
        is_first = (firsts == jnp.arange(ids.size).reshape(ids.shape)) & (ids != PAD_ID)
        return cls(ids, jnp.where(is_first, ids, -1), firsts, pages)

    def by_word(self, attention: Array) -> Array:
        """The sum of the attention on each word of `distinct`."""
        pages, lists, width = attention.shape
        totals = jax.ops.segment_sum(attention.mT.reshape(-1, lists), self.slots.ravel(), pages * width)
        return totals.reshape(pages, width, lists).mT


class CopyDistribution:
    """The next word of several lists per document. Arrays start with the axes [rows, lists].

    `sample` and `spell` need each document's source to be one page.
    """

    def __init__(
        self,
        logits: Float[Array, "rows lists padded_vocabulary"],
        gate: Float[Array, "rows lists"],
        attention: Float[Array, "pages lists width"],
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
        copied = copy_mass(self.attention, self.source.ids, ids, self.source.pages)
        return mix(self.gate, self._generated(ids[..., None])[..., 0], copied)

    def _best_in_source(self, count: int) -> tuple[Array, Array]:
        """The probabilities and ids of the likeliest source words of each page, side by side for each row."""
        pages, distinct = self.source.pages, self.source.distinct
        rows, lists, outputs = self.logits.shape
        owners = pages.spread(jnp.arange(rows))[:, None, None]
        logits = self.logits[owners, jnp.arange(lists)[None, :, None], distinct.clip(0, outputs - 1)[:, None]]
        generated = jnp.where(distinct[:, None] < outputs, jnp.exp(logits - pages.spread(self.normaliser)), 0)
        gate = pages.spread(self.gate)[..., None]
        masses = jnp.where(
            distinct[:, None] < 0, 0, gate * generated + (1 - gate) * self.source.by_word(self.attention)
        )
        masses, places = jax.lax.top_k(masses, min(count, distinct.shape[1]))
        return pages.joined(masses), pages.joined(jnp.take_along_axis(distinct[:, None], places, axis=-1))

    def best(self, count: int) -> tuple[Array, Array]:
        """Log-probabilities and ids of the likeliest words; minus infinity where too few words are possible."""
        _, blocks = jax.lax.top_k(self.block_peaks, min(count, self.block_peaks.shape[-1]))
        logits = self._block(blocks).reshape(*self.gate.shape, -1)
        logits, places = jax.lax.top_k(logits, min(count, logits.shape[-1]))
        words = jnp.take_along_axis(blocks, places // BLOCK, axis=-1) * BLOCK + places % BLOCK
        # A source word competes with its whole probability below, so it must not also stand here.
        pages, distinct = self.source.pages, self.source.distinct
        is_copied = pages.total((pages.spread(words)[..., None] == distinct[:, None, None]).sum(-1)) > 0
        generated = self.gate[..., None] * jnp.where(is_copied, 0, jnp.exp(logits - self.normaliser))
        in_source, source_words = self._best_in_source(count)
        masses = jnp.concatenate([generated, in_source], axis=-1)
        spare = ((0, 0), (0, 0), (0, max(count - masses.shape[-1], 0)))
        masses, places = jax.lax.top_k(jnp.pad(masses, spare), count)
        ids = jnp.take_along_axis(jnp.concatenate([words, source_words], axis=-1), places, axis=-1, mode="clip")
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
