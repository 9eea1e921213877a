"""Joins the generator to the searches: jitted on batches, and then over a whole corpus."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.batches import TILE, Sources, pad_sources, plan_decoding, round_up, tile_targets
from kpgan_jax.data.corpus import PAD_ID, Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.data.vocabulary import Vocabulary
from kpgan_jax.decoding.beam import beam_search
from kpgan_jax.decoding.ranking import Candidate, by_consensus, in_output_order
from kpgan_jax.decoding.rollouts import roll_out
from kpgan_jax.decoding.steps import Lists, Step
from kpgan_jax.models.generator import Generator

_LISTS_PER_BATCH = 256
_MOST_DOCUMENTS_PER_BATCH = 64


def build_generator(config: Config, vocabulary: Vocabulary, feature_sizes: tuple[int, int] = (0, 0)) -> Generator:
    dtype = devices.operand_type(config.precision)
    return Generator(config.architecture(), len(vocabulary.words), vocabulary.outputs, feature_sizes, dtype)


@partial(jax.jit, static_argnames="generator")
def initial_generator(generator: Generator, seed: int) -> Any:
    ids = np.ones((1, TILE), np.int32)
    sources = Sources(ids, *(np.zeros((1, TILE, size), np.float16) for size in generator.feature_sizes))
    batch = jax.tree.map(jnp.asarray, (sources, tile_targets(ids, np.array([TILE]), 1)))
    return devices.gathered(generator.init(jax.random.key(seed), *batch))


def _start(generator: Generator, params: Any, sources: Sources, lists: int) -> tuple[Step, Any, Array]:
    state, fixed = generator.apply(params, sources, lists, method=Generator.start)
    step: Any = partial(generator.apply, params, fixed, method=Generator.step)
    return step, state, sources.ids[:, 0] != PAD_ID


@partial(jax.jit, static_argnames=("generator", "steps", "samples", "greedy"))
def rollouts(
    generator: Generator, params: Any, sources: Sources, seeds: Array, steps: int, samples: int, greedy: bool
) -> Lists:
    """Each row samples from its own seed, so that neither batch mates nor devices change its lists."""
    uniforms = jax.vmap(lambda seed: jax.random.uniform(jax.random.key(seed), (steps, samples, 2)))(seeds)
    return devices.gathered(roll_out(*_start(generator, params, sources, samples + greedy), uniforms, greedy))


@partial(jax.jit, static_argnames=("generator", "steps", "size"))
def beams(generator: Generator, params: Any, sources: Sources, steps: int, size: int) -> Lists:
    return devices.gathered(beam_search(*_start(generator, params, sources, size), size, steps))


def generate_lists(
    generator: Generator, params: Any, corpus: Corpus, config: Config, seeds: Ints | None = None
) -> Iterator[tuple[int, Lists]]:
    """Each row of the corpus with its lists under `config.decoding`, in no set order."""
    lists = {"beam": config.beam_size, "consensus": config.consensus_samples}.get(config.decoding, 1)
    greedy = config.decoding == "greedy"

    def decode(rows: Ints, shape: tuple[int, int]) -> Lists:
        height = round_up(shape[0], devices.count())
        sources = devices.shard(pad_sources(corpus, rows, (height, shape[1])))
        if config.decoding == "beam":
            return beams(generator, params, sources, config.max_length, lists)
        row_seeds = np.zeros(height, np.uint32) if seeds is None else np.resize(seeds[rows], height)
        return rollouts(generator, params, sources, devices.shard(row_seeds), config.max_length, lists - greedy, greedy)

    batch_size = min(max(_LISTS_PER_BATCH // lists, 1), _MOST_DOCUMENTS_PER_BATCH)
    plans = list(plan_decoding(corpus.sources.lengths, batch_size))
    # Two batches at once fill the gaps in each other's work. Several devices must all get their work in one order.
    with ThreadPoolExecutor(2 if devices.count() == 1 else 1) as pool:
        for (rows, _), batch in zip(plans, pool.map(lambda plan: jax.device_get(decode(*plan)), plans), strict=True):
            for index, row in enumerate(rows.tolist()):
                yield row, batch.of_row(index)


def generate(
    generator: Generator, params: Any, corpus: Corpus, config: Config, all_beams: bool = False
) -> list[list[Candidate]]:
    """Each document's keyphrases. Consensus gives all that it found, for the caller to cut."""
    results: list[list[Candidate]] = [[] for _ in range(len(corpus))]
    for row, lists in generate_lists(generator, params, corpus, config):
        if config.decoding == "consensus":
            results[row] = by_consensus(corpus, lists)
        else:
            results[row] = in_output_order(corpus, lists, len(lists.lengths) if all_beams else 1)
    return results
