"""Padded arrays for the models, in few shapes and with little padding."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kpgan_jax.data.corpus import FEATURES, Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.runtime.arrays import AnyArray

# Targets are cut into tiles of this many steps, and only tiles with real tokens reach the costly layers.
TILE = 4
_WIDTHS = (128, 176, 224, 304, 416)
_FEW = 8  # documents, which are decoded in the smallest batches
_LEAST_HEIGHT = 2


class Sources(NamedTuple):
    """A batch of documents as the encoder reads them."""

    ids: AnyArray  # [rows, width], padded with zeros
    lexical: AnyArray = None  # [rows, width, features]
    contextual: AnyArray = None  # [rows, width, features], from the frozen BERT
    title_lengths: AnyArray = None  # [rows]
    spelling: AnyArray = None  # [rows, width, features], which are ids
    # Only for rows of several documents, with padding between: where in the row each word first stands in its own.
    firsts: AnyArray = None


class Targets(NamedTuple):
    """A batch of keyphrase lists for teacher forcing."""

    ids: AnyArray  # [rows, steps]
    mask: AnyArray  # [rows, steps]
    tiles: AnyArray  # indices of the tiles to compute, counted row by row; the real ones come first
    # Only for rows of several documents: the number in its row of each step's document.
    owners: AnyArray = None


Pairs = tuple[Sources, Targets]


class Plan(NamedTuple):
    """The documents of one step, and the sizes that it shares with other steps."""

    rows: Ints
    width: int  # of the padded sources
    steps: int  # of the padded targets
    tiles: int  # how many are computed


def round_up(number: int, multiple: int) -> int:
    """The least multiple of `multiple` that is not below `number`."""
    return -(-int(number) // multiple) * multiple


def standard_width(length: int, coarseness: int = 1) -> int:
    """The width that a source of this length is padded to for decoding: a standard one, or else a power of two."""
    widths = _WIDTHS if coarseness == 1 else (512,)
    return next((width for width in widths if width >= length), 1 << (int(length) - 1).bit_length())


def count_tiles(lengths: Ints) -> Ints:
    """How many tiles targets of these lengths fill."""
    return -(-lengths // TILE)


def pad_sources(corpus: Corpus, rows: Ints, shape: tuple[int, int]) -> Sources:
    """These documents and their features, padded with zeros to `shape`."""
    features = {name: values.padded(rows, shape) for name in FEATURES if (values := getattr(corpus, name))}
    title_lengths = np.pad(corpus.title_lengths[rows], (0, shape[0] - len(rows)))
    return Sources(corpus.sources.padded(rows, shape), title_lengths=title_lengths, **features)


def tile_targets(ids: Ints, lengths: Ints, tiles: int) -> Targets:
    """Pads targets to whole tiles, and lists the real tiles first. `tiles` must be enough for the real tokens."""
    ids = np.pad(ids, ((0, 0), (0, -ids.shape[1] % TILE)))
    lengths = np.pad(lengths, (0, len(ids) - len(lengths)))
    mask = np.arange(ids.shape[1]) < lengths[:, None]
    is_real = mask[:, ::TILE].ravel()
    assert is_real.sum() <= tiles
    return Targets(ids, mask, np.argsort(~is_real, kind="stable")[:tiles].astype(np.int32))


def pad_pairs(corpus: Corpus, plan: Plan, batch_size: int, devices: int) -> Pairs:
    """The sources and targets of one training step, in shapes that divide evenly among the devices."""
    height = round_up(batch_size, devices)
    ids = corpus.targets.padded(plan.rows, (height, plan.steps))
    targets = tile_targets(ids, corpus.targets.lengths[plan.rows], round_up(plan.tiles, devices))
    return pad_sources(corpus, plan.rows, (height, plan.width)), targets


def _deal_evenly(rows: Ints, costs: Ints, batch_size: int, random: np.random.Generator) -> list[Ints]:
    """Batches of near-equal cost. Chance only breaks ties, so the costliest batch is the same in every epoch."""
    batches = math.ceil(len(rows) / batch_size)
    rows = random.permutation(rows)
    rows = rows[np.argsort(-costs[rows], kind="stable")]
    members = np.full((batches, batch_size), -1)
    loads = np.zeros(batches)
    for seat, first in enumerate(range(0, len(rows), batches)):
        dealt = rows[first : first + batches]
        lightest = np.lexsort((random.random(batches), loads))[: len(dealt)]
        members[lightest, seat] = dealt
        loads[lightest] += costs[dealt]
    return [batch[batch >= 0] for batch in members]


def plan_epoch(corpus: Corpus, batch_size: int, seed: Sequence[int], groups: int = 6, least: int = 16) -> list[Plan]:
    """Every document once, in shuffled batches drawn from at most `groups` ranges of source length.

    A range has one shape, and at least `least` batches to repay its compilation.
    """
    random = np.random.default_rng(seed)
    batches = math.ceil(len(corpus) / batch_size)
    group_size = max(math.ceil(batches / groups), least) * batch_size
    costs = count_tiles(corpus.targets.lengths)
    by_length = np.argsort(corpus.sources.lengths, kind="stable")
    plans = []
    for group in np.split(by_length, range(group_size, len(corpus), group_size)):
        members = _deal_evenly(group, costs, batch_size, random)
        width = round_up(corpus.sources.lengths[group].max(), 8)
        steps = int(costs[group].max()) * TILE
        tiles = max(int(costs[rows].sum()) for rows in members)
        plans += [Plan(rows, width, steps, tiles) for rows in members]
    return [plans[index] for index in random.permutation(len(plans))]


def plan_decoding(
    lengths: Ints, batch_size: int, coarseness: int = 1, mix_widths: bool = False
) -> Iterator[tuple[Ints, tuple[int, int]]]:
    """Batches of similar length, longest first, with their shapes. Very long documents get fewer batch mates.

    Unless shorter documents may fill a batch up, a document's width does not depend on the others, and so neither does
    the rounding of its result.
    """
    rows = np.argsort(-lengths, kind="stable")
    widths = np.array([standard_width(length, coarseness) for length in lengths.tolist()])
    while len(rows):
        width = int(widths[rows[0]])
        height = batch_size
        if width > standard_width(_WIDTHS[-1], coarseness):
            height = batch_size * _WIDTHS[-1] // (8 * width)
        # A single row would take another kernel, which rounds differently.
        height = _LEAST_HEIGHT if len(lengths) <= _FEW else max(height, _LEAST_HEIGHT)
        batch = rows[:height]
        if not mix_widths:
            batch = batch[widths[batch] == width]
        yield batch, (height, width)
        rows = rows[len(batch) :]
