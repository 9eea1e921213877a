"""A paper."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from kpgan_jax.errors import KpganError
from kpgan_jax.text.phrases import Phrase, gold_tokens
from kpgan_jax.text.tokens import PEOS, Offsets, Span, tokenise

# A first line or sentence that is short, where what follows starts anew.
_OPENING = re.compile(r"(\s{0,50}\S.{3,250}?)(?:\n(?=\n|\s{0,50}[^a-z\s])|(?<=[^A-Z\s]{2}[.?!])\s(?=\s{0,50}[A-Z]))")


@dataclass(frozen=True, slots=True)
class Document:
    id: Any
    title: str | None  # None for a record that has only `text`
    body: str
    keyphrases: tuple[str, ...] | None = None  # None for an unlabelled record
    pretokenised: bool = False
    origin: str = ""  # file and line, for messages
    record: Mapping[Any, Any] | None = field(default=None, compare=False, repr=False)  # all fields, as they were read

    @property
    def text(self) -> str:
        """The string that spans point into."""
        return self.body if self.title is None else f"{self.title}\n{self.body}"

    def with_guessed_title(self) -> Self:
        """If it has no title, its opening takes the place of one. Offsets into `text` stay the same."""
        opening = None if self.title is not None or self.pretokenised else _OPENING.match(self.body)
        return replace(self, title=opening[1], body=self.body[opening.end() :]) if opening else self

    def title_tokens(self) -> list[str]:
        """The title, closed by a full stop."""
        tokens = tokenise(self.title or "", self.pretokenised)
        return [*tokens, "."] if tokens and tokens[-1] != "." and not self.pretokenised else tokens

    def body_tokens(self) -> list[str]:
        return tokenise(self.body, self.pretokenised)

    def tokens(self) -> list[str]:
        return self.title_tokens() + self.body_tokens()

    def locator(self) -> Callable[[int], Span]:
        """From an index into `tokens` to offsets into `text`. A full stop added to the title has an empty span."""
        offsets, title = Offsets(self.text, self.pretokenised), self.title or ""
        written = len(tokenise(title, self.pretokenised))
        added = len(self.title_tokens()) - written

        def span(token: int) -> Span:
            return (
                (len(title), len(title)) if added and token == written else offsets[token - added * (token > written)]
            )

        return span

    def gold(self) -> list[Phrase]:
        if self.keyphrases is None:
            raise KpganError(
                f"{self.origin}: no keyphrases, which training and scoring need; name their field with keyphrase_column"
            )
        phrases = (gold_tokens(text, self.pretokenised) for text in self.keyphrases)
        return [phrase for phrase in phrases if phrase and phrase != (PEOS,)]
