"""Joins the generator to the searches: jitted on batches, and then over a whole corpus."""

from collections.abc import Callable, Iterator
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
from kpgan_jax.decoding.phrases import Phrases, search_phrases
from kpgan_jax.decoding.ranking import Ranked, by_consensus, by_probability, in_output_order
from kpgan_jax.decoding.rollouts import roll_out
from kpgan_jax.decoding.steps import Lists, Step
from kpgan_jax.models.generator import Generator

_LISTS_PER_BATCH = 256
_MOST_DOCUMENTS_PER_BATCH = 64
_BRANCHES = 4  # next words tried after each prefix of a lone phrase
_GREEDY_PHRASES = 8
_PHRASES_PER_BEAM = 3
_MOST_WANTED = 500  # a wider search finds only noise, and takes gigabytes


def build_generator(config: Config, vocabulary: Vocabulary, feature_sizes: tuple[int, int] = (0, 0)) -> Generator:
    dtype = devices.operand_type(config.precision)
    return Generator(config.architecture(), len(vocabulary.words), vocabulary.outputs, feature_sizes, dtype)


@partial(jax.jit, static_argnames="generator")
def initial_generator(generator: Generator, seed: int) -> Any:
    ids = np.ones((1, TILE), np.int32)
    lexical, contextual = (np.zeros((1, TILE, size), np.float16) for size in generator.feature_sizes)
    batch = Sources(ids, lexical, contextual, ids[:, 0]), tile_targets(ids, np.array([TILE]), 1)
    return devices.gathered(generator.init(jax.random.key(seed), *jax.tree.map(jnp.asarray, batch), mutable="params"))


def stored_generator(iteration: Any, generator: Generator) -> Any:
    """The parameters that a workdir's checkpoint or an export holds."""
    return iteration.tree("generator", partial(jax.eval_shape, lambda: initial_generator(generator, 0)))


def _start(generator: Generator, params: Any, sources: Sources, lists: int, steps: int) -> tuple[Step, Any, Array]:
    state, fixed = generator.apply(params, sources, lists, steps, method=Generator.start)
    step: Any = partial(generator.apply, params, fixed, method=Generator.step)
    return step, state, sources.ids[:, 0] != PAD_ID


@partial(jax.jit, static_argnames=("generator", "steps", "samples", "greedy"))
def rollouts(
    generator: Generator, params: Any, sources: Sources, seeds: Array, steps: int, samples: int, greedy: bool
) -> Lists:
    """Each row samples from its own seed, so that neither batch mates nor devices change its lists."""
    uniforms = jax.vmap(lambda seed: jax.random.uniform(jax.random.key(seed), (steps, samples, 2)))(seeds)
    start = _start(generator, params, sources, samples + greedy, steps)
    return devices.gathered(roll_out(*start, generator.opening, uniforms, greedy))


@partial(jax.jit, static_argnames=("generator", "steps", "size"))
def beams(generator: Generator, params: Any, sources: Sources, steps: int, size: int) -> Lists:
    return devices.gathered(beam_search(*_start(generator, params, sources, size, steps), size, steps))


@partial(jax.jit, static_argnames=("generator", "words", "size", "branches"))
def phrase_beams(generator: Generator, params: Any, sources: Sources, words: int, size: int, branches: int) -> Phrases:
    step, state, _ = _start(generator, params, sources, 1, words + 1)
    return devices.gathered(search_phrases(step, state, size, branches, words, _PHRASES_PER_BEAM * size))


def _by_row(
    corpus: Corpus, lists: int, decode: Callable[[Ints, Sources], Any], mix_widths: bool
) -> Iterator[tuple[int, Any]]:
    """Each row of the corpus with its part of what `decode` gives for a batch, in no set order."""

    def run(rows: Ints, shape: tuple[int, int]) -> Any:
        sources = pad_sources(corpus, rows, (round_up(shape[0], devices.count()), shape[1]))
        return jax.device_get(decode(rows, devices.shard(sources)))

    batch_size = min(max(_LISTS_PER_BATCH // lists, 1), _MOST_DOCUMENTS_PER_BATCH) * devices.coarseness()
    plans = list(plan_decoding(corpus.sources.lengths, batch_size, devices.coarseness(), mix_widths))
    for (rows, _), batch in zip(plans, devices.overlapped(lambda plan: run(*plan), plans), strict=True):
        for index, row in enumerate(rows.tolist()):
            yield row, batch._make(values[index] for values in batch)


def generate_lists(
    generator: Generator, params: Any, corpus: Corpus, config: Config, seeds: Ints | None = None
) -> Iterator[tuple[int, Lists]]:
    """Each row of the corpus with its lists under `config.decoding`."""
    lists = {"beam": config.beam_size, "consensus": config.consensus_samples}.get(config.decoding, 1)
    greedy = config.decoding == "greedy"

    def decode(rows: Ints, sources: Sources) -> Lists:
        if config.decoding == "beam":
            return beams(generator, params, sources, config.max_length, lists)
        row_seeds = np.resize(np.uint32(0) if seeds is None else seeds[rows], len(sources.ids))
        return rollouts(generator, params, sources, devices.shard(row_seeds), config.max_length, lists - greedy, greedy)

    return _by_row(corpus, lists, decode, mix_widths=True)  # a row of a list model costs too much to be padding


def _generate_phrases(
    generator: Generator, params: Any, corpus: Corpus, config: Config, wanted: int
) -> Iterator[tuple[int, Phrases]]:
    words = config.max_phrase_tokens
    size = {"greedy": _GREEDY_PHRASES, "consensus": config.consensus_samples}.get(config.decoding, config.beam_size)
    size *= -(-min(wanted, _MOST_WANTED) // (2 * size)) or 1

    def decode(rows: Ints, sources: Sources) -> Phrases:
        if config.decoding in ("beam", "greedy"):
            return phrase_beams(generator, params, sources, words, size, _BRANCHES if config.decoding == "beam" else 1)
        seeds = devices.shard(np.zeros(len(sources.ids), np.uint32))
        return Phrases.of_lists(rollouts(generator, params, sources, seeds, words + 1, size, False))

    return _by_row(corpus, max(size, 16), decode, mix_widths=False)


def generate(generator: Generator, params: Any, corpus: Corpus, config: Config, wanted: int = 0) -> Ranked:
    """Each document's candidates, searched for more widely if at least `wanted` are needed.

    Those of consensus and of lone phrases are all that were found, for the caller to choose from.
    """
    if config.lone_phrases:
        phrases = _generate_phrases(generator, params, corpus, config, wanted)
        results = {row: by_probability(corpus, found) for row, found in phrases}
    elif config.decoding == "consensus":
        results = {row: by_consensus(corpus, lists) for row, lists in generate_lists(generator, params, corpus, config)}
    else:
        results = {
            row: in_output_order(corpus, lists, len(lists.lengths) if wanted else 1)
            for row, lists in generate_lists(generator, params, corpus, config)
        }
    return [results[row] for row in range(len(corpus))]
