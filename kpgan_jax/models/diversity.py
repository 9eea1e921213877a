"""catSeqD's target encoder and its two losses (Yuan et al. 2020, as built by Chan et al.)."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from kpgan_jax.data.corpus import SEP_ID
from kpgan_jax.models.gru import GRU
from kpgan_jax.models.linear import uniform

TARGET_SIZE = 64
ORTHOGONALITY_WEIGHT = SEMANTIC_WEIGHT = 0.03


def orthogonality_loss(
    states: Float[Array, "rows steps hidden"], delimits: Bool[Array, "rows steps"]
) -> Float[Array, " rows"]:
    """Yuan et al.'s orthogonal regulariser, ||H'H - I||_F, where H's columns are the states that emit a delimiter."""
    pairs = delimits[:, None] & delimits[..., None]
    squares = jnp.where(pairs, states @ states.mT - jnp.eye(states.shape[1])[None], 0) ** 2
    return jnp.sqrt(squares.sum((1, 2)) + 1e-12)  # the root has no gradient at zero


def semantic_coverage_loss(
    written: Float[Array, "rows steps target"],
    documents: Float[Array, "rows hidden"],
    kernel: Float[Array, "target hidden"],
    delimits: Bool[Array, "rows steps"],
    is_document: Bool[Array, " rows"],
) -> Float[Array, " rows"]:
    """Yuan et al.'s semantic coverage: at each delimiter, the cross-entropy of picking the row's own document.

    It is picked from those of the batch, by a bilinear score.
    """
    scores = jnp.where(is_document[None, None], written @ (kernel @ documents.T), -1e9)
    own = jnp.einsum("rsr->rs", nn.log_softmax(scores))
    return -jnp.where(delimits, own, 0).sum(-1)


class TargetEncoder(nn.Module):
    """A GRU over the words written so far, whose state the decoder reads."""

    inputs: int
    hidden: int
    dtype: str

    def setup(self) -> None:
        """Makes the layers."""
        self.gru = GRU(self.inputs, TARGET_SIZE, self.dtype)
        self.kernel = self.param("kernel", uniform(TARGET_SIZE**-0.5), (TARGET_SIZE, self.hidden))

    def __call__(self, inputs: Float[Array, "rows steps inputs"], mask: Array) -> Float[Array, "rows steps target"]:
        """Its state after each word."""
        return self.gru(inputs.swapaxes(0, 1), mask.T).swapaxes(0, 1)

    def step(self, inputs: Array, state: Array) -> Array:
        """Its state after one more word."""
        return self.gru.step(inputs, state)

    def loss(self, written: Array, states: Array, documents: Array, ids: Array, mask: Array) -> Array:
        """Both losses, weighted and summed over the batch."""
        delimits = mask & (ids == SEP_ID)
        semantic = semantic_coverage_loss(written, jax.lax.stop_gradient(documents), self.kernel, delimits, mask[:, 0])
        return (ORTHOGONALITY_WEIGHT * orthogonality_loss(states, delimits) + SEMANTIC_WEIGHT * semantic).sum()
