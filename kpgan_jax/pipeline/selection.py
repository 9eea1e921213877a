"""How many of a document's ranked phrases to give."""

from collections.abc import Sequence
from itertools import accumulate

from kpgan_jax.pipeline.candidates import Candidate
from kpgan_jax.text.phrases import StemmedSource

_COUNTED = 32  # candidates whose probabilities add up to the expected number of keyphrases


def best_length(scores: Sequence[float]) -> int:
    """The k for which the expected F1, 2 (p_1 + ... + p_k) / (k + the expected number of keyphrases), is highest."""
    hits = list(accumulate(scores[:_COUNTED]))
    return max(range(1, len(hits) + 1), key=lambda length: hits[length - 1] / (length + hits[-1]), default=0)


def by_expected_f1(found: Sequence[Candidate], source: StemmedSource) -> Sequence[Candidate]:
    """The present phrases with the best expected F1, and any absent ones that are as likely."""
    scores = [item.score for item in found if item.stems in source] or [item.score for item in found]
    least = scores[best_length(scores) - 1] if scores else 0
    return [item for item in found if item.score >= least]
