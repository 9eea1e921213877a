"""Batches of one shape for documents of any length: rows of several documents, and pages of part of one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kpgan_jax.data.batches import Sources
from kpgan_jax.data.corpus import FEATURES, Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.runtime.arrays import AnyArray

ROW_WIDTH = 1024
PAGE_SIZE = 64


class Placement(NamedTuple):
    """Where a document stands in a batch of packed rows."""

    document: int  # its row in the corpus
    row: int
    start: int
    end: int


class Encoded(NamedTuple):
    """One document's source, as a search reads it."""

    document: int
    ids: Ints
    firsts: Ints  # for each token, the position of the first one with its id
    values: np.ndarray  # [tokens, hidden]


class PagedSources(NamedTuple):
    """Encoded documents in pages. Arrays are [pages, positions] unless said, and the last page is empty."""

    ids: AnyArray
    previous: AnyArray  # the id before each
    firsts: AnyArray  # where the first token with the same id stands, counted through all pages
    values: AnyArray  # [pages, positions, hidden]
    owners: AnyArray  # [pages]
    table: AnyArray  # [rows, most pages]


def row_widths(lengths: Ints) -> Ints:
    """The row that each document needs. Prediction reads long ones in windows, so only training has wider ones."""
    return np.maximum(ROW_WIDTH, 2 ** np.ceil(np.log2(lengths)).astype(int))


def first_occurrences(corpus: Corpus) -> Ints:
    """For each source token, the position in its document of the first one with the same id."""
    sources, rows = corpus.sources, corpus.sources.rows
    _, firsts, words = np.unique(rows << 32 | sources.values, return_index=True, return_inverse=True)
    return (firsts[words] - sources.starts[rows]).astype(np.int32)


def fill_rows(sizes: Ints, capacities: Sequence[int]) -> tuple[Ints, Ints]:
    """Each document's row, and where in it the document starts, for sizes and capacities of one or more kinds.

    `sizes` are [documents, kinds]. The longest by the first kind go first, each to the fullest row that has room.
    """
    used = np.zeros_like(sizes)  # there are at most as many rows as documents
    rows, starts = np.zeros(len(sizes), int), np.zeros_like(sizes)
    opened = 0
    for document in np.argsort(-sizes[:, 0], kind="stable").tolist():
        candidates = used[: opened + 1]
        has_room = (candidates + sizes[document] <= capacities).all(1)
        row = int(np.where(has_room, candidates[:, 0], -1).argmax())
        rows[document], starts[document] = row, used[row]
        used[row] += sizes[document]
        opened = max(opened, row + 1)
    return rows, starts


def plan_rows(lengths: Ints, height: int, width: int) -> list[list[Placement]]:
    """Few batches of `height` rows, which each get long and short documents. One padding token stands between two."""
    rows, starts = fill_rows(lengths[:, None] + 1, [width + 1])
    batches = math.ceil((rows.max() + 1) / height)
    plans: list[list[Placement]] = [[] for _ in range(batches)]
    for document, (row, start) in enumerate(zip(rows.tolist(), starts[:, 0].tolist(), strict=True)):
        plans[row % batches].append(Placement(document, row // batches, start, start + int(lengths[document])))
    return plans


def pack_rows(corpus: Corpus, firsts: Ints, plan: Sequence[Placement], shape: tuple[int, int]) -> Sources:
    """One batch of `plan_rows`. `firsts` are the corpus's `first_occurrences`."""
    documents, rows, starts, ends = np.array(plan).T
    lengths = ends - starts
    positions = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    tokens = np.repeat(corpus.sources.starts[documents], lengths) + positions
    rows, starts = np.repeat(rows, lengths), np.repeat(starts, lengths)

    def packed(values: np.ndarray) -> np.ndarray:
        block = np.zeros(shape + values.shape[1:], values.dtype)
        block[rows, starts + positions] = values[tokens]
        return block

    in_row = np.tile(np.arange(shape[1], dtype=np.int32), (shape[0], 1))
    in_row[rows, starts + positions] = starts + firsts[tokens]
    features = {name: packed(side.values) for name in FEATURES if (side := getattr(corpus, name))}
    return Sources(packed(corpus.sources.values), firsts=in_row, **features)


def _pages_of(document: Encoded) -> int:
    return math.ceil(len(document.ids) / PAGE_SIZE)


def plan_pages(documents: Iterable[Encoded], rows: int, pages: int) -> Iterator[list[Encoded]]:
    """The documents as they come, in batches that fit so many rows and pages."""
    batch, used = list[Encoded](), 0
    for document in documents:
        if len(batch) == rows or used + _pages_of(document) >= pages:
            yield batch
            batch, used = [], 0
        batch.append(document)
        used += _pages_of(document)
    if batch:
        yield batch


def pack_pages(batch: Sequence[Encoded], rows: int, pages: int, width: int) -> PagedSources:
    """One batch of `plan_pages`, whose documents have at most `width` tokens."""
    size = pages * PAGE_SIZE
    ids, firsts = np.zeros(size, np.int32), np.arange(size, dtype=np.int32)
    values = np.zeros((size, batch[0].values.shape[1]), batch[0].values.dtype)
    owners = np.full(pages, rows - 1, np.int32)
    table = np.full((rows, width // PAGE_SIZE), pages - 1, np.int32)
    page = 0
    for row, document in enumerate(batch):
        start, count = page * PAGE_SIZE, _pages_of(document)
        places = slice(start, start + len(document.ids))
        ids[places], firsts[places], values[places] = document.ids, start + document.firsts, document.values
        owners[page : page + count] = row
        table[row, :count] = range(page, page + count)
        page += count
    in_pages = [array.reshape(pages, PAGE_SIZE, *array.shape[1:]) for array in (ids, np.roll(ids, 1), firsts, values)]
    return PagedSources._make([*in_pages, owners, table])
