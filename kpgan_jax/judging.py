"""Rescores the generator's candidates with the per-phrase discriminator.

A logistic regression, fitted on validation documents, joins the discriminator's logit with the generator's share into
the probability that a candidate is a keyphrase.
"""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from kpgan_jax import devices
from kpgan_jax.config import Config
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.pieces import Passage, PhraseInputs, WordPieces
from kpgan_jax.decoding.ranking import Candidate
from kpgan_jax.models.bert import Bert
from kpgan_jax.models.discriminator import PhraseDiscriminator
from kpgan_jax.text.phrases import StemmedSource

Ranked = Sequence[Sequence[Candidate]]

JUDGED = 24  # candidates per document
EVIDENCE = ("share", "discriminator", "present", "present_discriminator", "one_word", "judged", "bias")
WEIGHTS = tuple(f"weight_{name}" for name in EVIDENCE)  # as a checkpoint names them
_DOCUMENTS_PER_DEVICE = 8
_RIDGE = 1.0


class Hearing(NamedTuple):
    """A document and its leading candidates, as BERT reads them."""

    passage: Passage
    ranks: list[int]  # of the candidates, in the order in which they are read
    own: list[range]  # each one's pieces
    occurrences: list[list[range]]  # and the pieces of its occurrences in the document


class PhraseJudge:
    def __init__(self, config: Config, bert: Bert) -> None:
        self.module = PhraseDiscriminator(bert.module, devices.operand_type(config.precision))
        self._pieces = WordPieces(bert.tokeniser, min(config.bert_max_tokens, bert.max_tokens))
        self._forward = jax.jit(lambda params, inputs: devices.gathered(self.module.apply(params, inputs)))

    def hear(self, source: Sequence[str], candidates: Sequence[Candidate]) -> Hearing:
        sizes = [sum(len(self._pieces.of_word(word)) for word in item.tokens) for item in candidates[:JUDGED]]
        fitting = int((np.cumsum(np.add(sizes, 1)) <= self._pieces.max_tokens // 2).sum())
        # The order hides the generator's ranking, which on training documents gives the labels away.
        ranks = sorted(range(fitting), key=lambda rank: zlib.crc32(candidates[rank].stems.encode()))
        (passage,) = self._pieces.passages(source, [[candidates[rank].tokens for rank in ranks]])
        offsets = np.cumsum([1, *(len(self._pieces.of_word(word)) for word in source)])
        offsets, stemmed = offsets.clip(max=len(passage.document) - 1), StemmedSource(source)
        hearing, start = Hearing(passage, ranks, [], []), len(passage.document)
        for rank in ranks:
            tokens, stems, _ = candidates[rank]
            hearing.own.append(range(start, start + sizes[rank]))
            places = [range(offsets[at], offsets[at + len(tokens)]) for at in stemmed.occurrences(stems)]
            hearing.occurrences.append(places)
            start += sizes[rank] + len(self._pieces.of_word(";"))
        return hearing

    def pad(self, hearings: Sequence[Hearing], height: int) -> PhraseInputs:
        inputs = self._pieces.pad([hearing.passage for hearing in hearings], height)
        own, occurrences = np.zeros((2, height, JUDGED, inputs.ids.shape[1]), np.float32)
        for row, hearing in enumerate(hearings):
            for rank, pieces, places in zip(hearing.ranks, hearing.own, hearing.occurrences, strict=True):
                own[row, rank, pieces] = 1
                occurrences[row, rank, [piece for place in places for piece in place]] = 1
        return PhraseInputs(inputs, own, occurrences)

    def evidence(self, params: Any, corpus: Corpus, ranked: Ranked) -> list[np.ndarray]:
        """For each document, a row of `EVIDENCE` per candidate."""
        hearings = [self.hear(corpus.source_tokens(row), found) for row, found in enumerate(ranked)]
        order = sorted(range(len(hearings)), key=lambda row: hearings[row].passage.length)
        height, tables = _DOCUMENTS_PER_DEVICE * devices.count(), {}
        for first in range(0, len(order), height):
            rows = order[first : first + height]
            batch = self._forward(params, devices.shard(self.pad([hearings[row] for row in rows], height)))
            for row, logits in zip(rows, np.asarray(batch), strict=False):
                source, judged = StemmedSource(corpus.source_tokens(row)), logits[: len(hearings[row].ranks)]
                tables[row] = _table(source, ranked[row], judged)
        return [tables[row] for row in range(len(hearings))]


def _table(source: StemmedSource, candidates: Sequence[Candidate], logits: np.ndarray) -> np.ndarray:
    rows = []
    for rank, (tokens, stems, share) in enumerate(candidates):
        judged, present = rank < len(logits), stems in source
        opinion = logits[rank] if judged else 0.0
        rows.append((logit(min(share, 0.99)), opinion, present, present * opinion, len(tokens) == 1, judged, 1))
    return np.array(rows, float).reshape(-1, len(EVIDENCE))


def fit_weights(evidence: np.ndarray, is_gold: np.ndarray) -> np.ndarray:
    """Newton's method. The ridge pulls towards the generator's share alone, which matters when documents are few."""
    prior, ridge = np.eye(len(EVIDENCE))[0], _RIDGE * np.eye(len(EVIDENCE))
    weights = 0 * prior
    for _ in range(30):
        probabilities = expit(evidence @ weights)
        gradient = evidence.T @ (probabilities - is_gold) + ridge @ (weights - prior)
        curvature = (evidence.T * probabilities * (1 - probabilities)) @ evidence + ridge
        weights = weights - np.linalg.solve(curvature, gradient)
    return weights


def rerank(ranked: Ranked, evidence: Sequence[np.ndarray], weights: ArrayLike) -> Ranked:
    reranked = []
    for found, table in zip(ranked, evidence, strict=True):
        scores = expit(table @ np.asarray(weights))
        reranked.append([found[rank]._replace(score=float(scores[rank])) for rank in np.argsort(-scores, stable=True)])
    return reranked
