"""The conventions by which predictions are scored: those of the field's two evaluators, and a stricter set."""

from dataclasses import dataclass, replace
from typing import Literal

# Rises when a score can change for the same predictions.
SCORER_VERSION = 3


@dataclass(frozen=True, eq=False)  # hashed by identity, which is fast
class Protocol:
    """One choice on each point where evaluators differ. docs/evaluation.md has them as a table."""

    name: str
    tokens: Literal["model", "words", "terms"]  # which tokeniser raw text meets
    most_predictions: int | None
    pads_to_k: bool  # precision@k divides by k even for a shorter list
    f1_of_means: bool  # F1 of mean precision and mean recall, rather than the mean of F1
    distinct_gold: bool
    ideal_holds_all_gold: bool  # the ideal list of nDCG and alpha-nDCG, rather than the predictions re-sorted
    coverage: Literal["substring", "word run", "word set"]  # when a prediction covers a gold phrase in alpha-nDCG

    def signature(self, gold_stemmed: bool, top_k: int | None) -> str:
        """The line to quote with a score."""
        parts = {
            "protocol": self.name,
            "p@k": "padded" if self.pads_to_k else "unpadded",
            "f1": "of-means" if self.f1_of_means else "mean",
            "stem": "porter-nltk",
            "gold": "prestemmed" if gold_stemmed else "stemmed-here",
            "top_k": top_k or "none",
            "version": SCORER_VERSION,
        }
        return "|".join(f"{name}:{value}" for name, value in parts.items())


CHAN = Protocol(
    "chan",
    tokens="model",
    most_predictions=200,
    pads_to_k=True,
    f1_of_means=True,
    distinct_gold=True,
    ideal_holds_all_gold=False,
    coverage="substring",
)
MENG = Protocol(
    "meng",
    tokens="words",
    most_predictions=None,
    pads_to_k=False,
    f1_of_means=False,
    distinct_gold=False,
    ideal_holds_all_gold=True,
    coverage="word set",
)
EXACT = replace(CHAN, name="exact", tokens="terms", coverage="word run")
PROTOCOLS = {protocol.name: protocol for protocol in (CHAN, MENG, EXACT)}
