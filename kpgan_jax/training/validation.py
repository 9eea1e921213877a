"""A generator's F1 on the validation documents, by the scorer of `kpgan-eval`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kpgan_jax.calibration import Evidence, Weights, choose, fit_weights, gather_evidence, rerank, with_votes
from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.preparation import PreparedData
from kpgan_jax.decoding.ranking import Candidate, Ranked
from kpgan_jax.evaluation.scoring import Case, score
from kpgan_jax.generation import generate
from kpgan_jax.models.generator import Generator
from kpgan_jax.storage.details import CRITERION, named_weights
from kpgan_jax.text.phrases import StemmedSource
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.training.state import Metrics


def is_gold(corpus: Corpus, row: int, candidates: Sequence[Candidate]) -> list[bool]:
    gold = set(map(stem_phrase, corpus.gold(row)))
    return [candidate.stems in gold for candidate in candidates]


def labelled_evidence(corpus: Corpus, ranked: Ranked) -> tuple[Evidence, np.ndarray]:
    labels = [label for row, found in enumerate(ranked) for label in is_gold(corpus, row, found)]
    return gather_evidence(corpus, ranked), np.array(labels, bool)


def _f1(valid: Corpus, whole: Ranked, chosen: Ranked) -> Metrics:
    def scores_of(ranked: Ranked) -> Any:
        return score(
            Case(valid.source_tokens(row), valid.gold(row), [item.tokens for item in found])
            for row, found in enumerate(ranked)
        )

    at_five = scores_of(whole)
    at_most = at_five if chosen is whole else scores_of(chosen)
    return {
        CRITERION: at_most["present"]["f1@m"],
        "valid_present_f1@5": at_five["present"]["f1@5"],
        "valid_absent_f1@5": at_five["absent"]["f1@5"],
        "valid_phrases": at_most["all"]["predicted"],
    }


def calibrated_f1(valid: Corpus, ranked: Ranked, inherited: Weights | None = None) -> Metrics:
    """F1@5 of the whole ranking and F1@M of the chosen phrases, with the weights that were fitted for them."""
    evidence, labels = labelled_evidence(valid, ranked)
    weights = fit_weights(evidence.table, labels, inherited)
    ranked = rerank(evidence, weights)
    chosen = [choose(found, StemmedSource(valid.source_tokens(row))) for row, found in enumerate(ranked)]
    return _f1(valid, ranked, chosen) | named_weights(weights)


def validation_candidates(config: Config, generator: Generator, data: PreparedData, params: Any) -> Ranked:
    found = generate(generator, params, data.valid, config)
    return with_votes(data.vocabulary.neighbours, data.valid, found, 0) if config.is_calibrated else found


class Validator:
    def __init__(
        self, config: Config, generator: Generator, data: PreparedData, inherited: Weights | None = None
    ) -> None:
        self._config, self._generator, self._data, self._inherited = config, generator, data, inherited

    def __call__(self, params: Any) -> Metrics:
        found, valid = validation_candidates(self._config, self._generator, self._data, params), self._data.valid
        return calibrated_f1(valid, found, self._inherited) if self._config.is_calibrated else _f1(valid, found, found)


def f1_badness(scores: Metrics) -> float:
    return -scores[CRITERION]
