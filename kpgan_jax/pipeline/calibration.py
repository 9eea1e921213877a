"""From what is known of each candidate to the probability that it is a keyphrase.

A logistic regression, fitted on validation documents, joins the generator's score, the rescorer's logit and the
neighbours' votes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.pipeline.candidates import Candidate, Ranked
from kpgan_jax.text.phrases import StemmedSource

# The weights that a fit is pulled towards, which matters when validation documents are few. Models store these names.
PRIOR = {
    "share": 1.0,  # the logit of the generator's score
    "discriminator": 0.0,
    "present": 2.6,
    "present_discriminator": 0.0,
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
_SCORE_RANGE = (3e-4, 0.99)


class Evidence(NamedTuple):
    """Candidates, and the regression's inputs for them."""

    ranked: Ranked
    table: np.ndarray  # a row per candidate of all documents, and a column per entry of PRIOR


def gather_evidence(corpus: Corpus, ranked: Ranked) -> Evidence:
    """What the candidates and their documents show."""
    rows = []
    for row, found in enumerate(ranked):
        source = StemmedSource(corpus.source_tokens(row))
        rows += [
            (score, votes, logit or 0, logit is not None, stems in source, len(tokens), source.holds_words(stems))
            for tokens, stems, score, votes, logit in found
        ]
    score, votes, logits, has_logit, present, words, held = np.array(rows, float).reshape(-1, 7).T
    share, absent = special.logit(score.clip(*_SCORE_RANGE)), 1 - present
    columns = {
        "share": share,
        "discriminator": logits,
        "present": present,
        "present_discriminator": present * logits,
        "one_word": words == 1,
        "judged": has_logit,
        "bias": np.ones(len(rows)),
        "absent_share": absent * share,
        "absent_votes": absent * np.log1p(100 * votes),
        "absent_words_held": absent * held / words,
        "absent_long": absent * (words > 2),
    }
    return Evidence(ranked, np.stack([columns[name] for name in PRIOR], axis=1))


def _vector(weights: Weights) -> np.ndarray:
    return np.array([weights.get(name, 0.0) for name in PRIOR])


def fit_weights(table: np.ndarray, is_gold: np.ndarray, inherited: Weights | None = None) -> dict[str, float]:
    """Newton's method, with a ridge around the prior, or a firmer one around a fine-tuned model's old weights."""
    centre, ridge = _vector(inherited or PRIOR), (_INHERITED_RIDGE if inherited else _RIDGE) * np.eye(len(PRIOR))
    weights = 0 * centre
    for _ in range(20):
        predicted = special.expit(table @ weights)
        gradient = table.T @ (predicted - is_gold) + ridge @ (weights - centre)
        weights = weights - np.linalg.solve((table.T * predicted * (1 - predicted)) @ table + ridge, gradient)
    return dict(zip(PRIOR, weights.tolist(), strict=True))


def probabilities(table: np.ndarray, weights: Weights) -> np.ndarray:
    """Each row's chance of being a keyphrase."""
    return special.expit(
        (table * _vector(weights)).sum(1)
    )  # a matrix product would round by the row's place in the table


def rerank(evidence: Evidence, weights: Weights) -> Ranked:
    """The candidates with their chances as their scores, best first."""
    scores = iter(probabilities(evidence.table, weights).tolist())
    rescored = ([Candidate(item.tokens, item.stems, next(scores)) for item in found] for found in evidence.ranked)
    return [sorted(found, key=lambda item: -item.score) for found in rescored]
