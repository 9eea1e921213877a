"""The one path from a document to its keyphrases, which prediction, validation and rewards all take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kpgan_jax.config.paradigms import ONE2ONE, ONE2SEQ
from kpgan_jax.config.requests import ListRequest
from kpgan_jax.config.sections import DecodingSettings
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.results import Keyphrase
from kpgan_jax.features.neighbours import Neighbours
from kpgan_jax.models.generator import Generator
from kpgan_jax.pipeline.calibration import Evidence, Weights, fit_weights, gather_evidence, rerank
from kpgan_jax.pipeline.candidates import CandidateTable, Ranked, is_gold
from kpgan_jax.pipeline.one2one import phrase_candidates
from kpgan_jax.pipeline.one2seq import list_candidates
from kpgan_jax.pipeline.overlaps import best_distinct, distinct
from kpgan_jax.pipeline.selection import Ranking, least_by_expected_f1
from kpgan_jax.pipeline.spelling import Speller
from kpgan_jax.pipeline.voting import with_votes
from kpgan_jax.runtime.arrays import Params

Rescore = Callable[[Corpus, Ranked], Ranked]  # gives the leading candidates a discriminator's logit

_CANDIDATES = {ONE2SEQ: list_candidates, ONE2ONE: phrase_candidates}


class Fit(NamedTuple):
    """A calibration, and what it was fitted on."""

    weights: dict[str, float]
    evidence: Evidence
    is_gold: np.ndarray  # for each row of the evidence


@dataclass(frozen=True, repr=False)
class Pipeline:
    """Generate, vote, rescore, calibrate, select and spell. A stage that lacks its field is passed over.

    A decoding that gives one list, rather than a ranking, goes straight from generating to spelling.
    """

    generator: Generator
    params: Params
    settings: DecodingSettings
    neighbours: Neighbours | None = None
    rescore: Rescore | None = None
    calibration: Weights | None = None
    least_score: float | None = None  # selects in the place of the expected F1

    @property
    def gives_chances(self) -> bool:
        """Whether its scores are calibrated."""
        return self.settings.gives_ranking and bool(self.calibration)

    def with_decoding(self, decoding: str) -> Self:
        """The same, with another search."""
        return replace(self, settings=replace(self.settings, decoding=decoding))

    def generate(self, corpus: Corpus, wanted: int = 0) -> CandidateTable:
        """The generator's own candidates: at least `wanted`, if it can find so many. The corpus has its features."""
        return _CANDIDATES[self.settings.paradigm](self.generator, self.params, corpus, self.settings, wanted)

    def evidence(self, candidates: CandidateTable, wanted: int = 0) -> Evidence:
        """All that is known of the generator's candidates, once the neighbours have voted and the rescorer has read."""
        if self.neighbours:
            candidates = with_votes(self.neighbours, candidates, wanted)
        if self.rescore:
            candidates = CandidateTable.of_lists(candidates.corpus, self.rescore(candidates.corpus, list(candidates)))
        return gather_evidence(candidates)

    def fit(self, labelled: Corpus, inherited: Weights | None = None) -> Fit:
        """Fits a calibration for these stages. It stays near the `inherited` one of a model that is fine-tuned."""
        evidence = self.evidence(self.generate(labelled))
        labels = [label for row, found in enumerate(evidence.candidates) for label in is_gold(labelled, row, found)]
        gold = np.array(labels, bool)
        return Fit(fit_weights(evidence.table, gold, inherited), evidence, gold)

    def rank(self, candidates: CandidateTable, wanted: int = 0) -> CandidateTable:
        """Each document's candidates, best first, from the generator's own."""
        if self.gives_chances:
            return rerank(self.evidence(candidates, wanted), self.calibration or {})
        return candidates

    def select(self, ranking: Ranking) -> Sequence[int]:
        """The places of those of one document's candidates that make its list."""
        if not self.settings.gives_ranking:
            return ranking.places
        least = least_by_expected_f1(ranking) if self.least_score is None else self.least_score
        likely = [place for place in ranking.places if ranking.scores[place] >= least]
        if not self.settings.overlap_score:
            return likely
        return sorted(distinct(ranking, likely, self.settings.overlap_score))

    def _best(self, ranking: Ranking, count: int) -> Sequence[int]:
        if self.settings.overlap_score and self.settings.gives_ranking:
            return best_distinct(ranking, count, self.settings.overlap_score)
        return ranking.places[:count]

    def _requested(self, ranking: Ranking, request: ListRequest) -> Sequence[int]:
        if request.absent is None:
            return self._best(ranking, request.top_k) if request.top_k else self.select(ranking)
        present, absent = ranking.by_presence()
        chosen = self._best(present, request.top_k) if request.top_k else self.select(present)
        return sorted([*chosen, *self._best(absent, request.absent)])

    def spell(self, speller: Speller, ranking: Ranking, request: ListRequest) -> list[Keyphrase]:
        """The phrases that are asked for. One that cannot be written out is dropped, and others chosen."""
        spelled: dict[int, Keyphrase | None] = {}
        while True:
            chosen = self._requested(ranking, request)
            for place in chosen:
                if place not in spelled:
                    item = ranking.candidate(place)
                    spelled[place] = speller.keyphrase(item.tokens, item.stems, item.score)
            keyphrases = [keyphrase for place in chosen if (keyphrase := spelled[place])]
            if len(keyphrases) == len(chosen):
                return [keyphrase for keyphrase in keyphrases if keyphrase.score >= (request.min_score or 0)]
            ranking = ranking.without([place for place in chosen if not spelled[place]])
