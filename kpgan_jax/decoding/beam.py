"""Beam search over whole lists."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from kpgan_jax.data.corpus import BOS_ID, EOS_ID
from kpgan_jax.decoding.steps import Rollouts, State, Step

Loop = tuple[Array, State, Array, Array, Array, Rollouts]


def beam_search(step: Step, state: State, is_real: Bool[Array, " rows"], size: int, steps: int) -> Rollouts:
    """Keeps the `size` likeliest lists at each step, and returns them by mean log-probability per token.

    Where fewer lists are possible, the rest have length zero.
    """
    shape = (len(is_real), size)
    rows = jnp.arange(len(is_real))[:, None]
    only_first = jnp.where(jnp.arange(size) == 0, 0.0, -jnp.inf)

    def advance(loop: Loop) -> Loop:
        time, state, ids, is_open, totals, lists = loop
        state, distribution = step(state, ids)
        log_probs, words = distribution.best(size)
        spelled = jax.vmap(distribution.spell, -1, -1)(words)
        # An ended list competes once, unchanged.
        log_probs = jnp.where(is_open[..., None], log_probs, only_first[None, None])
        totals, places = jax.lax.top_k((totals[..., None] + log_probs).reshape(len(is_real), -1), size)
        parents = places // size
        state, is_open, lists = jax.tree.map(lambda values: values[rows, parents], (state, is_open, lists))
        news = [values[rows, parents, places % size] for values in (words, spelled, log_probs)]
        grown = lists.extended(time, is_open, *news)
        return time + 1, state, news[0], is_open & (news[0] != EOS_ID) & (totals > -jnp.inf), totals, grown

    is_open, totals = jnp.broadcast_to(is_real[:, None], shape), jnp.broadcast_to(only_first, shape)
    start = (jnp.int32(0), state, jnp.full(shape, BOS_ID), is_open, totals, Rollouts.empty(shape, steps))
    *_, totals, lists = jax.lax.while_loop(lambda loop: (loop[0] < steps) & loop[3].any(), advance, start)
    order = jnp.argsort(-totals / jnp.maximum(lists.lengths, 1))
    lists = lists._replace(lengths=jnp.where(totals > -jnp.inf, lists.lengths, 0))
    ranked: Rollouts = jax.tree.map(lambda values: values[rows, order], lists)
    return ranked
