"""Greedy and sampled lists, side by side in one loop."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from kpgan_jax.data.corpus import EOS_ID
from kpgan_jax.decoding.steps import Rollouts, State, Step

Loop = tuple[Array, State, Array, Array, Rollouts]


def roll_out(
    step: Step,
    state: State,
    is_real: Bool[Array, " rows"],
    opening: int,
    uniforms: Float[Array, "rows steps samples 2"],
    greedy: bool,
) -> Rollouts:
    """One sampled list for each column of `uniforms`, after a greedy one if asked. It stops when all have ended."""
    rows, steps, samples, _ = uniforms.shape
    if greedy:
        uniforms = jnp.pad(uniforms, ((0, 0), (0, 0), (1, 0), (0, 0)))
    shape = (rows, uniforms.shape[2])

    def advance(loop: Loop) -> Loop:
        time, state, ids, is_open, lists = loop
        state, distribution = step(state, ids)
        if samples:
            ids = distribution.sample(uniforms[:, time])
        if greedy:
            ids = ids.at[:, 0].set(distribution.best(1)[1][:, 0, 0])
        lists = lists.extended(time, is_open, ids, distribution.spell(ids), distribution.log_prob(ids))
        return time + 1, state, ids, is_open & (ids != EOS_ID), lists

    empty = Rollouts.empty(shape, steps)
    start = (jnp.int32(0), state, jnp.full(shape, opening), jnp.broadcast_to(is_real[:, None], shape), empty)
    return jax.lax.while_loop(lambda loop: (loop[0] < steps) & loop[3].any(), advance, start)[-1]
