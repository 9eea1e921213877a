"""A paper, and where its tokens stand."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from kpgan_jax.errors import KpganError
from kpgan_jax.text.cleaning import CleanText, clean
from kpgan_jax.text.edits import PARAGRAPH
from kpgan_jax.text.forms import NO_FORM, forms_of
from kpgan_jax.text.phrases import Phrase, gold_tokens, without_gloss
from kpgan_jax.text.tokens import CHAN, PEOS, Offsets, Span, Tokeniser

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

    def tokens(self, tokeniser: Tokeniser = CHAN) -> list[str]:
        """What a model reads."""
        return Tokenised(self, tokeniser).tokens

    def written_keyphrases(self) -> tuple[str, ...]:
        """Its own keyphrases as plain text, less glosses. Tokenised ones do not show how they were written."""
        if self.pretokenised:
            return ()
        return tuple([" ".join(without_gloss(clean(text)).split()) for text in self.keyphrases or ()])

    def gold(self, tokeniser: Tokeniser = CHAN) -> list[Phrase]:
        """The tokens of each of its own keyphrases. An unlabelled document is refused."""
        if self.keyphrases is None:
            raise KpganError(
                f"{self.origin}: no keyphrases, which training and scoring need; name their field with keyphrase_column"
            )
        phrases = (gold_tokens(text, self.pretokenised, tokeniser) for text in self.keyphrases)
        return [phrase for phrase in phrases if phrase and phrase != (PEOS,)]


class Tokenised:
    """A document's `tokens`, which are those of its `title` and then of its body, and what they lose of it."""

    def __init__(self, document: Document, tokeniser: Tokeniser = CHAN) -> None:
        self._tokeniser, self._pretokenised = tokeniser, document.pretokenised
        self._title, self._body = document.clean_title().text, document.clean_body().text
        title = tokeniser(self._title, self._pretokenised)
        self._stop = ["."] if _lacks_stop(title, self._pretokenised) else []
        self.title = title + self._stop
        self.tokens = self.title + tokeniser(self._body, self._pretokenised)

    def cased(self) -> list[str]:
        """The tokens with their capitals, which only a cased BERT reads."""
        title, body = (self._tokeniser(text, self._pretokenised, cased=True) for text in (self._title, self._body))
        return title + self._stop + body

    def forms(self) -> bytes:
        """How each token is written."""
        unknown = bytes([NO_FORM])
        if self._pretokenised:
            return unknown * len(self.tokens)
        title, body = (forms_of(text, self._tokeniser) for text in (self._title, self._body))
        return title + unknown * len(self._stop) + body


class Layout:
    """A document's clean text, where each token stands in it, and where that is in the document as it was given."""

    def __init__(self, document: Document, tokeniser: Tokeniser = CHAN) -> None:
        self._title = document.clean_title()
        self._body = document.clean_body()
        self._given_body_start = len(document.text) - len(document.body)
        self.text = f"{self._title.text}{PARAGRAPH}{self._body.text}"
        self._offsets = Offsets(self.text, document.pretokenised, tokeniser)
        title = tokeniser(self._title.text, document.pretokenised)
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
