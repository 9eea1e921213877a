"""One2One's beam search, which gives the probability of each likely phrase in a few steps."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from kpgan_jax.data.corpus import EOS_ID
from kpgan_jax.decoding.steps import Distribution, Rollouts, State, Step
from kpgan_jax.runtime.arrays import AnyArray
from kpgan_jax.text.tokens import CONTROL_TOKENS


class Phrases(NamedTuple):
    """Each document's phrases, as ids."""

    ids: AnyArray  # [rows, phrases, words], padded with zeros
    log_probs: AnyArray  # [rows, phrases]; minus infinity where there is no phrase

    @classmethod
    def of_rollouts(cls, lists: Rollouts) -> "Phrases":
        """From One2One's sampled phrases, of which only the first of equals counts."""
        ids = jnp.where(lists.ids == EOS_ID, 0, lists.ids)
        repeats = jnp.tril((ids[:, :, None] == ids[:, None]).all(-1), -1).any(-1)
        return cls(ids, jnp.where((lists.ids == EOS_ID).any(-1) & ~repeats, lists.log_probs.sum(-1), -jnp.inf))


def _grow(
    prefixes: Phrases, state: State, following: Distribution, length: int | Array, branches: int, size: int
) -> tuple[Phrases, State]:
    rows = jnp.arange(len(prefixes.ids))[:, None]
    log_probs, words = following.best(branches)
    totals = jnp.where(words < len(CONTROL_TOKENS), -jnp.inf, prefixes.log_probs[..., None] + log_probs)
    totals, places = jax.lax.top_k(totals.reshape(len(rows), -1), size)
    ids, state = jax.tree.map(lambda values: values[rows, places // branches], (prefixes.ids, state))
    return Phrases(ids.at[..., length].set(words.reshape(len(rows), -1)[rows, places]), totals), state


def search_phrases(step: Step, state: State, size: int, branches: int, words: int, count: int) -> Phrases:
    """The `count` likeliest phrases of up to `words` words, likeliest first. `state` holds one list per row.

    It starts from the `size` likeliest first words, tries `branches` next words after each prefix, and keeps the `size`
    likeliest prefixes of each length. With one branch, each first word is completed greedily.
    """
    rows = len(jax.tree.leaves(state)[0])
    empty = Phrases(jnp.zeros((rows, 1, words), jnp.int32), jnp.zeros((rows, 1)))
    start = _grow(empty, *step(state, jnp.full((rows, 1), EOS_ID)), 0, size + 1, size)  # one more, for <unk>

    def advance(carried: tuple[Phrases, State], length: Array) -> tuple[tuple[Phrases, State], Phrases]:
        prefixes, state = carried
        state, following = step(state, prefixes.ids[..., length - 1])
        ended = Phrases(prefixes.ids, prefixes.log_probs + following.log_prob(jnp.full((rows, size), EOS_ID)))
        return _grow(prefixes, state, following, length, branches, size), ended

    ended = jax.lax.scan(advance, start, jnp.arange(1, words + 1))[1]
    ids, log_probs = (values.swapaxes(0, 1).reshape(rows, -1, *values.shape[3:]) for values in ended)
    log_probs, places = jax.lax.top_k(log_probs, min(count, size * words))
    return Phrases(ids[jnp.arange(rows)[:, None], places], log_probs)
