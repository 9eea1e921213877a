"""What a token loses of how it was written: its letter case, and what joins it to its neighbours.

A form is a number below `FORMS`, which stands for a case, the gap before the token and the gap after it.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial

from kpgan_jax.text.tokens import Tokeniser

NO_FORM = 0  # of pretokenised text, which does not show it
_LOWER, _CAPITALISED, _UPPER, _MIXED = _CASES = range(4)
_SPACE, _HYPHEN, _NOTHING, _OTHER_MARK = _GAPS = range(4)
FORMS = 1 + len(_CASES) * len(_GAPS) ** 2

_HYPHENS = frozenset("-‐‑–")


def _case(spelling: str) -> int:
    if spelling == spelling.lower():
        return _LOWER
    if spelling[1:] == spelling[1:].lower():
        return _CAPITALISED
    return _UPPER if spelling.removesuffix("s").isupper() else _MIXED


def _gap(between: str, is_at_edge: bool) -> int:
    if not between:
        return _SPACE if is_at_edge else _NOTHING
    return _HYPHEN if between in _HYPHENS else _OTHER_MARK


def _form(case: int, before: int, after: int) -> int:
    return 1 + (case * len(_GAPS) + before) * len(_GAPS) + after


def _chunk_forms(tokeniser: Tokeniser, chunk: str) -> bytes:
    if chunk.isalpha() and len(tokeniser.chunk_tokens(chunk)) == 1:
        return bytes([_form(_case(chunk), _SPACE, _SPACE)])
    spans = tokeniser.chunk_spans(chunk)
    ends, starts = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(chunk)]
    gaps = [_gap(chunk[ends[index] : starts[index]], index in (0, len(spans))) for index in range(len(spans) + 1)]
    return bytes(
        _form(_case(chunk[start:end]), gaps[index], gaps[index + 1]) for index, (start, end) in enumerate(spans)
    )


@cache
def _remembering(tokeniser: Tokeniser) -> Callable[[str], bytes]:
    return lru_cache(1 << 18)(partial(_chunk_forms, tokeniser))


def forms_of(text: str, tokeniser: Tokeniser) -> bytes:
    """That of each token of raw text."""
    return b"".join(map(_remembering(tokeniser), text.split()))
