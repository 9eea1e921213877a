"""Joins the generator to each search, jitted on one batch."""

from functools import partial

import jax
from jaxtyping import Array

from kpgan_jax.data.batches import Sources
from kpgan_jax.data.corpus import PAD_ID
from kpgan_jax.data.packing import PagedSources
from kpgan_jax.decoding.beam import beam_search
from kpgan_jax.decoding.phrases import Phrases, PhraseSearch, search_phrases
from kpgan_jax.decoding.rollouts import roll_out
from kpgan_jax.decoding.steps import Rollouts, State, Step
from kpgan_jax.models.generator import Generator
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params, PyTree


def _step(generator: Generator, params: Params, fixed: PyTree) -> Step:
    def step(state: State, last: Array) -> State:
        return generator.apply(params, fixed, state, last, method=Generator.step)

    return step


def _start(generator: Generator, params: Params, sources: Sources, lists: int, steps: int) -> tuple[Step, State, Array]:
    """The step function, the first state, and which rows are no padding."""
    state, fixed = generator.apply(params, sources, lists, steps, method=Generator.start)
    return _step(generator, params, fixed), state, sources.ids[:, 0] != PAD_ID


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


@partial(jax.jit, static_argnames="generator")
def encode(generator: Generator, params: Params, sources: Sources) -> Array:
    """The encoder's state of each token, in the type of the products' operands."""
    values, _ = generator.apply(params, sources, method=Generator.encode)
    return devices.gathered(values.astype(generator.dtype))


@partial(jax.jit, static_argnames=("generator", "search", "one_loop"))
def phrase_beams(
    generator: Generator, params: Params, sources: PagedSources, search: PhraseSearch, one_loop: bool
) -> Phrases:
    """One2One's likeliest phrases."""
    state, fixed = generator.apply(params, sources, method=Generator.start_phrases)
    return devices.gathered(search_phrases(_step(generator, params, fixed), state, search, one_loop))
