"""Hides present keyphrases from the source, so that the generator practises absent ones (Chowdhury et al.'s KPDrop)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from kpgan_jax.data.batches import Sources, Targets
from kpgan_jax.data.corpus import FEATURES, UNK_ID
from kpgan_jax.ops.packed_rows import first_positions, visible_ids
from kpgan_jax.text.tokens import CONTROL_TOKENS


def _previous(values: Array, *axes: int) -> Array:
    return jnp.roll(values, 1, axes)


def hide_phrases(sources: Sources, targets: Targets, rate: float, key: Array) -> Sources:
    """In a share `rate` of the documents, each phrase is hidden at even odds."""
    is_word, steps = targets.ids >= len(CONTROL_TOKENS), targets.ids.shape[1]
    owners = jnp.zeros_like(targets.ids) if targets.owners is None else targets.owners
    of_documents, of_phrases = jax.random.uniform(key, (2, len(targets.ids), steps))
    in_chosen_document = jnp.take_along_axis(of_documents, owners, -1) < rate
    chosen = in_chosen_document & (jnp.take_along_axis(of_phrases, (~is_word).cumsum(-1), -1, mode="clip") < 0.5)
    matches = (is_word & chosen)[..., None] & (targets.ids[..., None] == visible_ids(sources, targets))
    # A word of a longer phrase is hidden only where it stands beside its neighbour in that phrase.
    pairs = matches & _previous(matches, 1, 2)
    alone = ~_previous(is_word, 1) & ~jnp.roll(is_word, -1, 1)
    hidden = (pairs | jnp.roll(pairs, -1, 2) | (matches & alone[..., None])).any(1)
    features = {name: getattr(sources, name) for name in FEATURES}
    features = jax.tree.map(lambda side: jnp.where(hidden[..., None], 0, side), features)
    ids = jnp.where(hidden, UNK_ID, sources.ids)
    firsts = None if sources.firsts is None else first_positions(ids)
    return sources._replace(ids=ids, firsts=firsts, **features)
