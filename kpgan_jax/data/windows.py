"""Cuts long documents into windows of the length that models are trained on."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from kpgan_jax.data.corpus import TRACES, Corpus
from kpgan_jax.data.ragged import Ints, Ragged

LONGEST_WHOLE = 1000  # tokens
_WINDOW = 400  # tokens, with the title
_MOST_TITLE = 60
_OVERLAP = 8  # so that every phrase stands whole in some window


def _windows(source: Ints, title_length: int) -> list[tuple[Ints, int]]:
    if len(source) - 1 <= LONGEST_WHOLE:
        return [(source, title_length)]
    title_length = min(title_length, _MOST_TITLE)
    title, body = source[:title_length], source[title_length:-1]
    count = math.ceil(len(body) / (_WINDOW - title_length))
    edges = np.linspace(0, len(body), count + 1).astype(int).tolist()
    pieces = (body[start : end + _OVERLAP] for start, end in pairwise(edges))
    return [(np.concatenate([title, piece, source[-1:]]), title_length) for piece in pieces]


def _cut(per_token: Ragged, title_lengths: Ints) -> tuple[Ragged, Ints, list[int]]:
    """A value for each source token in windows, their title lengths, and how many each document has."""
    parts = [_windows(per_token[row], length) for row, length in enumerate(title_lengths.tolist())]
    values, titles = zip(*(window for windows in parts for window in windows), strict=True)
    lengths = np.array(list(map(len, values)))
    return Ragged(np.concatenate(values), lengths), np.array(titles), list(map(len, parts))


def in_windows(corpus: Corpus) -> tuple[Corpus, list[int]]:
    """An unlabelled corpus of windows, each under its document's title, and how many each document has."""
    ids, titles, counts = _cut(corpus.sources, corpus.title_lengths)
    traces: dict[str, Any] = {
        name: _cut(kept, corpus.title_lengths)[0] for name in TRACES if (kept := getattr(corpus, name))
    }
    no_targets = Ragged(ids.values[:0], np.zeros_like(ids.lengths))
    return replace(corpus, sources=ids, title_lengths=titles, targets=no_targets, **traces), counts
