"""Discriminators that put a small head on BERT."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.data.pieces import BertInputs, PhraseInputs
from kpgan_jax.models.bert_kernels import fast_kernels
from kpgan_jax.models.dropout import dropout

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
        return nn.Dense(1, name="regression")(self._means(inputs, inputs.mask[:, None], train)[:, 0])[:, 0]

    @nn.nowrap
    def head_shapes(self, hidden: int) -> dict[str, tuple[int, int]]:
        return {"regression": (hidden, 1)}


class PhraseDiscriminator(_BertDiscriminator):
    """A logit for each listed phrase, from its own pieces and those of its occurrences in the document."""

    @nn.compact
    def __call__(self, inputs: PhraseInputs, train: bool = False) -> Float[Array, "rows phrases"]:
        means = self._means(inputs.bert, jnp.concatenate([inputs.own, inputs.occurrences], axis=1), train)
        hidden = nn.Dense(_PHRASE_HEAD_SIZE, name="hidden")(jnp.concatenate(jnp.split(means, 2, axis=1), axis=-1))
        return nn.Dense(1, name="logit")(nn.gelu(hidden))[..., 0] - 2  # few candidates are keyphrases

    @nn.nowrap
    def head_shapes(self, hidden: int) -> dict[str, tuple[int, int]]:
        return {"hidden": (2 * hidden, _PHRASE_HEAD_SIZE), "logit": (_PHRASE_HEAD_SIZE, 1)}


def initial_discriminator(module: _BertDiscriminator, bert_weights: Any, seed: int) -> Any:
    """BERT's weights under a new head, drawn as BERT's own layers were."""
    head = {
        name: {"kernel": 0.02 * jax.random.normal(jax.random.key(seed), shape), "bias": jnp.zeros(shape[1])}
        for name, shape in module.head_shapes(module.bert.config.hidden_size).items()
    }
    return {"params": {"bert": bert_weights, **head}}
