"""What a word's spelling says of it, which is all that is known of most words of another field or language.

Each feature is an id into one table of embeddings: the token's form, its shape, and hashes of its start and its ends.
"""

import zlib
from functools import lru_cache

import numpy as np

from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints, Ragged
from kpgan_jax.text.forms import FORMS
from kpgan_jax.text.tokens import DIGIT, is_unspaced

SPELLING_IDS = 8192
FORM, SHAPE, AFFIXES = 0, 1, slice(2, 5)  # the columns
SPELLING_FEATURES = 5

_MARK, _NUMBER, _LETTERS_AND_DIGITS, _CHARACTER, _LETTERS = _KINDS = range(5)
_LONGEST = 15  # characters that a shape counts
_FIRST_AFFIX = FORMS + len(_KINDS) * _LONGEST
_AFFIX_IDS = SPELLING_IDS - _FIRST_AFFIX


def _kind(word: str) -> int:
    if word == DIGIT:
        return _NUMBER
    if is_unspaced(word):
        return _CHARACTER
    has_digit = any(map(str.isdigit, word))
    if any(map(str.isalpha, word)):
        return _LETTERS_AND_DIGITS if has_digit else _LETTERS
    return _NUMBER if has_digit else _MARK


@lru_cache(maxsize=1 << 18)
def _word_ids(word: str) -> tuple[int, ...]:
    kind, length = _kind(word), 1 if word == DIGIT else min(len(word), _LONGEST)
    letters = "0" if kind == _NUMBER else word
    affixes = f"{letters[:4]}-", f"-{letters[-2:]}", f"--{letters[-4:]}"
    hashes = (zlib.crc32(affix.encode(errors="replace")) for affix in affixes)
    return FORMS + kind * _LONGEST + length - 1, *(_FIRST_AFFIX + value % _AFFIX_IDS for value in hashes)


def spelling_features(corpus: Corpus) -> Ragged:
    """The ids for each source token."""
    assert corpus.forms is not None, "the corpus was encoded without its forms"
    used = np.flatnonzero(np.bincount(corpus.sources.values))
    of_words = np.zeros((len(corpus.words), SPELLING_FEATURES), np.int16)
    of_words[used, SHAPE:] = list(map(_word_ids, corpus.spell(used.tolist())))
    features = of_words[corpus.sources.values]
    features[:, FORM] = corpus.forms.values
    return Ragged(features, corpus.sources.lengths)


def is_of_a_language(features: Ints) -> np.ndarray:
    """Whether each token is a word, rather than a number or a mark, which all languages share."""
    return features[:, SHAPE] >= FORMS + _CHARACTER * _LONGEST


def other_affixes(affixes: Ints, shifts: Ints) -> Ints:
    """Ids that mean nothing, as those of a new language do. Equal ones stay equal under the same shift."""
    return _FIRST_AFFIX + (affixes - _FIRST_AFFIX + shifts) % _AFFIX_IDS
