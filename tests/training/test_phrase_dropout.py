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
