import jax
import jax.numpy as jnp
import numpy as np

from kpgan_jax.data.batches import Sources, tile_targets
from kpgan_jax.data.corpus import EOS_ID, UNK_ID
from kpgan_jax.training.phrase_dropout import hide_phrases


def test_phrase_dropout_hides_whole_occurrences_and_leaves_lone_words_of_them():
    sources = Sources(jnp.tile(jnp.array([[7, 8, 9, 7, 10, EOS_ID]]), (64, 1)), jnp.ones((64, 6, 1)))
    targets = tile_targets(np.tile([[7, 8, EOS_ID, 10, EOS_ID]], (64, 1)), np.full(64, 5), 128)
    hidden = hide_phrases(sources, jax.tree.map(jnp.asarray, targets), 0.9, jax.random.key(0))
    patterns = {tuple(np.flatnonzero(row == UNK_ID).tolist()) for row in np.asarray(hidden.ids)}
    assert patterns == {(), (0, 1), (4,), (0, 1, 4)}
    assert np.array_equal(hidden.lexical[..., 0] == 0, hidden.ids == UNK_ID)


def test_in_a_packed_row_only_the_phrases_own_document_loses_it_and_its_words_are_no_longer_pooled():
    ids = jnp.tile(jnp.array([[7, 8, 7, EOS_ID, 0, 7, 8, 9, EOS_ID]]), (64, 1))
    targets = tile_targets(np.tile([[7, 8, EOS_ID, 9, EOS_ID]], (64, 1)), np.full(64, 5), 128)
    targets = targets._replace(owners=np.tile([[0, 0, 0, 1, 1, 0, 0, 0]], (64, 1)))
    hidden = hide_phrases(Sources(ids, firsts=ids), jax.tree.map(jnp.asarray, targets), 0.9, jax.random.key(0))
    is_hidden = np.asarray(hidden.ids) == UNK_ID
    assert {tuple(np.flatnonzero(row).tolist()) for row in is_hidden} == {(), (0, 1), (7,), (0, 1, 7)}
    for row, firsts in zip(is_hidden, np.asarray(hidden.firsts).tolist(), strict=True):
        assert firsts == [*([0, 0, 2] if row[0] else [0, 1, 0]), 3, 4, 5, 6, 7, 8]
