"""One2One's candidates: the likeliest phrases, each with the summed probability of its spellings.

The search takes two programs, an encoder of packed rows and a decoder of pages, whose shapes depend on no length.
"""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from kpgan_jax.config.sections import DecodingSettings
from kpgan_jax.data import packing
from kpgan_jax.data.batches import Sources, round_up
from kpgan_jax.data.corpus import PAD_ID, Corpus
from kpgan_jax.data.packing import Encoded, PagedSources, Placement
from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.decoding.phrases import Phrases, PhraseSearch
from kpgan_jax.models.generator import Generator
from kpgan_jax.pipeline.candidates import NO_WORD, CandidateTable
from kpgan_jax.pipeline.padded_batches import by_row
from kpgan_jax.pipeline.searches import encode, phrase_beams, rollouts
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.text.phrases import is_valid
from kpgan_jax.text.tokens import BOUNDARIES

FEW_DOCUMENTS = 64  # which get small programs, since these are compiled sooner
_BRANCHES = 4  # next words tried after each prefix of a phrase
_GREEDY_PHRASES = 8
_PHRASES_PER_PREFIX = 3
_MOST_WANTED = 500  # a wider search finds only noise, and takes gigabytes
_PAGES_PER_DOCUMENT = 4
_WIDEST_ONE_LOOP = 32  # prefixes; its cost grows with their square
# The encoder's rows, and the prefixes that are decoded together. More leave the processor's cache.
_SMALL_BATCH, _LARGE_BATCH = (2, 48), (4, 384)

Found = tuple[list[int], Phrases]  # rows of the corpus, and arrays that start with an entry for each


class _Shapes(NamedTuple):
    packed: tuple[int, int]  # the encoder's rows and their width
    documents: int  # that are searched together
    pages: int
    one_loop: bool


_compiled: set[tuple[Generator, PhraseSearch, _Shapes]] = set()


