import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kpgan_jax.data.batches import count_tiles, pad_pairs, plan_decoding, plan_epoch
from kpgan_jax.data.corpus import Corpus
from kpgan_jax.data.ragged import Ragged


def random_corpus(size, seed):
    random = np.random.default_rng(seed)
    sides = [
        Ragged(np.full(lengths.sum(), 7), lengths) for lengths in (random.integers(1, top, size) for top in (400, 50))
    ]
    return Corpus([], sides[0], np.zeros(size, int), sides[1])


@settings(max_examples=25)
@given(st.integers(1, 600), st.integers(1, 13), st.integers(1, 4))
def test_an_epoch_holds_every_token_once_in_few_shapes_that_never_change(size, batch_size, devices):
    corpus = random_corpus(size, size)
    epochs = [plan_epoch(corpus, batch_size, [epoch]) for epoch in range(3)]
    assert sorted(np.concatenate([plan.rows for plan in epochs[0]])) == list(range(size))
    assert len(epochs[0]) == -(-size // batch_size)
    assert len({plan[1:] for plans in epochs for plan in plans}) <= 6
    batches = [pad_pairs(corpus, plan, batch_size, devices) for plan in epochs[0]]
    assert (
        sum(targets.mask.reshape(-1, 4)[targets.tiles].sum() for _, targets in batches) == corpus.targets.lengths.sum()
    )
    assert sum((sources.ids > 0).sum() for sources, _ in batches) == corpus.sources.lengths.sum()


def test_batches_waste_few_tiles_and_differ_between_epochs():
    corpus = random_corpus(2400, 0)
    first, second = (plan_epoch(corpus, 12, [epoch]) for epoch in range(2))
    assert sum(plan.tiles for plan in first) < 1.05 * count_tiles(corpus.targets.lengths).sum()
    assert not {frozenset(plan.rows) for plan in first} & {frozenset(plan.rows) for plan in second}


@given(st.lists(st.integers(1, 100_000) | st.integers(1, 400), min_size=1, max_size=80))
def test_decoding_batches_cover_all_documents_whole(lengths):
    lengths, batches = np.array(lengths), list(plan_decoding(np.array(lengths), 16))
    assert sorted(np.concatenate([rows for rows, _ in batches])) == list(range(len(lengths)))
    assert all(len(rows) <= height and lengths[rows].max() <= width for rows, (height, width) in batches)
