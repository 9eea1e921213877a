"""A Unicode-safe tokeniser that keeps character offsets and follows Chan et al.'s on English."""

import unicodedata
from functools import lru_cache

import regex

Span = tuple[int, int]

DIGIT = "<digit>"
PAD, BOS, EOS, UNK, SEP, PEOS = CONTROL_TOKENS = ("<pad>", "<bos>", "<eos>", "<unk>", "<sep>", "<peos>")

_ALNUM = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\xad]*+"
_ABBREVIATIONS = "al|etal|etc|vs|cf|pp|viz|resp|approx|sect|fig|figs|eq|eqs|ltd|inc|corp|co|dr|jr|st|ph\\.d"
_TOKEN = regex.compile(
    rf"""
      can(?=not\b) | [a-z]+(?=n['’]t\b) | n['’]t\b    # can|not, do|n't
    | (?<=\w)['’](?:s|re|ve|ll|d|m)\b
    | (?:[a-z](?:\.[a-z])*|{_ABBREVIATIONS})\.(?!\w)  # initials, e.g., et al.
    | \d++(?:[.,]\d++)++ | (?<![\w).])\.\d++           # 3.9, 10,000 and .05
    | (?=\p{{L}}) {_ALNUM} (?:\.(?=\p{{L}}){_ALNUM})++  # example.org
    | {_ALNUM} (?:_{_ALNUM})*+ (?:[+\#]++(?!\w))?     # the marks of C++ and C# belong to the word's span
    | \.\.\. | [_<>,().'%]
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_CHUNK = regex.compile(r"[^\s\x1c-\x1f]+")  # what str.split keeps
_UNSPOKEN = str.maketrans({"’": "'", "\xad": None, "+": None, "#": None})


@lru_cache(maxsize=1 << 18)
def _normalise(spelling: str) -> str:
    # NFKC can expand one character into several words.
    token = "".join(unicodedata.normalize("NFKC", spelling).lower().translate(_UNSPOKEN).split())
    return DIGIT if token.isdecimal() else token


@lru_cache(maxsize=1 << 18)
def _chunk_tokens(chunk: str) -> tuple[str, ...]:
    return tuple(map(_normalise, _TOKEN.findall(chunk)))


def tokenise(text: str, pretokenised: bool = False) -> list[str]:
    """Lower-case tokens with numbers as `<digit>`. Pretokenised text is only split at white space."""
    if pretokenised:
        return text.lower().split()
    # No token crosses white space, so each distinct chunk meets the regular expression once.
    return [token for chunk in text.split() for token in _chunk_tokens(chunk)]


def token_spans(text: str, pretokenised: bool = False) -> list[Span]:
    """Where each token of `tokenise` stands in `text`."""
    return [match.span() for match in (_CHUNK if pretokenised else _TOKEN).finditer(text)]
