"""One2Seq's candidates: the phrases of the lists that the generator writes, distinct by stem and scored in 0..1."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from kpgan_jax.config.sections import DecodingSettings
from kpgan_jax.data.batches import Sources
from kpgan_jax.data.corpus import Corpus, phrase_ranges
from kpgan_jax.data.ragged import Ints
from kpgan_jax.decoding.steps import Rollouts
from kpgan_jax.models.generator import Generator
from kpgan_jax.pipeline.candidates import Candidate, CandidateTable
from kpgan_jax.pipeline.padded_batches import by_row
from kpgan_jax.pipeline.searches import beams, rollouts
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.text.phrases import is_valid
from kpgan_jax.text.stems import stem_phrase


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

    return by_row(corpus, lists, decode, mix_widths=True)  # a row of whole lists costs too much to be padding


def _phrases_of(corpus: Corpus, lists: Rollouts, index: int) -> Iterator[Candidate]:
    ids, log_probs = (values[index, : lists.lengths[index]].tolist() for values in (lists.spelled, lists.log_probs))
    for start, end in phrase_ranges(ids):
        if is_valid(tokens := corpus.spell(ids[start:end])):
            yield Candidate(tokens, stem_phrase(tokens), min(math.exp(sum(log_probs[start:end])), 1.0))


def in_output_order(corpus: Corpus, lists: Rollouts, count: int) -> list[Candidate]:
    """The phrases of the first `count` lists. A score is the probability of the phrase's words where it first stood."""
    found: dict[str, Candidate] = {}
    for index in range(count):
        for candidate in _phrases_of(corpus, lists, index):
            found.setdefault(candidate.stems, candidate)
    return list(found.values())


def by_consensus(corpus: Corpus, lists: Rollouts) -> list[Candidate]:
    """The phrases of all lists, ranked and scored by the share of lists that hold them."""
    votes, spellings = Counter[str](), dict[str, Candidate]()
    for index in range(len(lists.lengths)):
        held = {candidate.stems: candidate for candidate in _phrases_of(corpus, lists, index)}
        votes.update(held.keys())
        spellings.update({stems: held[stems] for stems in held.keys() - spellings.keys()})
    return [spellings[stems]._replace(score=count / len(lists.lengths)) for stems, count in votes.most_common()]


def list_candidates(
    generator: Generator, params: Params, corpus: Corpus, settings: DecodingSettings, wanted: int
) -> CandidateTable:
    """Those of the best list, or of all lists under consensus or if some number is `wanted`."""
    found = {}
    for row, lists in generate_lists(generator, params, corpus, settings):
        if settings.decoding == "consensus":
            found[row] = by_consensus(corpus, lists)
        else:
            found[row] = in_output_order(corpus, lists, len(lists.lengths) if wanted else 1)
    return CandidateTable.of_lists(corpus, [found[row] for row in range(len(corpus))])
