"""Two Unicode-safe tokenisers that keep character offsets: Chan et al.'s, and one that keeps terms whole."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, chain

import regex

Span = tuple[int, int]

DIGIT = "<digit>"
EOS, PEOS = "<eos>", "<peos>"
CONTROL_TOKENS = ("<pad>", "<bos>", EOS, "<unk>", "<sep>", PEOS)
BOUNDARIES = frozenset(':;?!"—')  # tokens of `TERMS` that Chan's lack, and that no phrase holds

# The letters of scripts that put no space between words.
UNSPACED = r"[\p{L}&&[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]]"
_ALNUM = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\xad]*+"
_SPACED_ALNUM = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}\xad]--{UNSPACED}]*+"
_ABBREVIATIONS = "al|etal|etc|vs|cf|pp|viz|resp|approx|sect|fig|figs|eq|eqs|ltd|inc|corp|co|dr|jr|st|ph\\.d"
_ENGLISH = rf"""
      can(?=not\b) | [a-z]+(?=n['’]t\b) | n['’]t\b    # can|not, do|n't
    | (?<=\w)['’](?:s|re|ve|ll|d|m)\b
    | (?:[a-z](?:\.[a-z]){{0,8}}|{_ABBREVIATIONS})\.(?!\w)  # initials, e.g., et al.
"""
_CHAN_TOKEN = regex.compile(
    rf"""{_ENGLISH}
    | \d++(?:[.,]\d++)++ | (?<![\w).])\.\d++           # 3.9, 10,000 and .05
    | (?=\p{{L}}) {_ALNUM} (?:\.(?=\p{{L}}){_ALNUM})++  # example.org
    | {_ALNUM} (?:_{_ALNUM})*+ (?:[+\#]++(?!\w))?     # the marks of C++ and C# belong to the word's span
    | \.\.\. | [_<>,().'%]
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
# Other ways to write the marks, beyond those that NFKC knows.
_MARKS = {
    mark: usual
    for usual, marks in {".": "。।", ",": "、،", ";": "؛•", "?": "¿؟", "!": "¡", "(": "[【", ")": "]】"}.items()
    for mark in marks
} | dict.fromkeys("“”„«»《》「」『』", '"')
_TERM_TOKEN = regex.compile(
    rf"""{UNSPACED}\p{{M}}*+ | {_ENGLISH}
    | (?: (?<![\w).])\. )? {_SPACED_ALNUM}                                   # the start of .NET
      (?: (?: _ | (?<=\d),(?=\d) | \.(?!(?-i:(?<=\p{{Ll}}\.)\p{{Lu}}\p{{Ll}})) )  # PM2.5, but not "end.Next"
          {_SPACED_ALNUM} )*+
      (?: [+\#]++(?![a-z\d]) | (?<=\b\w{{1,3}})\*(?!\w) )?                    # C++, C#, CD4+, A*
    | \.\.\. | ^[-–]++$ | —++ | [,().%:;?!"，（）．％：；？！{regex.escape("".join(_MARKS))}]
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.VERSION1,
)
_CHUNK = re.compile(r"\S+")  # what str.split keeps
_CHARACTER = regex.compile(rf"({UNSPACED}\p{{M}}*+)", regex.VERSION1)
_SPACE_IN_UNSPACED = regex.compile(rf"(?<=(?:^| ){UNSPACED}\p{{M}}*) (?={UNSPACED}\p{{M}}*(?: |$))", regex.VERSION1)
_CHAN_SPELLING = str.maketrans({"’": "'", "\xad": None, "+": None, "#": None})
_TERM_SPELLING = str.maketrans({"’": "'", "\xad": None, **_MARKS})


def _normalised(spelling: str) -> str:
    # NFKC can expand one character into several words.
    return "".join(unicodedata.normalize("NFKC", spelling).split())


def _chan_spelling(spelling: str) -> str:
    token = _normalised(spelling).translate(_CHAN_SPELLING)
    return DIGIT if token.isdecimal() else token


def _term_spelling(spelling: str) -> str:
    return "—" if spelling[0] in "-–—" else _normalised(spelling).translate(_TERM_SPELLING)


class Tokeniser:
    """Cuts text into tokens. Pretokenised text is only split at white space.

    No token crosses white space, so each distinct chunk between spaces meets the regular expression once.
    """

    def __init__(self, name: str, pattern: regex.Pattern[str], spell: Callable[[str], str]) -> None:
        lower = lru_cache(1 << 18)(lambda spelling: spell(spelling).lower())
        self.name = name
        self.chunk_tokens = lru_cache(1 << 18)(lambda chunk: tuple(map(lower, pattern.findall(chunk))))
        self.chunk_spans = lru_cache(1 << 14)(lambda chunk: [match.span() for match in pattern.finditer(chunk)])
        self._cased_chunk_tokens = lru_cache(1 << 18)(lambda chunk: tuple(map(spell, pattern.findall(chunk))))

    def __call__(self, text: str, pretokenised: bool = False, cased: bool = False) -> list[str]:
        """The tokens, in lower case unless `cased`."""
        if pretokenised:
            return (text if cased else text.lower()).split()
        return list(chain.from_iterable(map(self._cased_chunk_tokens if cased else self.chunk_tokens, text.split())))


CHAN = Tokeniser("chan", _CHAN_TOKEN, _chan_spelling)  # numbers are `<digit>`, and most marks are dropped
TERMS = Tokeniser("terms", _TERM_TOKEN, _term_spelling)
TOKENISERS = {tokeniser.name: tokeniser for tokeniser in (CHAN, TERMS)}


def is_unspaced(token: str) -> bool:
    """Whether it starts in a script that puts no space between words."""
    return not token.isascii() and _CHARACTER.match(token) is not None


def joined_tokens(tokens: Sequence[str]) -> str:
    """With spaces between them, unless their script has none."""
    return _SPACE_IN_UNSPACED.sub("", " ".join(tokens))


def by_characters(text: str) -> str:
    """With spaces around each character of a script that has none."""
    return text if text.isascii() else _CHARACTER.sub(r" \1 ", text)


def _whole(chunk: str) -> tuple[str, ...]:
    return (chunk.lower(),)


class Offsets:
    """The `tokens` of a text, and where each stands in it. Only the spans that are asked for are worked out."""

    def __init__(self, text: str, pretokenised: bool = False, tokeniser: Tokeniser = CHAN) -> None:
        self._pretokenised, self._tokeniser = pretokenised, tokeniser
        self._chunks = text.split()
        of_chunks = list(map(_whole if pretokenised else tokeniser.chunk_tokens, self._chunks))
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
        start, end = self._tokeniser.chunk_spans(chunk)[token - self._firsts[index]]
        return offset + start, offset + end
