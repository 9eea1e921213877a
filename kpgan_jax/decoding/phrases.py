"""One2One's beam search, which gives the probability of each likely phrase in a few steps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from kpgan_jax.data.corpus import EOS_ID
from kpgan_jax.decoding.steps import Rollouts, State, Step
from kpgan_jax.runtime.arrays import AnyArray
from kpgan_jax.text.tokens import CONTROL_TOKENS

_SHORT = 3  # words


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


class Beam(NamedTuple):
    """Prefixes, likeliest first. Arrays start with the axes [rows, prefixes]."""

    ids: Array
    log_probs: Array
    last: Array  # the decoder's next input
    state: State


class PhraseSearch(NamedTuple):
    """The sizes of a search, which starts from the `size` likeliest first words.

    It tries `branches` next words after each prefix, and keeps the `size` likeliest prefixes of each length. With one
    branch, each first word is completed greedily. Few keyphrases are long, so only the best third of the prefixes go
    on beyond three words.
    """

    size: int
    branches: int
    words: int  # the most in a phrase
    phrases: int  # the most that it gives

    def prefixes(self, length: int) -> int:
        """How many of that length are decoded."""
        if length == 0:
            return 1
        return self.size if length <= _SHORT else math.ceil(self.size / 3)

    def next_words(self, length: int) -> int:
        """How many are tried after a prefix of that length. One of the first may be `<unk>`."""
        return self.size + 1 if length == 0 else self.branches


def _resized(beam: Beam, width: int) -> Beam:
    """With the first `width` prefixes. Any that are added are impossible."""
    if width <= beam.ids.shape[1]:
        return jax.tree.map(lambda values: values[:, :width], beam)
    copies = jax.tree.map(lambda values: values[:, :1].repeat(width, axis=1), beam)
    return copies._replace(log_probs=copies.log_probs.at[:, 1:].set(-jnp.inf))


def _decode_lengths(step: Step, beam: Beam, search: PhraseSearch, lengths: range) -> tuple[Beam, Phrases]:
    """One loop, in which prefixes of each length are closed by `<eos>`, and are also grown by a word."""
    widths = np.array([search.prefixes(length) for length in range(search.words + 2)])
    branchings = np.array([search.next_words(length) for length in range(search.words + 1)])
    width, branches = int(widths[lengths].max()), int(branchings[lengths].max())
    kept = width if len(lengths) > 1 else int(widths[lengths.stop])
    rows = jnp.arange(len(beam.ids))[:, None]

    def advance(beam: Beam, sizes: Sequence[AnyArray]) -> tuple[Beam, Phrases]:
        length, open_prefixes, open_branches = sizes
        log_probs = jnp.where(jnp.arange(width)[None] < open_prefixes, beam.log_probs, -jnp.inf)
        state, following = step(beam.state, beam.last)
        closed = jnp.where(length == 0, -jnp.inf, log_probs + following.log_prob(jnp.full(log_probs.shape, EOS_ID)))
        word_log_probs, words = following.best(branches)
        is_tried = (words >= len(CONTROL_TOKENS)) & (jnp.arange(branches)[None, None] < open_branches)
        totals = jnp.where(is_tried, log_probs[..., None] + word_log_probs, -jnp.inf)
        totals, places = jax.lax.top_k(totals.reshape(len(rows), -1), kept)
        parents, state = jax.tree.map(lambda values: values[rows, places // branches], (beam.ids, state))
        chosen = words.reshape(len(rows), -1)[rows, places]
        grown = jnp.where(jnp.arange(search.words)[None, None] == length, chosen[..., None], parents)
        return Beam(grown, totals, chosen, state), Phrases(beam.ids, closed)

    sizes = np.array(lengths), widths[lengths], branchings[lengths]
    if len(lengths) == 1:  # a loop could not change the beam's width
        return advance(_resized(beam, width), [values[0] for values in sizes])
    beam, closed = jax.lax.scan(advance, _resized(beam, width), sizes)
    return beam, jax.tree.map(lambda values: values.swapaxes(0, 1).reshape(len(rows), -1, *values.shape[3:]), closed)


def search_phrases(step: Step, state: State, search: PhraseSearch, one_loop: bool = False) -> Phrases:
    """The likeliest phrases, likeliest first. `state` holds one list per row.

    There is a loop for each width of the beam. `one_loop`, at the full width, finds the same phrases. It takes twice as
    long to run, and a third as long to compile.
    """
    rows = len(jax.tree.leaves(state)[0])
    beam = Beam(
        jnp.zeros((rows, 1, search.words), jnp.int32),
        jnp.zeros((rows, 1)),
        jnp.full((rows, 1), EOS_ID, jnp.int32),
        state,
    )
    stop = search.words + 1
    loops = [range(stop)] if one_loop else [range(1), range(1, min(_SHORT + 1, stop)), range(_SHORT + 1, stop)]
    found = []
    for lengths in filter(None, loops):
        beam, closed = _decode_lengths(step, beam, search, lengths)
        found.append(closed)
    ids, log_probs = jax.tree.map(lambda *parts: jnp.concatenate(parts, axis=1), *found)
    log_probs, places = jax.lax.top_k(log_probs, min(search.phrases, log_probs.shape[1]))
    return Phrases(ids[jnp.arange(rows)[:, None], places], log_probs)
