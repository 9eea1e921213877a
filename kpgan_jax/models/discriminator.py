"""Discriminators that put a small head on BERT."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.bert.pieces import BertInputs, PhraseInputs
from kpgan_jax.ops.bert_kernels import fast_kernels
from kpgan_jax.ops.dropout import dropout
from kpgan_jax.runtime.arrays import Params

_PHRASE_HEAD_SIZE = 256


class _BertDiscriminator(nn.Module):
    bert: nn.Module
    dtype: str = "float32"

    def _means(self, inputs: BertInputs, groups: Array, train: bool) -> Array:
        """The mean last-layer state of each group of pieces."""
        with fast_kernels(self.dtype):
            states = self.bert(inputs.ids, inputs.mask, inputs.segments, deterministic=not train)[0]
        means = groups / groups.sum(-1, keepdims=True).clip(1) @ states
        return dropout(means, self.bert.config.hidden_dropout_prob, self.make_rng("dropout")) if train else means

    @nn.nowrap
    def head_shapes(self, hidden: int) -> dict[str, tuple[int, int]]:
        raise NotImplementedError


class ListDiscriminator(_BertDiscriminator):
    """Lancioni et al.'s: a regression layer on the mean over real tokens."""

    @nn.compact
    def __call__(self, inputs: BertInputs, train: bool = False) -> Float[Array, " rows"]:
        """D(y | x) for each passage: steps 2 to 4 of the discriminator in their section 3.2."""
        return nn.Dense(1, name="regression")(self._means(inputs, inputs.mask[:, None], train)[:, 0])[:, 0]

    @nn.nowrap
    def head_shapes(self, hidden: int) -> dict[str, tuple[int, int]]:
        """The kernels above a BERT of that width."""
        return {"regression": (hidden, 1)}


class PhraseDiscriminator(_BertDiscriminator):
    """A logit for each phrase, from the mean states of some groups of pieces.

    If phrases are `listed` after the document, these are its own pieces and those of its occurrences. Otherwise they
    are its occurrences, their first pieces, their last pieces and the pieces beside them.
    """

    listed: bool = True

    @property
    def groups(self) -> int:
        """How many sets of pieces stand for a phrase."""
        return 2 if self.listed else 4

    @nn.compact
    def __call__(self, inputs: PhraseInputs, train: bool = False) -> Float[Array, "rows phrases"]:
        """The logit that each phrase is a real keyphrase."""
        rows, phrases, _, width = inputs.groups.shape
        groups = inputs.groups.reshape(rows, -1, width).astype(jnp.float32)
        features = self._means(inputs.bert, groups, train).reshape(rows, phrases, -1)
        if not self.listed:
            starts = inputs.groups[:, :, 1]
            count, place = jnp.log(starts.sum(-1).clip(1)), jnp.log(starts.argmax(-1).clip(1)) / 2 - 1.5
            features = jnp.concatenate([features, count[..., None], place[..., None]], axis=-1)
        hidden = nn.gelu(nn.Dense(_PHRASE_HEAD_SIZE, name="hidden")(features))
        return nn.Dense(1, name="logit")(hidden)[..., 0] - 2  # few candidates are keyphrases

    @nn.nowrap
    def head_shapes(self, hidden: int) -> dict[str, tuple[int, int]]:
        """The kernels above a BERT of that width."""
        features = self.groups * hidden if self.listed else self.groups * hidden + 2  # the count and the place
        return {"hidden": (features, _PHRASE_HEAD_SIZE), "logit": (_PHRASE_HEAD_SIZE, 1)}


def initial_discriminator(module: _BertDiscriminator, bert_weights: Params, seed: int) -> Params:
    """BERT's weights under a new head, drawn as BERT's own layers were."""
    head = {
        name: {"kernel": 0.02 * jax.random.normal(jax.random.key(seed), shape), "bias": jnp.zeros(shape[1])}
        for name, shape in module.head_shapes(module.bert.config.hidden_size).items()
    }
    return {"params": {"bert": bert_weights, **head}}


def discriminator_shapes(module: _BertDiscriminator, bert_shapes: Params) -> Params:
    """The shapes of its parameters, from those of BERT's."""
    return jax.eval_shape(partial(initial_discriminator, module, seed=0), bert_shapes)
