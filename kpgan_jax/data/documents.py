"""A paper, and how a record's fields become one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kpgan_jax.errors import KpganError
from kpgan_jax.text.phrases import Phrase, gold_tokens
from kpgan_jax.text.tokens import PEOS, Span, token_spans, tokenise

_KEYPHRASE_FIELDS = (("keyphrases",), ("keywords",), ("extractive_keyphrases", "abstractive_keyphrases"))


@dataclass(frozen=True, slots=True)
class Document:
    id: Any
    title: str | None  # None for a record that has only `text`
    body: str
    keyphrases: tuple[str, ...] | None = None  # None for an unlabelled record
    pretokenised: bool = False
    origin: str = ""  # file and line, for messages

    @property
    def text(self) -> str:
        """The string that spans point into."""
        return self.body if self.title is None else f"{self.title}\n{self.body}"

    def title_tokens(self) -> list[str]:
        """The title, closed by a full stop."""
        tokens = tokenise(self.title or "", self.pretokenised)
        return [*tokens, "."] if tokens and tokens[-1] != "." and not self.pretokenised else tokens

    def body_tokens(self) -> list[str]:
        return tokenise(self.body, self.pretokenised)

    def tokens(self) -> list[str]:
        return self.title_tokens() + self.body_tokens()

    def spans(self) -> list[Span]:
        """Offsets of `tokens` into `text`. A full stop added to the title has an empty span."""
        spans = token_spans(self.text, self.pretokenised)
        title = self.title or ""
        written = len(tokenise(title, self.pretokenised))
        spans[written:written] = [(len(title), len(title))] * (len(self.title_tokens()) - written)
        return spans

    def gold(self) -> list[Phrase]:
        if self.keyphrases is None:
            raise KpganError(f"{self.origin}: no keyphrases; training and scoring need them")
        phrases = (gold_tokens(text, self.pretokenised) for text in self.keyphrases)
        return [phrase for phrase in phrases if phrase and phrase != (PEOS,)]


def split_phrases(value: object, origin: str) -> tuple[str, ...]:
    """Keyphrases from a `;`-separated string or a list of strings."""
    if isinstance(value, str):
        value = value.split(";")
    if not isinstance(value, list | tuple) or not all(isinstance(phrase, str) for phrase in value):
        raise KpganError(f"{origin}: keyphrases must be a list of strings or one string separated by ';'")
    return tuple(phrase.strip() for phrase in value if phrase.strip())


def _text_field(record: Mapping[str, Any], name: str, origin: str) -> str:
    value = record.get(name)
    if name == "document" and isinstance(value, list) and all(isinstance(token, str) for token in value):
        return " ".join(value)
    if not isinstance(value, str | None):
        raise KpganError(f"{origin}: {name} must be a string, not {type(value).__name__}")
    return value or ""


def to_document(record: object, position: int, origin: str) -> Document:
    """Reads a mapping of fields. A record with no `id` gets its position, from 0."""
    if not isinstance(record, Mapping):
        raise KpganError(f"{origin}: a record must be an object with fields, not {type(record).__name__}")
    fields = {str(name).lower(): value for name, value in record.items()}
    whole = next((name for name in ("text", "document") if name in fields), None)
    if whole and not fields.get("abstract"):
        title, body = _text_field(fields, "title", origin) or None, _text_field(fields, whole, origin)
    elif "title" in fields or "abstract" in fields:
        title, body = _text_field(fields, "title", origin), _text_field(fields, "abstract", origin)
    else:
        raise KpganError(
            f"{origin}: a record needs title and abstract, or text; found {', '.join(fields) or 'nothing'}"
        )
    keyphrases = None
    for names in _KEYPHRASE_FIELDS:
        if keyphrases is None and any(name in fields for name in names):
            keyphrases = sum((split_phrases(fields.get(name) or (), origin) for name in names), ())
    return Document(fields.get("id", position), title, body, keyphrases, origin=origin)
