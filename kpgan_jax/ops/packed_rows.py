"""Tells apart the documents that share a row."""

import jax.numpy as jnp
from jaxtyping import Array, Int

from kpgan_jax.data.batches import Sources, Targets
from kpgan_jax.data.corpus import EOS_ID, PAD_ID


def source_owners(ids: Int[Array, "rows width"]) -> Int[Array, "rows width"]:
    """The number in its row of each token's document. Every document ends in `<eos>`."""
    is_end = (ids == EOS_ID).astype(jnp.int32)
    return is_end.cumsum(-1) - is_end


def visible_ids(sources: Sources, targets: Targets) -> Int[Array, "rows steps_or_one width"]:
    """The source as each target step sees it, in which the other documents of its row are padding."""
    if targets.owners is None:
        return sources.ids[:, None]
    return jnp.where(targets.owners[..., None] == source_owners(sources.ids)[:, None], sources.ids[:, None], PAD_ID)


def first_positions(ids: Int[Array, "rows width"]) -> Int[Array, "rows width"]:
    """For each token, where in the row its id first stands in its document."""
    owners, width = source_owners(ids), ids.shape[1]
    is_same = (ids[..., None] == ids[:, None]) & (owners[..., None] == owners[:, None])
    return jnp.where(is_same, jnp.arange(width)[None, None], width).min(-1)
