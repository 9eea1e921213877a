"""The generator's candidates for a whole corpus, under either way of generating."""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import jax
import numpy as np

from kpgan_jax.config.paradigms import ONE2ONE, ONE2SEQ
from kpgan_jax.config.sections import DecodingSettings
from kpgan_jax.data.batches import Sources, pad_sources, plan_decoding, round_up
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.phrases import Phrases
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.models.generator import Generator
from kpgan_jax.pipeline.candidates import Candidate, Ranked, by_consensus, by_probability, in_output_order
from kpgan_jax.pipeline.searches import beams, phrase_beams, rollouts
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params

_Found = TypeVar("_Found", Rollouts, Phrases)

_LISTS_PER_BATCH = 256
_MOST_DOCUMENTS_PER_BATCH = 64
_BRANCHES = 4  # next words tried after each prefix of a phrase
_GREEDY_PHRASES = 8
_MOST_WANTED = 500  # a wider search finds only noise, and takes gigabytes


def _by_row(
    corpus: Corpus, lists: int, decode: Callable[[Ints, Sources], _Found], mix_widths: bool
) -> Iterator[tuple[int, _Found]]:
    """Each row of the corpus with its part of what `decode` gives for a batch, in no set order."""

    def run(rows: Ints, shape: tuple[int, int]) -> _Found:
        sources = pad_sources(corpus, rows, (round_up(shape[0], devices.count()), shape[1]))
        return jax.device_get(decode(rows, devices.shard(sources)))

    batch_size = min(max(_LISTS_PER_BATCH // lists, 1), _MOST_DOCUMENTS_PER_BATCH) * devices.coarseness()
    plans = list(plan_decoding(corpus.sources.lengths, batch_size, devices.coarseness(), mix_widths))
    for (rows, _), batch in zip(plans, devices.overlapped(lambda plan: run(*plan), plans), strict=True):
        for index, row in enumerate(rows.tolist()):
            yield row, type(batch)(*(values[index] for values in batch))


def generate_lists(
    generator: Generator, params: Params, corpus: Corpus, settings: DecodingSettings, seeds: Ints | None = None
) -> Iterator[tuple[int, Rollouts]]:
    """Each row of the corpus with its lists from a One2Seq generator, in no set order."""
    lists = {"beam": settings.beam_size, "consensus": settings.consensus_samples}.get(settings.decoding, 1)
    greedy = settings.decoding == "greedy"
    samples = 0 if greedy else lists

    def decode(rows: Ints, sources: Sources) -> Rollouts:
        if settings.decoding == "beam":
            return beams(generator, params, sources, settings.max_length, lists)
        row_seeds = np.resize(np.uint32(0) if seeds is None else seeds[rows], len(sources.ids))
        return rollouts(generator, params, sources, devices.shard(row_seeds), settings.max_length, samples, greedy)

    return _by_row(corpus, lists, decode, mix_widths=True)  # a row of whole lists costs too much to be padding


def _one2seq(
    generator: Generator, params: Params, corpus: Corpus, settings: DecodingSettings, wanted: int
) -> Iterator[tuple[int, list[Candidate]]]:
    for row, lists in generate_lists(generator, params, corpus, settings):
        if settings.decoding == "consensus":
            yield row, by_consensus(corpus, lists)
        else:
            yield row, in_output_order(corpus, lists, len(lists.lengths) if wanted else 1)


def _one2one(
    generator: Generator, params: Params, corpus: Corpus, settings: DecodingSettings, wanted: int
) -> Iterator[tuple[int, list[Candidate]]]:
    words, decoding = settings.max_phrase_tokens, settings.decoding
    size = {"greedy": _GREEDY_PHRASES, "consensus": settings.consensus_samples}.get(decoding, settings.beam_size)
    size *= max(math.ceil(min(wanted, _MOST_WANTED) / (2 * size)), 1)

    def decode(rows: Ints, sources: Sources) -> Phrases:
        if decoding in ("beam", "greedy"):
            return phrase_beams(generator, params, sources, words, size, _BRANCHES if decoding == "beam" else 1)
        seeds = devices.shard(np.zeros(len(sources.ids), np.uint32))
        return Phrases.of_rollouts(rollouts(generator, params, sources, seeds, words + 1, size, False))

    for row, phrases in _by_row(corpus, max(size, 16), decode, mix_widths=False):
        yield row, by_probability(corpus, phrases)


_CANDIDATES = {ONE2SEQ: _one2seq, ONE2ONE: _one2one}


def generate(
    generator: Generator, params: Params, corpus: Corpus, settings: DecodingSettings, wanted: int = 0
) -> Ranked:
    """Each document's candidates, searched for more widely if at least `wanted` are needed.

    Where the settings give a ranking, these are all that were found, for the caller to choose from.
    """
    found = dict(_CANDIDATES[settings.paradigm](generator, params, corpus, settings, wanted))
    return [found[row] for row in range(len(corpus))]
