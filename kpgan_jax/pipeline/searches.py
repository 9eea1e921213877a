"""Joins the generator to each search, jitted on one batch."""

from functools import partial

import jax
from jaxtyping import Array

from kpgan_jax.data.batches import Sources
from kpgan_jax.data.corpus import PAD_ID
from kpgan_jax.decoding.beam import beam_search
from kpgan_jax.decoding.phrases import Phrases, search_phrases
from kpgan_jax.decoding.rollouts import roll_out
from kpgan_jax.decoding.steps import Rollouts, State, Step
from kpgan_jax.models.generator import Generator
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params

_PHRASES_PER_BEAM = 3


def _start(generator: Generator, params: Params, sources: Sources, lists: int, steps: int) -> tuple[Step, State, Array]:
    """The step function, the first state, and which rows are no padding."""
    state, fixed = generator.apply(params, sources, lists, steps, method=Generator.start)

    def step(state: State, last: Array) -> State:
        return generator.apply(params, fixed, state, last, method=Generator.step)

    return step, state, sources.ids[:, 0] != PAD_ID


@partial(jax.jit, static_argnames=("generator", "steps", "samples", "greedy"))
def rollouts(
    generator: Generator, params: Params, sources: Sources, seeds: Array, steps: int, samples: int, greedy: bool
) -> Rollouts:
    """Each row samples from its own seed, so that neither batch mates nor devices change its rollouts."""
    uniforms = jax.vmap(lambda seed: jax.random.uniform(jax.random.key(seed), (steps, samples, 2)))(seeds)
    start = _start(generator, params, sources, samples + 1 if greedy else samples, steps)
    return devices.gathered(roll_out(*start, generator.opening, uniforms, greedy))


@partial(jax.jit, static_argnames=("generator", "steps", "size"))
def beams(generator: Generator, params: Params, sources: Sources, steps: int, size: int) -> Rollouts:
    """One2Seq's `size` likeliest lists."""
    return devices.gathered(beam_search(*_start(generator, params, sources, size, steps), size, steps))


@partial(jax.jit, static_argnames=("generator", "words", "size", "branches"))
def phrase_beams(
    generator: Generator, params: Params, sources: Sources, words: int, size: int, branches: int
) -> Phrases:
    """One2One's likeliest phrases of up to `words` words."""
    step, state, _ = _start(generator, params, sources, 1, words + 1)
    return devices.gathered(search_phrases(step, state, size, branches, words, _PHRASES_PER_BEAM * size))
