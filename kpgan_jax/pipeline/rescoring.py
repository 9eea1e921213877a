"""Has the per-phrase discriminator give a logit to each of the generator's leading candidates."""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from kpgan_jax.bert.batching import read_passages
from kpgan_jax.bert.loading import Bert
from kpgan_jax.bert.pieces import Passage, PhraseInputs
from kpgan_jax.config.sections import DiscriminatorSettings
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.models.discriminator import PhraseDiscriminator
from kpgan_jax.ops.bert_kernels import round_kernels
from kpgan_jax.pipeline.candidates import Candidate, Ranked
from kpgan_jax.pipeline.stages import Rescore
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params
from kpgan_jax.text.phrases import StemmedSource

MOST_RESCORED = 32  # candidates per document
MOST_LISTED = 24  # where they are listed after the document


class PhrasePassage(NamedTuple):
    """A document as BERT reads it, and where in its pieces the candidates stand."""

    passage: Passage
    ranks: list[int]  # of the candidates that get a logit
    occurrences: list[list[range]]  # the pieces of each one's occurrences in the document
    listed: list[range]  # and its pieces in the list after the document, if there is one


class Rescorer:
    """The per-phrase discriminator, with what makes its inputs."""

    def __init__(self, settings: DiscriminatorSettings, bert: Bert, dtype: str) -> None:
        self._lists_phrases = settings.d_lists_phrases
        self.module = PhraseDiscriminator(bert.module, dtype, self._lists_phrases)
        self._pieces = bert.pieces(settings.bert_max_tokens)
        self._forward = jax.jit(lambda params, inputs: devices.gathered(self.module.apply(params, inputs)))

    def _with_list(
        self, source: Sequence[str], candidates: Sequence[Candidate]
    ) -> tuple[Passage, list[int], list[range]]:
        phrases = self._pieces.spell(source, [item.tokens for item in candidates[:MOST_LISTED]])
        sizes = [sum(len(self._pieces.of_word(word)) for word in phrase) for phrase in phrases]
        fitting = int((np.cumsum(np.add(sizes, 1)) <= self._pieces.max_tokens // 2).sum())
        # The order hides the generator's ranking, which on training documents gives the labels away.
        ranks = sorted(range(fitting), key=lambda rank: zlib.crc32(candidates[rank].stems.encode()))
        (passage,) = self._pieces.passages(source, [[candidates[rank].tokens for rank in ranks]])
        listed, start = [], len(passage.document)
        for rank in ranks:
            listed.append(range(start, start + sizes[rank]))
            start += sizes[rank] + len(self._pieces.of_word(";"))
        return passage, ranks, listed

    def passage(self, corpus: Corpus, row: int, candidates: Sequence[Candidate]) -> PhrasePassage:
        """A document of the corpus with its candidates."""
        source, stemmed = self._pieces.source(corpus, row), StemmedSource(corpus.source_tokens(row))
        if self._lists_phrases:
            passage, ranks, listed = self._with_list(source, candidates)
        else:
            passage, listed = self._pieces.alone(source), []
            ranks = [rank for rank, item in enumerate(candidates) if item.stems in stemmed][:MOST_RESCORED]
        offsets = np.cumsum([1, *(len(self._pieces.of_word(word)) for word in source)])
        edges = offsets.clip(max=len(passage.document) - 1).tolist()

        def pieces_of(item: Candidate) -> list[range]:
            spans = [range(edges[first], edges[first + len(item.tokens)]) for first in stemmed.occurrences(item.stems)]
            return [span for span in spans if span]

        occurrences = [pieces_of(candidates[rank]) for rank in ranks]
        if not self._lists_phrases:  # a phrase beyond the pieces that BERT reads gets no logit
            ranks = [rank for rank, spans in zip(ranks, occurrences, strict=True) if spans]
            occurrences = [spans for spans in occurrences if spans]
        return PhrasePassage(passage, ranks, occurrences, listed)

    def _groups(self, passage: PhrasePassage, slot: int) -> list[list[int]]:
        """The sets of pieces that `PhraseDiscriminator` takes for one candidate."""
        spans = passage.occurrences[slot]
        within = [piece for span in spans for piece in span]
        if self._lists_phrases:
            return [list(passage.listed[slot]), within]
        beside = [piece for span in spans for piece in (span.start - 1, span.stop)]
        return [within, [span[0] for span in spans], [span[-1] for span in spans], beside]

    def pad(self, passages: Sequence[PhrasePassage], height: int) -> PhraseInputs:
        """A batch of `height` rows."""
        inputs = self._pieces.pad([item.passage for item in passages], height)
        groups = np.zeros((height, MOST_RESCORED, self.module.groups, inputs.ids.shape[1]), bool)
        for row, passage in enumerate(passages):
            for slot in range(len(passage.ranks)):
                for group, members in enumerate(self._groups(passage, slot)):
                    groups[row, slot, group, members] = True
        return PhraseInputs(inputs, groups)

    def with_params(self, params: Params) -> Rescore:
        """The pipeline's stage, for a discriminator that no longer trains."""
        return partial(self._rescore, round_kernels(params, self.module.dtype))

    def _rescore(self, params: Params, corpus: Corpus, ranked: Ranked) -> Ranked:
        passages = [self.passage(corpus, row, found) for row, found in enumerate(ranked)]

        def forward(rows: list[int], height: int) -> Array:
            return self._forward(params, devices.shard(self.pad([passages[row] for row in rows], height)))

        rescored = [list(found) for found in ranked]
        for row, logits in read_passages(self._pieces, [item.passage for item in passages], forward):
            for rank, logit in zip(passages[row].ranks, logits.tolist(), strict=False):
                rescored[row][rank] = rescored[row][rank]._replace(logit=logit)
        return rescored
