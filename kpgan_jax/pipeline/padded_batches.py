"""Runs a program over a corpus in padded batches of similar length, of which each width is compiled apart."""

from collections.abc import Callable, Iterator

import jax

from kpgan_jax.data.batches import Sources, pad_sources, plan_decoding, round_up
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ints
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import PyTree

_LISTS_PER_BATCH = 256
_MOST_DOCUMENTS_PER_BATCH = 64


def by_row(
    corpus: Corpus, lists: int, run: Callable[[Ints, Sources], PyTree], mix_widths: bool
) -> Iterator[tuple[int, PyTree]]:
    """Each row of the corpus with its part of what `run` gives for a batch, in no set order.

    The more `lists` a document has, the smaller the batches are. `mix_widths` is as for `plan_decoding`.
    """

    def run_batch(plan: tuple[Ints, tuple[int, int]]) -> PyTree:
        rows, (height, width) = plan
        sources = pad_sources(corpus, rows, (round_up(height, devices.count()), width))
        return jax.device_get(run(rows, devices.shard(sources)))

    batch_size = min(max(_LISTS_PER_BATCH // lists, 1), _MOST_DOCUMENTS_PER_BATCH) * devices.coarseness()
    plans = list(plan_decoding(corpus.sources.lengths, batch_size, devices.coarseness(), mix_widths))
    for (rows, _), batch in zip(plans, devices.overlapped(run_batch, plans), strict=True):
        arrays, structure = jax.tree.flatten(batch)
        for index, row in enumerate(rows.tolist()):
            yield row, jax.tree.unflatten(structure, [values[index] for values in arrays])
