"""Porter's stemmer with NLTK's extensions, which the published scores use.

Importing NLTK takes several times longer than scoring a benchmark, so it serves only as the tests' reference.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

_IRREGULAR = {
    **{word: word for word in ("sky", "news", "howe", "proceed", "exceed", "succeed")},
    **{word + plural: word for word in ("inning", "outing", "canning") for plural in ("", "s")},
    **{"skies": "sky", "dying": "die", "lying": "lie", "tying": "tie"},
}
_STEP_2 = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize", "bli": "ble", "alli": "al",
    "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize", "ation": "ate", "ator": "ate", "alism": "al",
    "iveness": "ive", "fulness": "ful", "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble",
    "fulli": "ful",
}  # fmt: skip
_STEP_3 = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": ""}
_STEP_4 = dict.fromkeys("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize".split(), "")
_SUFFIXES = [tuple(step) for step in (_STEP_2, _STEP_3, _STEP_4)]
_VOWEL = re.compile("[aeiou]|(?<=.)y")


def _shape(word: str) -> str:
    """`c` for each consonant and `v` for each vowel. A y is a vowel after a consonant."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape[-1:] == "c") else "c"
    return shape


def _measure(word: str) -> int:
    """Porter's m: how often a vowel is followed by a consonant."""
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    shape = _shape(word)
    return shape == "vc" or (shape.endswith("cvc") and word[-1] not in "wxy")


def _strip_plural(word: str) -> str:
    if word.endswith(("sses", "ies")):
        return word[:-1] if len(word) == 4 and word[1] == "i" else word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _strip_tense(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word[:-2] if word.endswith("ed") else word.removesuffix("ing")
    if root == word or not _VOWEL.search(root):
        return word
    if root.endswith(("at", "bl", "iz")):
        return root + "e"
    if root[-2:] == root[-1] * 2 and _shape(root)[-1] == "c":
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" if _measure(root) == 1 and _ends_short(root) else root


def _replace_suffix(word: str, rules: dict[str, str], suffixes: tuple[str, ...], measure: int) -> str:
    """Applies the first rule that fits, if what is left has at least this measure."""
    if not word.endswith(suffixes):
        return word
    suffix = next(filter(word.endswith, suffixes))
    root = word.removesuffix(suffix)
    return root + rules[suffix] if _measure(root) >= measure else word


def _loses_final_e(root: str) -> bool:
    measure = _measure(root)
    return measure > 1 or (measure == 1 and not _ends_short(root))


@lru_cache(maxsize=1 << 18)
def stem(word: str) -> str:
    """The stem of a lower-case token."""
    if len(word) <= 2 or word in _IRREGULAR:
        return _IRREGULAR.get(word, word)
    word = _strip_tense(_strip_plural(word))
    if word.endswith("y") and len(word) > 2 and _shape(word)[-2] == "c":
        word = word[:-1] + "i"
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    if word.endswith("logi") and _measure(word[:-3]):
        word = word[:-1]
    word = _replace_suffix(word, _STEP_2, _SUFFIXES[0], 1)
    word = _replace_suffix(word, _STEP_3, _SUFFIXES[1], 1)
    if word.endswith(("sion", "tion")):
        word = word[:-3] if _measure(word[:-3]) > 1 else word
    else:
        word = _replace_suffix(word, _STEP_4, _SUFFIXES[2], 2)
    if word.endswith("e") and _loses_final_e(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word


def stem_phrase(tokens: Iterable[str]) -> str:
    """A phrase's identity: two phrases match when these strings are equal."""
    return " ".join(map(stem, tokens))
