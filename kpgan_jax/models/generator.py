"""catSeq (Yuan et al. 2018, as built by Chan et al. 2019): a BiGRU encoder, a GRU decoder, attention and copying."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.config import Architecture
from kpgan_jax.data.batches import TILE, Sources, Targets
from kpgan_jax.data.corpus import BOS_ID, PAD_ID, UNK_ID
from kpgan_jax.models.attention import additive_scores
from kpgan_jax.models.copying import BLOCK, CopyDistribution, SourceWords, mix, reachable, softmax_at
from kpgan_jax.models.dropout import dropout
from kpgan_jax.models.gru import GRU
from kpgan_jax.models.linear import Linear, affine, uniform


class Memory(NamedTuple):
    ids: Array  # [rows, width]
    values: Array  # [rows, width, hidden]
    keys: Array


class Generator(nn.Module):
    config: Architecture
    words: int
    dtype: str = "float32"

    def setup(self) -> None:
        embedded, half = self.config.embedding_size, self.config.encoder_size
        hidden = 2 * half
        self.embedding = self.param("embedding", uniform(0.1), (self.words, embedded))
        self.forward_encoder = GRU(embedded, half, self.dtype)
        self.backward_encoder = GRU(embedded, half, self.dtype)
        self.decoder = GRU(embedded, hidden, self.dtype)
        self.key_kernel = self.param("key_kernel", uniform(hidden**-0.5), (hidden, hidden))
        self.query = Linear(hidden, self.dtype)
        self.attention_vector = self.param("attention_vector", uniform(hidden**-0.5), (hidden,))
        self.gate = Linear(1)
        self.blend = Linear(hidden, self.dtype)
        self.output_kernel = self.param("output_kernel", uniform(hidden**-0.5), (hidden, self.words))
        self.output_bias = self.param("output_bias", uniform(hidden**-0.5), (self.words,))

    def _embed(self, ids: Array) -> Array:
        return self.embedding[jnp.where(ids < self.words, ids, UNK_ID)]

    def _encode(self, sources: Sources) -> tuple[Memory, Array]:
        inputs, mask = self._embed(sources.ids.T), sources.ids.T != PAD_ID
        zeros = jnp.zeros((len(sources.ids), self.config.encoder_size))
        forward = self.forward_encoder(inputs, mask, zeros)
        backward = self.backward_encoder(inputs, mask, zeros, reverse=True)
        values = jnp.concatenate([forward, backward], axis=-1).swapaxes(0, 1)
        keys = affine(values, self.key_kernel, jnp.zeros(values.shape[-1]), self.dtype)
        return Memory(sources.ids, values, keys), jnp.concatenate([backward[0], forward[-1]], axis=-1)

    def _read_out(self, memory: Memory, states: Array, inputs: Array, train: bool) -> tuple[Array, Array, Array]:
        """The output layer's input, the gate and the attention for several decoder states per row."""
        scores = additive_scores(self.query(states), memory.keys, self.attention_vector)
        attention = nn.softmax(jnp.where(memory.ids[:, None] != PAD_ID, scores, -1e9))
        features = jnp.concatenate([attention @ memory.values, states], axis=-1)
        gate = nn.sigmoid(self.gate(jnp.concatenate([features, inputs], axis=-1)))[..., 0]
        hidden = self.blend(features)
        if train:
            hidden = dropout(hidden, self.config.dropout, self.make_rng("dropout"))
        return hidden, gate, attention

    def __call__(self, sources: Sources, targets: Targets, train: bool = False) -> Float[Array, "rows steps"]:
        """The log-probability of each target token under teacher forcing; zero at padding."""
        memory, initial = self._encode(sources)
        ids = reachable(targets.ids, sources.ids, self.words)
        inputs = self._embed(jnp.pad(ids[:, :-1], ((0, 0), (1, 0)), constant_values=BOS_ID))
        states = self.decoder(inputs.swapaxes(0, 1), targets.mask.T, initial).swapaxes(0, 1)

        tiled_ids, states, inputs = (
            values.reshape(-1, TILE, *values.shape[2:])[targets.tiles] for values in (ids, states, inputs)
        )
        memory = jax.tree.map(lambda values: values[targets.tiles // (ids.shape[1] // TILE)], memory)
        hidden, gate, attention = self._read_out(memory, states, inputs, train)
        generated = softmax_at(affine(hidden, self.output_kernel, self.output_bias, self.dtype), tiled_ids)
        tiled = mix(gate, generated, attention, memory.ids, tiled_ids)
        log_probs = jnp.zeros((ids.size // TILE, TILE)).at[targets.tiles].set(tiled).reshape(ids.shape)
        return jnp.where(targets.mask, log_probs, 0)

    def start(self, sources: Sources, lists: int) -> tuple[Array, tuple[Memory, SourceWords, Array]]:
        """The decoder's first state for `lists` lists per row, and all that `step` reads."""
        memory, initial = self._encode(sources)
        # The bias rides along as a row of the kernel, which saves each step a pass over the logits.
        spare = ((0, 0), (0, -self.words % BLOCK))
        bias = jnp.pad(self.output_bias[None], spare, constant_values=-1e9)
        kernel = jnp.concatenate([jnp.pad(self.output_kernel, spare), bias]).astype(self.dtype)
        return initial[:, None].repeat(lists, axis=1), (memory, SourceWords.of(sources.ids), kernel)

    def step(
        self, fixed: tuple[Memory, SourceWords, Array], states: Array, ids: Array
    ) -> tuple[Array, CopyDistribution]:
        memory, source, kernel = fixed
        inputs = self._embed(ids)
        states = self.decoder.step(inputs, states)
        hidden, gate, attention = self._read_out(memory, states, inputs, train=False)
        hidden = jnp.concatenate([hidden, jnp.ones((*ids.shape, 1))], axis=-1).astype(self.dtype)
        logits = jnp.dot(hidden.reshape(ids.size, -1), kernel, preferred_element_type=jnp.float32)
        return states, CopyDistribution(logits.reshape(*ids.shape, -1), gate, attention, source)
