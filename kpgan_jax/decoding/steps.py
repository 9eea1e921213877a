"""What a search needs from a model, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

import jax.numpy as jnp
from jaxtyping import Array

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.runtime.arrays import AnyArray, PyTree
from kpgan_jax.text.phrases import Phrase


@runtime_checkable
class Distribution(Protocol):
    """The next word of several lists per document. Arrays start with the axes [rows, lists]."""

    def log_prob(self, ids: Array) -> Array:
        """Of one word for each list."""

    def best(self, count: int) -> tuple[Array, Array]:
        """The log-probabilities and ids of the likeliest words, likeliest first."""

    def sample(self, uniforms: Array) -> Array:
        """Draws a word for each list, from two uniform numbers."""

    def spell(self, ids: Array) -> Array:
        """The words as they are written out, with a source word in the place of `<unk>`."""


State = PyTree  # a decoder's, whose leaves start with [rows, lists]
# From a state and the last ids to the next state and distribution.
Step = Callable[[State, Array], tuple[State, Distribution]]


class Rollouts(NamedTuple):
    """Generated sequences: whole lists under One2Seq, single phrases under One2One.

    Each array is [rows, lists, steps] and zero past a sequence's length.
    """

    ids: AnyArray  # the actions taken
    spelled: AnyArray  # the same with <unk> replaced
    log_probs: AnyArray
    lengths: AnyArray  # [rows, lists], the closing <eos> included

    @classmethod
    def empty(cls, shape: tuple[int, int], steps: int) -> "Rollouts":
        """With room for so many steps, where `shape` is [rows, lists]."""
        blank = jnp.zeros((*shape, steps), jnp.int32)
        return cls(blank, blank, blank.astype(jnp.float32), blank[..., 0])

    def extended(self, time: Array, is_open: Array, ids: Array, spelled: Array, log_probs: Array) -> "Rollouts":
        """With one more token on each list that is still open."""
        pairs = zip((self.ids, self.spelled, self.log_probs), (ids, spelled, log_probs), strict=True)
        grown = [old.at[..., time].set(jnp.where(is_open, new, 0)) for old, new in pairs]
        return Rollouts._make([*grown, self.lengths + is_open])

    def of_row(self, row: int) -> "Rollouts":
        """Those of one document, without the first axis."""
        return Rollouts._make(values[row] for values in self)

    def tokens(self) -> list[list[int]]:
        """The spelled ids of each list of one row."""
        return [ids[:length].tolist() for ids, length in zip(self.spelled, self.lengths, strict=True)]

    def phrases(self, corpus: Corpus) -> list[list[Phrase]]:
        """The phrases of each list of one row, repeats included."""
        return list(map(corpus.phrases, self.tokens()))
