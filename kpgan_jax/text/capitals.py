"""The capitals that tokens lose. Only a cased BERT reads them.

A token's capitals are the bits of a number, so that a corpus can keep them beside its word ids.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from kpgan_jax.text.phrases import Phrase

_MOST_LETTERS = 31  # the bits of a word id; later letters of a token stay in lower case


@lru_cache(maxsize=1 << 16)
def capitals_of(spelling: str) -> int:
    """A bit for each character of `spelling.lower()` that was a capital."""
    bits = position = 0
    for character in spelling:
        lower = character.lower()
        # The capital of ß is SS, which is another word.
        if position < _MOST_LETTERS and character != lower and unicodedata.normalize("NFC", lower.upper()) == character:
            bits |= 1 << position
        position += len(lower)
    return bits


def with_capitals(token: str, bits: int) -> str:
    """Undoes `str.lower`, given the `capitals_of` the spelling."""
    if not bits:
        return token
    letters = (letter.upper() if bits >> position & 1 else letter for position, letter in enumerate(token))
    return unicodedata.normalize("NFC", "".join(letters))  # İ is two characters in lower case


class SourceCase:
    """Gives lower-case phrases the capitals that a document has for them.

    Real and generated phrases both get their case in this way alone, so that it cannot give either away.
    """

    def __init__(self, source: Sequence[str]) -> None:
        self._source = tuple(source)
        self._tokens = tuple(word.lower() for word in source)
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, token in enumerate(self._tokens):
            self._places[token].append(place)

    def _usual(self, phrase: Phrase) -> Phrase | None:
        """The commonest spelling. Of equals, the one whose capitals come last, as others may only open a sentence."""
        stretches = (slice(first, first + len(phrase)) for first in self._places[phrase[0]])
        counts = Counter(self._source[stretch] for stretch in stretches if self._tokens[stretch] == phrase)
        return max(counts, key=lambda spelling: (counts[spelling], spelling), default=None)

    def _spell_word(self, word: str) -> str:
        usual = self._usual((word,))
        return usual[0] if usual else word

    def spell(self, phrase: Phrase) -> Phrase:
        """As the document spells the whole phrase, or else each word. A word that it lacks stays in lower case."""
        return self._usual(phrase) or tuple(map(self._spell_word, phrase))
