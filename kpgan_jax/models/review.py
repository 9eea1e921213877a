"""catSeqCorr's review: additive attention of each decoder state s_t over s_0 .. s_(t-1)."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.models.attention import AdditiveAttention, attend
from kpgan_jax.ops.tiles import Tiles


class History(NamedTuple):
    """The decoder's states so far, with room for the rest."""

    states: Array  # [rows, lists, steps, hidden]
    keys: Array
    length: Array  # [rows, lists]


class Review(nn.Module):
    """Gives the output layer a summary of what the decoder has been through."""

    hidden: int
    dtype: str

    def setup(self) -> None:
        """Makes the layers."""
        self.attention = AdditiveAttention(self.hidden, self.dtype)

    def __call__(
        self, initial: Float[Array, "rows hidden"], states: Float[Array, "rows steps hidden"], tiles: Tiles
    ) -> Float[Array, "tiles tile hidden"]:
        """The summary at every step of the tiles."""
        earlier = jnp.concatenate([initial[:, None], states[:, :-1]], axis=1)
        scores = self.attention(tiles.cut(states), tiles.spread(self.attention.keys(earlier, decoding=False)))
        is_earlier = jnp.tri(tiles.steps, dtype=bool)[None].repeat(tiles.rows, axis=0)
        return attend(scores, tiles.cut(is_earlier)) @ tiles.spread(earlier)

    def _with(self, history: History, states: Array) -> History:
        time = history.length[0, 0]
        keys = self.attention.keys(states, decoding=True)
        return History(
            history.states.at[:, :, time].set(states), history.keys.at[:, :, time].set(keys), history.length + 1
        )

    def start(self, initial: Float[Array, "rows lists hidden"], steps: int) -> History:
        """A history of the first state alone."""
        blank = jnp.zeros((*initial.shape[:2], steps + 1, self.hidden))
        return self._with(History(blank, blank, jnp.zeros(initial.shape[:2], jnp.int32)), initial)

    def step(self, history: History, states: Float[Array, "rows lists hidden"]) -> tuple[Array, History]:
        """The summary for one more state, and the history with it."""
        earlier, keys = (values.reshape(-1, *values.shape[2:]) for values in history[:2])
        scores = self.attention(states.reshape(-1, 1, self.hidden), keys, decoding=True)
        is_real = jnp.arange(keys.shape[1])[None, None] < history.length.reshape(-1, 1, 1)
        return (attend(scores, is_real) @ earlier).reshape(states.shape), self._with(history, states)
