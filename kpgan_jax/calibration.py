"""From what is known of each candidate to the probability that it is a keyphrase, and from those to a list.

A logistic regression, fitted on validation documents, joins the generator's score, the discriminator's opinion and the
neighbours' votes.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.neighbours import Neighbours
from kpgan_jax.decoding.ranking import Candidate, Ranked
from kpgan_jax.text.phrases import StemmedSource
from kpgan_jax.text.stems import stem_phrase

# The weights that a fit is pulled towards, which matters when validation documents are few.
PRIOR = {
    "share": 1.0,
    "discriminator": 0.0,
    "present": 2.6,
    "present_discriminator": 0.0,
    "one_word": 0.2,
    "judged": 0.0,
    "bias": -1.0,
    "absent_share": 0.0,
    "absent_votes": 1.8,
    "absent_words_held": 2.0,
    "absent_long": -1.0,
}
Weights = Mapping[str, float]

_RIDGE, _INHERITED_RIDGE = 3.0, 50.0
_SCORE_RANGE = (3e-4, 0.99)
_LEAST_VOTED = 12
_COUNTED = 32  # candidates whose probabilities add up to the expected number of keyphrases


class Evidence(NamedTuple):
    ranked: Ranked
    table: np.ndarray  # a row per candidate of all documents, and a column per entry of PRIOR


def with_votes(neighbours: Neighbours | None, corpus: Corpus, ranked: Ranked, wanted: int) -> Ranked:
    """Adds the phrases that neighbours vote for. The generator finds present ones better, so these are left to it."""
    if neighbours is None:
        return ranked
    joined = []
    for row, (found, votes) in enumerate(zip(ranked, neighbours.votes(corpus, max(wanted, _LEAST_VOTED)), strict=True)):
        source, known = StemmedSource(corpus.source_tokens(row)), {item.stems: item for item in found}
        for tokens, share in votes:
            if (stems := stem_phrase(tokens)) not in source:
                known[stems] = Candidate(tokens, stems, known[stems].score if stems in known else 0.0, share)
        joined.append(list(known.values()))
    return joined


def gather_evidence(corpus: Corpus, ranked: Ranked) -> Evidence:
    rows = []
    for row, found in enumerate(ranked):
        source = StemmedSource(corpus.source_tokens(row))
        rows += [
            (score, votes, opinion or 0, opinion is not None, stems in source, len(tokens), source.holds_words(stems))
            for tokens, stems, score, votes, opinion in found
        ]
    score, votes, opinion, judged, present, words, held = np.array(rows, float).reshape(-1, 7).T
    share, absent = logit(score.clip(*_SCORE_RANGE)), 1 - present
    columns = {
        "share": share,
        "discriminator": opinion,
        "present": present,
        "present_discriminator": present * opinion,
        "one_word": words == 1,
        "judged": judged,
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
        predicted = expit(table @ weights)
        gradient = table.T @ (predicted - is_gold) + ridge @ (weights - centre)
        weights = weights - np.linalg.solve((table.T * predicted * (1 - predicted)) @ table + ridge, gradient)
    return dict(zip(PRIOR, weights.tolist(), strict=True))


def probabilities(table: np.ndarray, weights: Weights) -> np.ndarray:
    return expit((table * _vector(weights)).sum(1))  # a matrix product would round by the row's place in the table


def rerank(evidence: Evidence, weights: Weights) -> Ranked:
    scores = iter(probabilities(evidence.table, weights).tolist())
    rescored = ([Candidate(item.tokens, item.stems, next(scores)) for item in found] for found in evidence.ranked)
    return [sorted(found, key=lambda item: -item.score) for found in rescored]


def best_length(scores: Sequence[float]) -> int:
    """The k for which the expected F1, 2 (p_1 + ... + p_k) / (k + the expected number of keyphrases), is highest."""
    hits = list(accumulate(scores[:_COUNTED]))
    return max(range(1, len(hits) + 1), key=lambda length: hits[length - 1] / (length + hits[-1]), default=0)


def choose(found: Sequence[Candidate], source: StemmedSource) -> Sequence[Candidate]:
    """The present phrases with the best expected F1, and any absent ones that are as likely."""
    scores = [item.score for item in found if item.stems in source] or [item.score for item in found]
    least = scores[best_length(scores) - 1] if scores else 0
    return [item for item in found if item.score >= least]
