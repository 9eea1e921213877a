"""Lancioni et al.'s discriminator: BERT, the mean of its last layer over real tokens, and a regression layer."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.data.pieces import BertInputs
from kpgan_jax.models.bert import Bert
from kpgan_jax.models.bert_kernels import fast_kernels
from kpgan_jax.models.dropout import dropout


class ListDiscriminator(nn.Module):
    bert: nn.Module
    dtype: str = "float32"

    @nn.compact
    def __call__(self, inputs: BertInputs, train: bool = False) -> Float[Array, " rows"]:
        with fast_kernels(self.dtype):
            states = self.bert(inputs.ids, inputs.mask, inputs.segments, deterministic=not train)[0]
        weights = inputs.mask / jnp.maximum(inputs.mask.sum(-1, keepdims=True), 1)
        mean = jnp.einsum("rt,rth->rh", weights, states)
        if train:
            mean = dropout(mean, self.bert.config.hidden_dropout_prob, self.make_rng("dropout"))
        return nn.Dense(1, name="regression")(mean)[:, 0]


def initial_discriminator(bert: Bert, seed: int) -> Any:
    """Pretrained weights under a new regression layer, drawn as BERT's own layers were."""
    kernel = 0.02 * jax.random.normal(jax.random.key(seed), (bert.model.config.hidden_size, 1))
    return {"params": {"bert": bert.weights(), "regression": jax.device_get({"kernel": kernel, "bias": jnp.zeros(1)})}}
