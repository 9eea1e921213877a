"""Keyphrases as users get them."""

from dataclasses import dataclass

from kpgan_jax.text.tokens import Span


@dataclass(frozen=True)
class Keyphrase:
    """One keyphrase of a document."""

    text: str  # as the document spells it, if it is present
    score: float  # from 0 to 1
    present: bool  # whether the document holds it
    spans: list[Span]  # the start and end of each occurrence, as offsets into the document's text


@dataclass(frozen=True)
class Prediction:
    """A document's keyphrases, best first."""

    id: object  # the record's own id, or else its position from 0
    keyphrases: list[Keyphrase]
