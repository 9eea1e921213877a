"""From what is known of each candidate to the probability that it is a keyphrase.

A logistic regression, fitted on validation documents, joins the generator's score, the rescorer's logit and the
neighbours' votes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kpgan_jax.pipeline.candidates import NO_WORD, CandidateTable

# The weights that a fit is pulled towards, which matters when validation documents are few. Models store these names.
PRIOR = {
    "share": 1.0,  # the logit of the generator's score
    "discriminator": 0.0,
    "present": 2.6,
    "present_discriminator": 0.0,
    "present_votes": 0.2,
    "present_long": 0.0,
    "one_word": 0.2,
    "judged": 0.0,  # whether the rescorer gave it a logit
    "bias": -1.0,
    "absent_share": 0.0,
    "absent_votes": 1.8,
    "absent_words_held": 2.0,
    "absent_long": -1.0,
}
Weights = Mapping[str, float]

_RIDGE, _INHERITED_RIDGE = 3.0, 50.0
_LEAST_SCORE, _MOST_SCORE = 3e-4, 0.99


class Evidence(NamedTuple):
    """Candidates, and the regression's inputs for them."""

    candidates: CandidateTable
    table: np.ndarray  # a row per candidate, and a column per entry of PRIOR


def _words_held(candidates: CandidateTable) -> np.ndarray:
    """How many of each one's words occur anywhere in its document."""
    places, words = np.nonzero(candidates.stems != NO_WORD)
    is_held = candidates.corpus.stemmed.holds(candidates.rows[places], candidates.stems[places, words, None])
    return np.bincount(places, is_held, len(candidates.rows))


def logit(scores: np.ndarray, least: float = _LEAST_SCORE) -> np.ndarray:
    """Of scores that are first kept away from 0 and 1."""
    scores = scores.clip(least, _MOST_SCORE)
    return np.log(scores / (1 - scores))


def gather_evidence(candidates: CandidateTable) -> Evidence:
    """What the candidates and their documents show."""
    share, logits = logit(candidates.scores), np.nan_to_num(candidates.logits)
    words = (candidates.ids != NO_WORD).sum(1)
    present, absent = candidates.is_present, ~candidates.is_present
    votes = np.log1p(100 * candidates.votes)
    columns = {
        "share": share,
        "discriminator": logits,
        "present": present,
        "present_discriminator": present * logits,
        "present_votes": present * votes,
        "present_long": present * (words > 2),
        "one_word": words == 1,
        "judged": ~np.isnan(candidates.logits),
        "bias": np.ones(len(share)),
        "absent_share": absent * share,
        "absent_votes": absent * votes,
        "absent_words_held": absent * _words_held(candidates) / words,
        "absent_long": absent * (words > 2),
    }
    return Evidence(candidates, np.stack([columns[name] for name in PRIOR], axis=1))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """The chances that logits stand for."""
    return np.exp(-np.logaddexp(0, -logits))


def _vector(weights: Weights) -> np.ndarray:
    return np.array([weights.get(name, 0.0) for name in PRIOR])


def fit_weights(table: np.ndarray, is_gold: np.ndarray, inherited: Weights | None = None) -> dict[str, float]:
    """Newton's method, with a ridge around the prior, or a firmer one around a fine-tuned model's old weights."""
    centre, ridge = _vector(inherited or PRIOR), (_INHERITED_RIDGE if inherited else _RIDGE) * np.eye(len(PRIOR))
    weights = 0 * centre
    for _ in range(20):
        predicted = sigmoid(table @ weights)
        gradient = table.T @ (predicted - is_gold) + ridge @ (weights - centre)
        weights = weights - np.linalg.solve((table.T * predicted * (1 - predicted)) @ table + ridge, gradient)
    return dict(zip(PRIOR, weights.tolist(), strict=True))


def probabilities(table: np.ndarray, weights: Weights) -> np.ndarray:
    """Each row's chance of being a keyphrase."""
    # A matrix product would round by the row's place in the table.
    return sigmoid((table * _vector(weights)).sum(1))


def rerank(evidence: Evidence, weights: Weights) -> CandidateTable:
    """The candidates with their chances as their scores, best first."""
    return evidence.candidates.by_score(probabilities(evidence.table, weights))
