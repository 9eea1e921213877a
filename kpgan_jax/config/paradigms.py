"""The two ways of generating, and what each supports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paradigm:
    """A way of generating keyphrases."""

    name: str
    flag: str  # that chooses it
    opening: str  # the decoder's first input
    phrase_end: str  # the token that closes each phrase of a target
    ranking_decodings: tuple[str, ...]  # those that give a long ranking to choose from, rather than one list
    top_k_decoding: str | None  # what replaces the model's own decoding when the best N phrases are wanted
    unsupported_settings: tuple[str, ...]
    several_samples: bool  # whether the policy gradient can draw more than one rollout for a document

    @property
    def restarts(self) -> bool:
        """Whether the decoder starts afresh after each phrase, so that a rollout is one phrase and not a list."""
        return self.phrase_end == self.opening


# The published systems: a document's keyphrases are one sequence.
ONE2SEQ = Paradigm(
    "One2Seq",
    flag="nolone_phrases",
    opening="<bos>",
    phrase_end="<sep>",
    ranking_decodings=("consensus",),
    top_k_decoding="consensus",
    unsupported_settings=(),
    several_samples=False,
)
# The default recipe and the bundled model: each keyphrase is a sequence of its own.
ONE2ONE = Paradigm(
    "One2One",
    flag="lone_phrases",
    opening="<eos>",
    phrase_end="<eos>",
    ranking_decodings=("greedy", "sample", "beam", "consensus"),
    top_k_decoding=None,
    unsupported_settings=("separate_absent", "target_encoder", "coverage", "review"),
    several_samples=True,
)
