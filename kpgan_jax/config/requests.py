"""What a caller asks of each document's list of keyphrases."""

from dataclasses import dataclass

from kpgan_jax.config.sections import DECODINGS
from kpgan_jax.errors import UsageError, require_at_least, require_choice


@dataclass(frozen=True)
class ListRequest:
    """The keywords of `Model.predict`. None leaves the choice to the model."""

    top_k: int | None = None  # phrases; only the present ones count if `absent` is given
    decoding: str | None = None
    absent: int | None = None  # phrases
    min_score: float | None = None

    def __post_init__(self) -> None:
        require_at_least("top_k", self.top_k, 1)
        require_at_least("absent", self.absent, 0)
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise UsageError(f"min_score must be from 0 to 1; got {self.min_score}")
        if self.decoding:
            require_choice("decoding", self.decoding, DECODINGS)

    @property
    def wanted(self) -> int:
        """How many phrases are asked for by number, and so must be searched for."""
        return (self.top_k or 0) + (self.absent or 0)
