"""Words that a typesetter broke at the end of a line, told from compounds that have a hyphen of their own.

The document's own spelling elsewhere decides. Failing that, counts of English words in 71,000 ACM abstracts do.
They are kept apart from any model, since other counts would change the tokens of every stored one.
"""

import json
import lzma
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import regex

from kpgan_jax.text.edits import Edit
from kpgan_jax.text.stems import stem
from kpgan_jax.text.stopwords import STOPWORDS

_ENGLISH = Path(__file__).with_name("english.json.xz")
_LONGEST_PART = 40
# A soft hyphen, a word joiner, MathML's invisible times, or the sign that scanners write for a line-end hyphen.
_INVISIBLE = re.compile(
    r"[\xad\u2060\u2062¬](?<=[^\W\d_].)(?:[ \t]*+(?:\r\n?|\n)[ \t]*+|(?<!¬))(?=[^\W\d_])",
)
# A database may have put a space in the place of the line's end, and a page's end may leave blank lines.
_BREAK = re.compile(r"[-\u2010](?<=[^\W_].)(?:[ \t]*+(?P<line_end>\r\n?|[\n\f])\f?[ \t]*+|[ \t\r\n\f]++)(?=[^\W_])")
_LEFT = regex.compile(r"(?r)(?P<more>\w[-\u2010])?(?P<part>[\p{L}\p{N}\p{M}]+)")
_RIGHT = regex.compile(r"(?P<part>[\p{L}\p{N}\p{M}]+)(?P<more>[-\u2010]\w)?")
_WORD = re.compile(r"\w++")
_HYPHENATED = re.compile(r"\b(?=(\w++-\w++))")
# What follows the suspended hyphen of "pre- and post-test".
_CONJUNCTIONS = frozenset("and or nor to versus vs but than rather as through und oder bis et ou".split())
# Ends of words that the lexicon holds too, since some of its documents have broken words.
_ENDINGS = frozenset(
    """
    able al ally ate ated cal ed ent er ers es ic ical ing ings ity ive less ly ment ments ness sion sis ter tion tions
    """.split()
)
_PREFIXES = frozenset("co multi non semi".split())  # that most writers follow with a hyphen
# And those that most do not. They serve the sciences whose words the lexicon lacks.
_CLOSED_PREFIXES = frozenset(
    """
    aero bio cardio con cyto dis electro extra geo hydro hyper hypo immuno inter intra macro micro nano neuro peri photo
    poly psycho sub super thermo trans ultra un
    """.split()
)
_COMMON = 20  # documents of the lexicon, from which a count is no accident
_VERY_COMMON = 300  # and from which a word has lost the hyphen after a prefix, as "multimedia" has
_LONG = 8  # letters, which make an unknown part a word
_SLIPS = 0.02  # the share of a word's documents in which it may have lost the hyphen to another word


class _Lexicon(NamedTuple):
    words: frozenset[str]
    documents: dict[str, int]  # by the stems of a word or keyphrase


@cache
def _lexicon() -> _Lexicon:
    stored = json.loads(lzma.decompress(_ENGLISH.read_bytes()))
    return _Lexicon(frozenset(stored["words"]), stored["documents"])


def _documents(*words: str) -> int:
    """How many of the lexicon's documents hold this word or keyphrase."""
    return _lexicon().documents.get(" ".join(map(stem, words)), 0)


@lru_cache(maxsize=1)  # a document is cleaned for its title, for its tokens and for its spans
def _spellings(text: str) -> Counter[str]:
    """How often a text has each word, and each pair of words with a hyphen between them, in lower case.

    The parts around a break are not counted.
    """
    text = _BREAK.sub("_", text).lower()
    return Counter(_WORD.findall(text) + _HYPHENATED.findall(text))


def _is_word(part: str, spellings: Counter[str]) -> bool:
    """Whether a part can stand alone."""
    if part in _ENDINGS:
        return False
    if len(part) == 2:  # nearly every pair of letters is some paper's acronym
        return part in STOPWORDS or part in _PREFIXES
    least_documents = _COMMON if len(part) < 4 else 1
    return part in spellings or len(part) >= _LONG or _documents(part) >= least_documents


def _is_usually_closed(left: str, right: str) -> bool:
    """Whether two words are written as one, like `network`, more than by a slip, like `webbased`."""
    if left + right not in _lexicon().words:
        return False
    rarer = min(_documents(left), _documents(right))
    least = _VERY_COMMON if left in _PREFIXES else _COMMON
    return _documents(left + right) > max(_documents(left, right), _SLIPS * rarer, least)


def _is_broken_word(left: str, right: str, spellings: Counter[str], is_likely: bool) -> bool:
    """Whether the two parts are one word. `is_likely` is what to assume of a word that is not known."""
    if not (left + right).isalpha() or len(left) < 2 or len(right) < 2:
        return False
    is_upper = (left + right).isupper()
    is_lower = (left[1:] + right).islower()
    left, right = left.lower(), right.lower()
    closed, hyphenated = spellings[left + right], spellings[f"{left}-{right}"]
    if closed != hyphenated:
        return closed > hyphenated
    if not (is_upper or is_lower):
        return False
    if is_likely and left in _CLOSED_PREFIXES:
        return True
    if _is_word(left, spellings) and _is_word(right, spellings):
        return _is_usually_closed(left, right)
    if left + right in _lexicon().words or (is_lower and _documents(left + right) > 2):
        return True
    ends_in_word = len(right) > 4 and _is_word(right, spellings) and _documents(right) >= _COMMON  # "Si-based"
    return is_likely and is_lower and not ends_in_word


def has_break(text: str) -> bool:
    """Whether a word of the text ends in a hyphen, before another word."""
    return _BREAK.search(text) is not None


def invisible_edits(text: str) -> Iterator[Edit]:
    """Removes the marks inside a word that only guide its layout, and any line's end after them."""
    return (Edit(*match.span(), "") for match in _INVISIBLE.finditer(text))


def hyphen_edits(text: str, context: str) -> Iterator[Edit]:
    """Joins `ta-` and `bu` as `tabu`, and `real-` and `time` as `real-time`. `context` is the whole document."""
    for match in _BREAK.finditer(text):
        start, end = match.span()
        left = _LEFT.match(text, max(start - _LONGEST_PART, 0), start)
        right = _RIGHT.match(text, end, end + _LONGEST_PART)
        if not left or not right:
            continue
        is_suspended = right["part"] in _CONJUNCTIONS and not right["more"]
        if is_suspended and not match["line_end"]:
            continue
        spellings = _spellings(context)
        is_likely = bool(match["line_end"]) and not (is_suspended or left["more"] or right["more"])
        if _is_broken_word(left["part"], right["part"], spellings, is_likely):
            yield Edit(start, end, "")
        elif match["line_end"] and not is_suspended:
            yield Edit(start + 1, end, "")
