"""A Unicode-safe tokeniser that keeps character offsets and follows Chan et al.'s on English."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain

import regex

Span = tuple[int, int]

DIGIT = "<digit>"
EOS, PEOS = "<eos>", "<peos>"
CONTROL_TOKENS = ("<pad>", "<bos>", EOS, "<unk>", "<sep>", PEOS)

_ALNUM = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\xad]*+"
_ABBREVIATIONS = "al|etal|etc|vs|cf|pp|viz|resp|approx|sect|fig|figs|eq|eqs|ltd|inc|corp|co|dr|jr|st|ph\\.d"
_TOKEN = regex.compile(
    rf"""
      can(?=not\b) | [a-z]+(?=n['’]t\b) | n['’]t\b    # can|not, do|n't
    | (?<=\w)['’](?:s|re|ve|ll|d|m)\b
    | (?:[a-z](?:\.[a-z]){{0,8}}|{_ABBREVIATIONS})\.(?!\w)  # initials, e.g., et al.
    | \d++(?:[.,]\d++)++ | (?<![\w).])\.\d++           # 3.9, 10,000 and .05
    | (?=\p{{L}}) {_ALNUM} (?:\.(?=\p{{L}}){_ALNUM})++  # example.org
    | {_ALNUM} (?:_{_ALNUM})*+ (?:[+\#]++(?!\w))?     # the marks of C++ and C# belong to the word's span
    | \.\.\. | [_<>,().'%]
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_CHUNK = re.compile(r"\S+")  # what str.split keeps
_PLAIN_SPELLING = str.maketrans({"’": "'", "\xad": None, "+": None, "#": None})


def _normalise_cased(spelling: str) -> str:
    # NFKC can expand one character into several words.
    token = "".join(unicodedata.normalize("NFKC", spelling).translate(_PLAIN_SPELLING).split())
    return DIGIT if token.isdecimal() else token


@lru_cache(maxsize=1 << 18)
def _normalise(spelling: str) -> str:
    return _normalise_cased(spelling).lower()


@lru_cache(maxsize=1 << 18)
def _chunk_tokens(chunk: str) -> tuple[str, ...]:
    return tuple(map(_normalise, _TOKEN.findall(chunk)))


def tokenise(text: str, pretokenised: bool = False) -> list[str]:
    """Lower-case tokens with numbers as `<digit>`. Pretokenised text is only split at white space."""
    if pretokenised:
        return text.lower().split()
    # No token crosses white space, so each distinct chunk meets the regular expression once.
    return list(chain.from_iterable(map(_chunk_tokens, text.split())))


@lru_cache(maxsize=1 << 18)
def _cased_chunk_tokens(chunk: str) -> tuple[str, ...]:
    return tuple(map(_normalise_cased, _TOKEN.findall(chunk)))


def tokenise_cased(text: str, pretokenised: bool = False) -> list[str]:
    """The tokens of `tokenise`, before they are put in lower case."""
    if pretokenised:
        return text.split()
    return [token for chunk in text.split() for token in _cased_chunk_tokens(chunk)]


@lru_cache(maxsize=1 << 14)
def _chunk_spans(chunk: str) -> list[Span]:
    return [match.span() for match in _TOKEN.finditer(chunk)]


class Offsets:
    """The `tokens` of a text, and where each stands in it. Only the spans that are asked for are worked out."""

    def __init__(self, text: str, pretokenised: bool = False) -> None:
        self._pretokenised = pretokenised
        self._chunks = text.split()
        of_chunks = (
            [(chunk.lower(),) for chunk in self._chunks] if pretokenised else list(map(_chunk_tokens, self._chunks))
        )
        self.tokens = tuple(chain.from_iterable(of_chunks))
        # For each chunk, how many tokens, how many of their characters and how much white space stand before it.
        self._firsts = list(accumulate(map(len, of_chunks), initial=0))
        self._lengths = list(accumulate(map(len, self._chunks), initial=0))
        leading = len(text) - len(text.lstrip())
        self._gaps: Sequence[int] = range(leading, leading + len(self._chunks))
        if len(text.strip()) != self._lengths[-1] + len(self._chunks) - 1:  # some gap is over one character
            self._gaps = list(accumulate(map(len, _CHUNK.split(text))))

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, token: int) -> Span:
        index = bisect(self._firsts, token) - 1
        chunk, offset = self._chunks[index], self._gaps[index] + self._lengths[index]
        if self._pretokenised:
            return offset, offset + len(chunk)
        start, end = _chunk_spans(chunk)[token - self._firsts[index]]
        return offset + start, offset + end
