"""Turns a document and its predictions into tokens. Gold and predicted phrases always take the same way."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from kpgan_jax.data.documents import Document
from kpgan_jax.evaluation.protocols import Protocol
from kpgan_jax.evaluation.scoring import Case
from kpgan_jax.evaluation.terms import term_phrase, term_tokens
from kpgan_jax.text.cleaning import clean
from kpgan_jax.text.phrases import Phrase, gold_tokens
from kpgan_jax.text.tokens import CHAN, CONTROL_TOKENS, PEOS, by_characters

_WORD = re.compile("|".join((*CONTROL_TOKENS, r"\w+")))


def _words(text: str) -> Phrase:
    """OpenNMT-kpg's default tokens, `split_nopunc`."""
    return tuple(map(str.lower, _WORD.findall(text)))


def _in_characters(tokens: Sequence[str]) -> Phrase:
    """Chan's tokens take a clause of Chinese for one word, in which no keyphrase could be found."""
    if all(map(str.isascii, tokens)):
        return tuple(tokens)
    cut: list[str] = []
    for token in tokens:
        spaced = by_characters(token)
        cut += [token] if spaced == token else CHAN(spaced)
    return tuple(cut)


def _source(document: Document, protocol: Protocol) -> Sequence[str]:
    if document.pretokenised:
        return document.tokens()
    if protocol.tokens == "model":
        return _in_characters(document.tokens())
    text = f"{document.clean_title().text} . {document.clean_body().text}"
    return _words(text) if protocol.tokens == "words" else term_tokens(by_characters(text))


@lru_cache(maxsize=1 << 16)
def _phrase(text: str, pretokenised: bool, protocol: Protocol) -> Phrase:
    if pretokenised:
        return gold_tokens(text, pretokenised)
    if protocol.tokens == "model":
        tokens = _in_characters(gold_tokens(text, pretokenised))
        return tokens[:-1] if tokens[-1:] == (".",) else tokens  # a full stop often closes a list
    return _words(clean(text)) if protocol.tokens == "words" else term_phrase(by_characters(clean(text)))


def make_case(document: Document, predictions: Iterable[str], protocol: Protocol) -> Case:
    """An unlabelled document has no gold. Predictions that have no tokens stay, so that they can be counted."""

    def phrases(texts: Iterable[str]) -> list[Phrase]:
        return [_phrase(text, document.pretokenised, protocol) for text in texts if text != PEOS]

    gold = [phrase for phrase in phrases(document.keyphrases or ()) if phrase]
    return Case(_source(document, protocol), gold, phrases(predictions), is_raw=not document.pretokenised)
