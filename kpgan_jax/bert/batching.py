"""Runs a BERT over many passages, in batches of one width."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
from jaxtyping import Array

from kpgan_jax.bert.pieces import Passage, WordPieces
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.progress_bars import progress_bar

_PASSAGES_PER_DEVICE = 4
_FEWEST_FOR_A_BAR = 200


def read_passages(
    pieces: WordPieces, passages: Sequence[Passage], forward: Callable[[list[int], int], Array]
) -> Iterator[tuple[int, np.ndarray]]:
    """Each passage's index and its row of `forward(indices, height)`.

    A passage's width does not depend on its batch mates, so neither does the rounding of its result.
    """
    height = _PASSAGES_PER_DEVICE * devices.count() * devices.coarseness()
    widths = [pieces.width(passage.length) for passage in passages]
    by_width = np.argsort(widths, stable=True).tolist()
    groups = [list(group) for _, group in groupby(by_width, widths.__getitem__)]
    batches = [group[first : first + height] for group in groups for first in range(0, len(group), height)]
    launched = (forward(batch, height) for batch in batches)
    ahead = next(launched, None)
    with progress_bar("BERT", total=len(passages), hidden=len(passages) < _FEWEST_FOR_A_BAR) as bar:
        for batch in batches:
            results = ahead
            ahead = next(launched, None)  # the device works on one while the host reads another
            yield from zip(batch, np.asarray(results), strict=False)
            bar.update(len(batch))
