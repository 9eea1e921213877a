"""catSeqTG's title-guided encoder (Chen et al. 2019, as built by Chan et al.)."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from kpgan_jax.models.attention import attend
from kpgan_jax.models.gru import BiGRU
from kpgan_jax.models.linear import uniform

_MOST_TITLE_TOKENS = 48


def title_context(
    states: Float[Array, "time rows hidden"],
    title: Float[Array, "title rows hidden"],
    kernel: Float[Array, "hidden hidden"],
    in_title: Bool[Array, "title rows"],
) -> Float[Array, "time rows hidden"]:
    """Chen et al.'s matching layer: t_i = sum_j softmax_j(p_i . W q_j) q_j, and zero for a document with no title."""
    states, title, is_real = states.swapaxes(0, 1), title.swapaxes(0, 1), in_title.T[:, None]
    return ((attend(states @ (title @ kernel.T).mT, is_real) * is_real) @ title).swapaxes(0, 1)


class TitleGuide(nn.Module):
    """Matches each source state with the title, and encodes the pairs again."""

    inputs: int
    features: int
    dtype: str

    def setup(self) -> None:
        """Makes the layers."""
        hidden = 2 * self.features
        self.title_encoder = BiGRU(self.inputs, self.features, self.dtype)
        self.kernel = self.param("kernel", uniform(hidden**-0.5), (hidden, hidden))
        self.merging_encoder = BiGRU(2 * hidden, self.features, self.dtype)

    def match(
        self, inputs: Float[Array, "time rows inputs"], states: Array, title_lengths: Int[Array, " rows"]
    ) -> Array:
        """Each source state beside its summary of the title, which is the start of the source."""
        inputs = inputs[:_MOST_TITLE_TOKENS]
        in_title = jnp.arange(len(inputs))[:, None] < title_lengths[None]
        context = title_context(states, self.title_encoder(inputs, in_title), self.kernel, in_title)
        return jnp.concatenate([states, context], axis=-1)

    def merge(self, matched: Array, mask: Array) -> Array:
        """The title-guided states, from what `match` gave."""
        return self.merging_encoder(matched, mask)
