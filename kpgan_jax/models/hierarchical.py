"""Swaminathan et al.'s hierarchical attention discriminator."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.data.corpus import PAD_ID, UNK_ID
from kpgan_jax.models.attention import attend
from kpgan_jax.models.gru import GRU, BiGRU, final_states
from kpgan_jax.models.linear import Linear
from kpgan_jax.ops.dropout import dropout
from kpgan_jax.runtime.arrays import AnyArray

_DROPOUT = 0.5


class PhraseLists(NamedTuple):
    """Documents, and some lists of phrases for each."""

    sources: AnyArray  # [rows, width]
    phrases: AnyArray  # [rows, lists, phrases, words]: each with its closing delimiter, padded with zeros


def phrase_contexts(
    phrases: Float[Array, "rows phrases hidden"], states: Float[Array, "rows width hidden"], is_real: Array
) -> Float[Array, "rows phrases hidden"]:
    """Swaminathan et al.'s context of each phrase: c_j = sum_i softmax_i(k_j . h_i) h_i."""
    return attend(phrases @ states.mT, is_real[:, None]) @ states


class HierarchicalDiscriminator(nn.Module):
    """Two-layer BiGRUs give the document's states h_i and each phrase's vector k_j. A top GRU reads both in turn."""

    words: int
    embedding_size: int
    features: int  # of each direction
    dtype: str = "float32"

    def _encode(self, name: str, embed: nn.Module, ids: Array, train: bool) -> Array:
        inputs, mask = embed(jnp.where(ids < self.words, ids, UNK_ID).T), ids.T != PAD_ID
        lower = BiGRU(self.embedding_size, self.features, self.dtype, name=f"{name}_lower")(inputs, mask)
        lower = dropout(lower, _DROPOUT, self.make_rng("dropout")) if train else lower
        return BiGRU(2 * self.features, self.features, self.dtype, name=f"{name}_upper")(lower, mask)

    @nn.compact
    def __call__(self, inputs: PhraseLists, train: bool = False) -> Float[Array, "rows lists phrases"]:
        """The logit that a list is real after each of its phrases: w . s_(n+j)."""
        rows, lists, phrases, words = inputs.phrases.shape
        hidden, is_real = 2 * self.features, inputs.sources != PAD_ID
        embed = nn.Embed(self.words, self.embedding_size, embedding_init=nn.initializers.normal(1))
        states = self._encode("document", embed, inputs.sources, train)
        encoded = self._encode("phrase", embed, inputs.phrases.reshape(-1, words), train)
        vectors = final_states(encoded).reshape(rows, -1, hidden)
        contexts = phrase_contexts(Linear(hidden, self.dtype, name="query")(vectors), states.swapaxes(0, 1), is_real)
        joined = Linear(hidden, self.dtype, name="projection")(jnp.concatenate([contexts, vectors], axis=-1))
        # The top GRU reads the document once, and goes on from there into each list.
        top = GRU(hidden, hidden, self.dtype, name="top")
        read = top(states, is_real.T)[-1].repeat(lists, axis=0)
        is_phrase = inputs.phrases[..., 0].reshape(-1, phrases) != PAD_ID
        after = top(joined.reshape(-1, phrases, hidden).swapaxes(0, 1), is_phrase.T, read)
        return Linear(1, name="logit")(after.swapaxes(0, 1)).reshape(rows, lists, phrases)
