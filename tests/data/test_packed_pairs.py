import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kpgan_jax.data.batches import TILE
from kpgan_jax.data.corpus import EOS_ID, Corpus
from kpgan_jax.data.packed_pairs import pack_pairs, part_shapes
from kpgan_jax.data.ragged import Ragged

FIRST = 10


def corpus_of(lengths):
    """Each document's source and target repeat an id of its own."""

    def side(counts):
        rows = [[FIRST + row] * (count - 1) + [EOS_ID] for row, count in enumerate(counts)]
        return Ragged(np.concatenate(rows).astype(np.int32), np.array(counts))

    sources, targets = zip(*lengths, strict=True)
    return Corpus([""] * (FIRST + len(lengths)), side(sources), np.zeros(len(lengths), int), side(targets))


@given(st.lists(st.tuples(st.integers(2, 60), st.integers(2, 30)), min_size=1, max_size=40), st.sampled_from([1, 4]))
def test_every_document_is_in_one_part_and_its_target_knows_its_source(lengths, devices):
    corpus, seen = corpus_of(lengths), []
    for sources, targets in pack_pairs(corpus, part_shapes(corpus, 8, devices)):
        assert len(sources.ids) % devices == len(targets.tiles) % devices == 0
        assert set(np.flatnonzero(targets.mask[:, ::TILE])) <= set(targets.tiles.tolist())
        for source, target, owners, mask in zip(sources.ids, targets.ids, targets.owners, targets.mask, strict=True):
            for number, own in enumerate(dict.fromkeys(source[source >= FIRST].tolist())):
                count, steps = lengths[own - FIRST]
                assert (source == own).sum() == count - 1
                assert target[mask & (owners == number)].tolist() == [own] * (steps - 1) + [EOS_ID]
                seen.append(own - FIRST)
    assert sorted(seen) == list(range(len(lengths)))


def test_a_few_long_documents_get_a_shape_of_their_own_and_the_others_fill_their_rows():
    random = np.random.default_rng(0)
    usual = list(zip(random.integers(60, 320, 600), random.integers(6, 24, 600), strict=True))
    corpus = corpus_of([(900, 10), (100, 90), *usual])
    shapes = part_shapes(corpus, 192)
    assert [(shape.width, shape.steps) for shape in shapes] == [(512, 64), (904, 92)]
    parts = [sources.ids for sources, _ in pack_pairs(corpus.take(np.arange(192)), shapes)]
    assert sum((ids == EOS_ID).sum() for ids in parts) == 192
    assert np.concatenate([ids > 0 for ids in parts if ids.shape[1] == 512]).mean() > 0.85