def _shapes(corpus: Corpus, search: PhraseSearch, width: int) -> _Shapes:
    is_few = len(corpus) <= FEW_DOCUMENTS
    rows, prefixes = _SMALL_BATCH if is_few else (size * devices.coarseness() for size in _LARGE_BATCH)
    documents = max(prefixes // search.size, 2)  # a single row would take another kernel, which rounds differently
    pages = max(_PAGES_PER_DOCUMENT * documents, width // packing.PAGE_SIZE + _PAGES_PER_DOCUMENT)
    rows, documents, pages = (round_up(size, devices.count()) for size in (rows, documents, pages))
    return _Shapes((rows, width), documents, pages, one_loop=is_few and search.size <= _WIDEST_ONE_LOOP)


def _states(
    generator: Generator, params: Params, corpus: Corpus, firsts: Ints, shapes: _Shapes
) -> Iterator[tuple[int, np.ndarray]]:
    """Each row of the corpus with the encoder's states of its tokens, in no set order."""
    if not generator.reads_packed_rows:
        for row, states in by_row(corpus, 16, lambda _, sources: encode(generator, params, sources), mix_widths=False):
            yield row, states[: corpus.sources.lengths[row]]
        return

    def run(plan: list[Placement]) -> list[tuple[int, np.ndarray]]:
        sources = packing.pack_rows(corpus, firsts, plan, shapes.packed)
        states = devices.run_in_turn(encode, generator, params, devices.shard(sources))
        return [(document, states[row, start:end]) for document, row, start, end in plan]

    for batch in devices.overlapped(run, packing.plan_rows(corpus.sources.lengths, *shapes.packed)):
        yield from batch


def _empty_pages(generator: Generator, shapes: _Shapes) -> PagedSources:
    nothing = np.zeros(0, np.int32)
    empty = Encoded(0, nothing, nothing, np.zeros((0, 2 * generator.config.encoder_size), generator.dtype))
    return devices.shard(packing.pack_pages([empty], shapes.documents, shapes.pages, shapes.packed[1]))


def _search_in(
    generator: Generator, params: Params, corpus: Corpus, search: PhraseSearch, shapes: _Shapes
) -> Iterator[Found]:
    firsts = Ragged(packing.first_occurrences(corpus), corpus.sources.lengths)

    def run(batch: list[Encoded]) -> Found:
        sources = packing.pack_pages(batch, shapes.documents, shapes.pages, shapes.packed[1])
        ids, log_probs = devices.run_in_turn(
            phrase_beams, generator, params, devices.shard(sources), search, shapes.one_loop
        )
        return [item.document for item in batch], Phrases(ids[: len(batch)], log_probs[: len(batch)])

    states = _states(generator, params, corpus, firsts.values, shapes)
    documents = (Encoded(row, corpus.sources[row], firsts[row], values) for row, values in states)
    rehearsals = []
    if (generator, search, shapes) not in _compiled:  # an empty batch has the search compiled while the encoder is
        _compiled.add((generator, search, shapes))
        empty = _empty_pages(generator, shapes)
        rehearsals.append(partial(phrase_beams, generator, params, empty, search, shapes.one_loop))
    with devices.rehearsing(rehearsals):
        yield from devices.overlapped(run, packing.plan_pages(documents, shapes.documents, shapes.pages))


def _search(generator: Generator, params: Params, corpus: Corpus, search: PhraseSearch) -> Iterator[Found]:
    widths = packing.row_widths(corpus.sources.lengths)
    for width in np.unique(widths).tolist():
        rows = np.flatnonzero(widths == width)
        part = corpus if len(rows) == len(corpus) else corpus.take(rows)
        for documents, phrases in _search_in(generator, params, part, search, _shapes(part, search, width)):
            yield rows[documents].tolist(), phrases


def _sample(generator: Generator, params: Params, corpus: Corpus, samples: int, words: int) -> Iterator[Found]:
    def draw(rows: Ints, sources: Sources) -> Phrases:
        seeds = devices.shard(np.zeros(len(sources.ids), np.uint32))
        return Phrases.of_rollouts(rollouts(generator, params, sources, seeds, words + 1, samples, False))

    for row, (ids, log_probs) in by_row(corpus, max(samples, 16), draw, mix_widths=False):
        yield [row], Phrases(ids[None], log_probs[None])


def by_probability(corpus: Corpus, found: Iterable[Found]) -> CandidateTable:
    """The valid phrases, each with the summed probability of its spellings and in the likeliest of them."""
    documents, batches = zip(*found, strict=True)
    ids, log_probs = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    rows = np.concatenate(documents).repeat(log_probs.shape[1])
    ids, probabilities = ids.reshape(len(rows), -1), np.exp(log_probs.ravel().astype(float))
    used, indices = np.unique(ids, return_inverse=True)
    words = corpus.spell(used.tolist())
    is_word = ids != PAD_ID
    is_fit = np.array([is_valid((word,)) and word not in BOUNDARIES for word in words])[indices] | ~is_word
    has_gap = (is_word[:, 1:] & ~is_word[:, :-1]).any(1)  # where `<pad>` was sampled
    kept = (probabilities > 0) & is_word[:, 0] & is_fit.all(1) & ~has_gap
    ids = np.where(is_word, indices, NO_WORD)[kept]
    spellings = CandidateTable.of_phrases(corpus, words, rows[kept], ids, probabilities[kept]).by_score(
        probabilities[kept]
    )
    _, likeliest, phrases = np.unique(spellings.keys, return_index=True, return_inverse=True)
    totals, order = np.bincount(phrases, spellings.scores), np.argsort(likeliest)
    return spellings.take(likeliest[order]).by_score(totals[order])


def phrase_candidates(
    generator: Generator, params: Params, corpus: Corpus, settings: DecodingSettings, wanted: int
) -> CandidateTable:
    """All that are found, for the caller to choose from. The search is wider if at least `wanted` are needed."""
    words, decoding = settings.max_phrase_tokens, settings.decoding
    size = {"greedy": _GREEDY_PHRASES, "consensus": settings.consensus_samples}.get(decoding, settings.beam_size)
    size *= max(math.ceil(min(wanted, _MOST_WANTED) / (2 * size)), 1)
    if decoding in ("sample", "consensus"):
        return by_probability(corpus, _sample(generator, params, corpus, size, words))
    search = PhraseSearch(size, _BRANCHES if decoding == "beam" else 1, words, _PHRASES_PER_PREFIX * size)
    return by_probability(corpus, _search(generator, params, corpus, search))
