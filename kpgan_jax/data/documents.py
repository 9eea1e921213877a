"""A paper, and where its tokens stand."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from kpgan_jax.errors import KpganError
from kpgan_jax.text.cleaning import CleanText, clean
from kpgan_jax.text.edits import PARAGRAPH
from kpgan_jax.text.phrases import Phrase, gold_tokens
from kpgan_jax.text.tokens import PEOS, Offsets, Span, tokenise, tokenise_cased

Fields = Mapping[Any, object]  # a record's values by name; a data frame's names need not be strings

# A first line or sentence that is short, where what follows starts anew.
_OPENING = re.compile(
    r"""(\s{0,50}\S.{3,250}?)
        (?: \u2029(?=\s{0,50}\S) | \n(?=\n|\s{0,50}[^a-z\s]) | (?<=[^A-Z\s]{2}[.?!])\s(?=\s{0,50}[A-Z]) )""",
    re.VERBOSE,
)


def _lacks_stop(title: list[str], pretokenised: bool) -> bool:
    return bool(title) and title[-1] != "." and not pretokenised


@dataclass(frozen=True, slots=True)
class Document:
    """A paper as it was read, markup included. Its methods give the clean text and the tokens."""

    id: object  # the record's own, or else its position from 0
    title: str | None  # None for a record that has only `text`
    body: str
    keyphrases: tuple[str, ...] | None = None  # None for an unlabelled record
    pretokenised: bool = False
    origin: str = ""  # file and line, for messages
    record: Fields | None = field(default=None, compare=False, repr=False)  # all fields, as they were read
    separator: str = "\n"  # what stands between the title and the body in `text`

    @property
    def text(self) -> str:
        """The string that spans point into."""
        return self.body if self.title is None else f"{self.title}{self.separator}{self.body}"

    def clean_title(self) -> CleanText:
        """The title less its markup."""
        return CleanText(self.title or "", self.text, self.pretokenised)

    def clean_body(self) -> CleanText:
        """The body less its markup."""
        return CleanText(self.body, self.text, self.pretokenised)

    def with_guessed_title(self) -> Self:
        """If it has no title, its opening takes the place of one. `text` stays the same."""
        if self.title is not None or self.pretokenised:
            return self
        body = self.clean_body()
        opening = _OPENING.match(body.text)
        if not opening:
            return self
        start, end = body.origin((opening.end(1), opening.end()))
        if clean(self.body[start:end]).strip():  # the cut would fall inside a formula
            return self
        return replace(self, title=self.body[:start], separator=self.body[start:end], body=self.body[end:])

    def _tokenised(self, part: CleanText, cased: bool) -> list[str]:
        split = tokenise_cased if cased else tokenise
        return split(part.text, self.pretokenised)

    def title_tokens(self, cased: bool = False) -> list[str]:
        """The title, closed by a full stop."""
        tokens = self._tokenised(self.clean_title(), cased)
        return [*tokens, "."] if _lacks_stop(tokens, self.pretokenised) else tokens

    def body_tokens(self, cased: bool = False) -> list[str]:
        """The tokens of the body, less its markup."""
        return self._tokenised(self.clean_body(), cased)

    def tokens(self, cased: bool = False) -> list[str]:
        """What a model reads. Only a cased BERT reads them `cased`."""
        return self.title_tokens(cased) + self.body_tokens(cased)

    def gold(self) -> list[Phrase]:
        """The tokens of each of its own keyphrases. An unlabelled document is refused."""
        if self.keyphrases is None:
            raise KpganError(
                f"{self.origin}: no keyphrases, which training and scoring need; name their field with keyphrase_column"
            )
        phrases = (gold_tokens(text, self.pretokenised) for text in self.keyphrases)
        return [phrase for phrase in phrases if phrase and phrase != (PEOS,)]


class Layout:
    """A document's clean text, where each token stands in it, and where that is in the document as it was given."""

    def __init__(self, document: Document) -> None:
        self._title = document.clean_title()
        self._body = document.clean_body()
        self._given_body_start = len(document.text) - len(document.body)
        self.text = f"{self._title.text}{PARAGRAPH}{self._body.text}"
        self._offsets = Offsets(self.text, document.pretokenised)
        title = tokenise(self._title.text, document.pretokenised)
        self._title_length = len(title)
        self._has_added_stop = _lacks_stop(title, document.pretokenised)
        self.tokens = self._offsets.tokens  # as `Document.tokens`
        if self._has_added_stop:
            self.tokens = (*title, ".", *self.tokens[len(title) :])

    def span(self, token: int) -> Span:
        """From an index into the document's tokens to offsets into the clean text.

        A full stop that was added to the title has an empty span.
        """
        if not self._has_added_stop or token < self._title_length:
            return self._offsets[token]
        if token == self._title_length:
            return len(self._title.text), len(self._title.text)
        return self._offsets[token - 1]

    def origin(self, span: Span) -> Span:
        """From offsets into the clean title or body to offsets into `Document.text`."""
        body_start = len(self._title.text) + len(PARAGRAPH)
        if span[0] < body_start:
            return self._title.origin(span)
        start, end = self._body.origin((span[0] - body_start, span[1] - body_start))
        return self._given_body_start + start, self._given_body_start + end
