"""A training step as a few small parts of one shape, whose rows each hold several documents and their keyphrases.

A padded batch is mostly padding on the side of its targets, and is too large for the processor's cache.
"""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from kpgan_jax.data.batches import TILE, Pairs, count_tiles, round_up, tile_targets
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.packing import Placement, fill_rows, first_occurrences, pack_rows
from kpgan_jax.data.ragged import Ints

_USUAL_WIDTH, _USUAL_STEPS = 512, 64
_FEWEST_FOR_TWO_SHAPES = 500  # documents, to repay a second compilation
_MOST_ROWS = 8
_SPARE_ROWS, _SPARE_TILES = 1.15, 1.25  # times the mean need


class PartShape(NamedTuple):
    """The sizes of a part."""

    rows: int
    width: int  # of the sources
    steps: int  # of the targets
    tiles: int  # how many of the targets' tiles are computed

    def holds(self, corpus: Corpus) -> np.ndarray:
        """Whether each document fits into a row."""
        return (corpus.sources.lengths <= self.width) & (corpus.targets.lengths <= self.steps)


def part_shapes(corpus: Corpus, batch_size: int, devices: int = 1, coarseness: int = 1) -> list[PartShape]:
    """The shape for most documents, and one for the rest if there are any.

    A CPU gets at least two parts in a step, so that two cores have work.
    """
    width, steps = round_up(corpus.sources.lengths.max(), 8), round_up(corpus.targets.lengths.max(), TILE)
    outsize = PartShape(devices, width, steps, devices * steps // TILE)
    if len(corpus) >= _FEWEST_FOR_TWO_SHAPES:
        width, steps = min(width, _USUAL_WIDTH), min(steps, _USUAL_STEPS)
    tokens, words = corpus.sources.lengths.mean() + 1, corpus.targets.lengths.mean()
    documents_per_row = min(width / tokens, steps / words)
    needed = _SPARE_ROWS * min(batch_size, len(corpus)) / documents_per_row
    parts = math.ceil(needed / (_MOST_ROWS * coarseness * devices))
    if coarseness == 1:
        parts = round_up(parts, 2)
    rows = round_up(math.ceil(needed / parts), devices)
    tiles = math.ceil(rows * (_SPARE_TILES * documents_per_row * words / TILE + 0.5))
    usual = PartShape(rows, width, steps, round_up(np.clip(tiles, steps // TILE, rows * steps // TILE), devices))
    return [usual] if usual.holds(corpus).all() else [usual, outsize]


def _deal(tiles: Ints, shape: PartShape) -> list[Ints]:
    """Rows that need so many tiles each, in the fewest parts that have room when the neediest are dealt first."""
    neediest = np.argsort(-tiles, kind="stable")
    for parts in count(math.ceil(len(tiles) / shape.rows)):
        turns, seats = np.divmod(np.arange(len(tiles)), parts)
        seats = np.where(turns % 2, parts - 1 - seats, seats)
        if np.bincount(seats, tiles[neediest]).max() <= shape.tiles:
            break
    return [neediest[seats == part] for part in range(parts)]


def _pack(corpus: Corpus, shape: PartShape) -> Iterator[Pairs]:
    sizes = np.column_stack([corpus.sources.lengths + 1, corpus.targets.lengths])
    row_of, starts = fill_rows(sizes, [shape.width + 1, shape.steps])
    steps_used = np.bincount(row_of, corpus.targets.lengths).astype(int)
    firsts = first_occurrences(corpus)
    for members in _deal(count_tiles(steps_used), shape):
        ids, owners = np.zeros((2, shape.rows, shape.steps), np.int32)
        placements = []
        for row, member in enumerate(members.tolist()):
            documents = np.flatnonzero(row_of == member)
            for number, document in enumerate(documents[np.argsort(starts[documents, 0])].tolist()):
                (start, step), target = starts[document], corpus.targets[document]
                placements.append(Placement(document, row, start, start + corpus.sources.lengths[document]))
                ids[row, step : step + len(target)], owners[row, step : step + len(target)] = target, number
        targets = tile_targets(ids, steps_used[members], shape.tiles)._replace(owners=owners)
        yield pack_rows(corpus, firsts, placements, (shape.rows, shape.width)), targets


def pack_pairs(corpus: Corpus, shapes: list[PartShape]) -> Iterator[Pairs]:
    """Every document once, in the first of the shapes that holds it."""
    is_left = np.ones(len(corpus), bool)
    for shape in shapes:
        is_held = is_left & shape.holds(corpus)
        is_left &= ~is_held
        if is_held.any():
            yield from _pack(corpus.take(np.flatnonzero(is_held)), shape)
    assert not is_left.any()
