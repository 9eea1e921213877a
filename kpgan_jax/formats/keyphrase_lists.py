"""Splits a string that holds several keyphrases, whether its separator is named or has to be found."""

import ast
import re
from collections.abc import Iterable
from itertools import pairwise

from kpgan_jax.errors import KpganError
from kpgan_jax.text.escapes import entity_edits

_OTHER_SEPARATORS = [re.compile(pattern) for pattern in (r"[\r\n|·•]", r"(?!(?<=\d),\d),(?![^(]{0,80}\))")]
_LIST_LITERAL = re.compile(r"""\[\s*(?:['"].*['"]\s*)?]""", re.DOTALL)
_MOST_LITERAL_CHARACTERS = 100_000


def split_at(text: str, separator: str) -> list[str]:
    """As `str.split`, but the semicolon that closes an entity, as in `R&amp;D`, separates nothing."""
    if separator != ";" or "&" not in text:
        return text.split(separator)
    in_entities = {index for edit in entity_edits(text) for index in range(edit.start, edit.end)}
    cuts = [index for index, character in enumerate(text) if character == ";" and index not in in_entities]
    return [text[before + 1 : after] for before, after in pairwise([-1, *cuts, len(text)])]


def as_list(text: str, separator: str | None) -> object:
    """The items of a string. They are strings, unless it spells a Python literal, which can hold anything."""
    if separator:
        return split_at(text, separator)
    if len(text) < _MOST_LITERAL_CHARACTERS and _LIST_LITERAL.fullmatch(text.strip()):
        try:  # as pandas writes a list or an array into a cell
            return ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", text.strip()))
        except (ValueError, SyntaxError, MemoryError, RecursionError):
            pass
    if len(parts := split_at(text, ";")) > 1:
        return parts
    for pattern in _OTHER_SEPARATORS:
        if len(parts := pattern.split(text.strip())) > 1:
            return parts
    return [text]


def trimmed(phrases: Iterable[str]) -> tuple[str, ...]:
    """The phrases without white space at their ends, less the empty ones."""
    return tuple(filter(None, map(str.strip, phrases)))


def split_phrases(value: object, origin: str, separator: str | None = ";") -> tuple[str, ...]:
    """Keyphrases from a list, or from one string. With no `separator`, the string shows what separates them."""
    if isinstance(value, str):
        value = as_list(value, separator)
    if not isinstance(value, list | tuple) or not all(isinstance(phrase, str) for phrase in value):
        raise KpganError(f"{origin}: keyphrases must be a list of strings or one string separated by ';'")
    return trimmed(value)
