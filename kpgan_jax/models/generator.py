"""A BiGRU encoder, a GRU decoder, attention and copying. With no options it is catSeq as built by Chan et al. 2019."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.config import Architecture
from kpgan_jax.data.batches import TILE, Sources, Targets
from kpgan_jax.data.corpus import BOS_ID, PAD_ID, UNK_ID
from kpgan_jax.models.attention import AdditiveAttention, PointerAttention
from kpgan_jax.models.copying import BLOCK, CopyDistribution, SourceWords, mix, reachable
from kpgan_jax.models.dropout import dropout
from kpgan_jax.models.gru import GRU
from kpgan_jax.models.linear import Linear, uniform
from kpgan_jax.models.output import output_logits, output_probability, stack_weights
from kpgan_jax.text.tokens import CONTROL_TOKENS

_CONTEXT_SIZE = 128


class Memory(NamedTuple):
    ids: Array  # [rows, width]
    values: Array  # [rows, width, hidden]
    keys: Array


class Generator(nn.Module):
    config: Architecture
    words: int
    outputs: int
    feature_sizes: tuple[int, int] = (0, 0)  # lexical and contextual
    dtype: str = "float32"

    def setup(self) -> None:
        embedded, half, pointer = self.config.embedding_size, self.config.encoder_size, self.config.pointer_attention
        hidden, read = 2 * half, embedded + self.feature_sizes[0] + _CONTEXT_SIZE * bool(self.feature_sizes[1])
        self.embedding = self.param("embedding", uniform(0.1), (self.words, embedded))
        self.context = Linear(_CONTEXT_SIZE, self.dtype)
        self.forward_encoder = GRU(read, half, self.dtype)
        self.backward_encoder = GRU(read, half, self.dtype)
        self.decoder = GRU(embedded + hidden * pointer, hidden, self.dtype)
        self.attention = (PointerAttention if pointer else AdditiveAttention)(hidden, self.dtype)
        self.gate = Linear(1)
        self.blend = Linear(hidden, self.dtype)
        self.output_kernel = self.param("output_kernel", uniform(hidden**-0.5), (hidden, self.outputs))
        self.output_bias = self.param("output_bias", uniform(hidden**-0.5), (self.outputs,))

    def _drop(self, values: Array, rate: float, train: bool) -> Array:
        return dropout(values, rate, self.make_rng("dropout")) if train and rate else values

    def _embed(self, ids: Array, train: bool) -> Array:
        kept = self._drop(jnp.ones(ids.shape), self.config.word_dropout, train) > 0
        return self.embedding[jnp.where((ids < len(CONTROL_TOKENS)) | (kept & (ids < self.words)), ids, UNK_ID)]

    def _encode(self, sources: Sources, train: bool, decoding: bool = False) -> tuple[Memory, Array]:
        rate = self.config.encoder_dropout
        parts = [self._drop(self._embed(sources.ids, train), rate, train)]
        if self.feature_sizes[0]:
            parts.append(sources.lexical.astype(jnp.float32))
        if self.feature_sizes[1]:
            contextual = self._drop(sources.contextual.astype(jnp.float32), rate, train)
            parts.append(self._drop(self.context(contextual), rate, train))
        inputs, mask = jnp.concatenate(parts, axis=-1).swapaxes(0, 1), sources.ids.T != PAD_ID
        zeros = jnp.zeros((len(sources.ids), self.config.encoder_size))
        forward = self.forward_encoder(inputs, mask, zeros)
        backward = self.backward_encoder(inputs, mask, zeros, reverse=True)
        values = self._drop(jnp.concatenate([forward, backward], axis=-1).swapaxes(0, 1), rate, train)
        memory = Memory(sources.ids, values, self.attention.keys(values, decoding))
        return memory, jnp.concatenate([backward[0], forward[-1]], axis=-1)

    def _decoder_inputs(self, memory: Memory, last: Array, train: bool) -> Array:
        inputs = self._embed(last, train)
        if not self.config.pointer_attention:
            return inputs
        # A copied word may have no embedding, so the decoder also reads the encoder's states where it stands.
        holds = (memory.ids[:, None] == last[..., None]).astype(jnp.float32)
        return jnp.concatenate([inputs, holds @ memory.values / holds.sum(-1, keepdims=True).clip(1)], axis=-1)

    def _read_out(
        self, memory: Memory, states: Array, inputs: Array, last: Array, train: bool, decoding: bool = False
    ) -> tuple[Array, Array, Array]:
        """The output layer's input, the gate and the attention for several decoder states per row."""
        scores = self.attention(states, memory.keys, memory.ids[:, None] == last[..., None], decoding)
        attention = nn.softmax(jnp.where(memory.ids[:, None] != PAD_ID, scores, -1e9))
        features = jnp.concatenate([attention @ memory.values, states], axis=-1)
        gate = nn.sigmoid(self.gate(jnp.concatenate([features, inputs], axis=-1)))[..., 0]
        return self._drop(self.blend(features), self.config.dropout, train), gate, attention

    def __call__(self, sources: Sources, targets: Targets, train: bool = False) -> Float[Array, "rows steps"]:
        """The log-probability of each target token under teacher forcing; zero at padding."""
        memory, initial = self._encode(sources, train)
        ids = reachable(targets.ids, sources.ids, self.outputs)
        last = jnp.pad(ids[:, :-1], ((0, 0), (1, 0)), constant_values=BOS_ID)
        inputs = self._decoder_inputs(memory, last, train)
        states = self.decoder(inputs.swapaxes(0, 1), targets.mask.T, initial).swapaxes(0, 1)

        tiled_ids, *tiled = (
            values.reshape(-1, TILE, *values.shape[2:])[targets.tiles] for values in (ids, states, inputs, last)
        )
        memory = jax.tree.map(lambda values: values[targets.tiles // (ids.shape[1] // TILE)], memory)
        hidden, gate, attention = self._read_out(memory, tiled[0], tiled[1], tiled[2], train)
        generated = output_probability(self.dtype, hidden, self.output_kernel, self.output_bias, tiled_ids)
        log_probs = mix(gate, generated, attention, memory.ids, tiled_ids)
        log_probs = jnp.zeros((ids.size // TILE, TILE)).at[targets.tiles].set(log_probs).reshape(ids.shape)
        return jnp.where(targets.mask, log_probs, 0)

    def start(self, sources: Sources, lists: int) -> tuple[Array, tuple[Memory, SourceWords, Array]]:
        """The decoder's first state for `lists` lists per row, and all that `step` reads."""
        memory, initial = self._encode(sources, train=False, decoding=True)
        kernel = stack_weights(self.output_kernel, self.output_bias, self.dtype, BLOCK)
        return initial[:, None].repeat(lists, axis=1), (memory, SourceWords.of(sources.ids), kernel)

    def step(
        self, fixed: tuple[Memory, SourceWords, Array], states: Array, last: Array
    ) -> tuple[Array, CopyDistribution]:
        memory, source, kernel = fixed
        inputs = self._decoder_inputs(memory, last, train=False)
        states = self.decoder.step(inputs, states)
        hidden, gate, attention = self._read_out(memory, states, inputs, last, train=False, decoding=True)
        return states, CopyDistribution(output_logits(hidden, kernel), gate, attention, source)
