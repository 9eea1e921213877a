"""A BiGRU encoder, a GRU decoder, attention and copying. With no options it is catSeq as built by Chan et al. 2019."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.config import Architecture
from kpgan_jax.data.batches import TILE, Sources, Targets
from kpgan_jax.data.corpus import BOS_ID, EOS_ID, PAD_ID, UNK_ID
from kpgan_jax.models.attention import AdditiveAttention, PointerAttention, attend
from kpgan_jax.models.copying import BLOCK, CopyDistribution, SourceWords, mix, reachable
from kpgan_jax.models.diversity import TARGET_SIZE, TargetEncoder
from kpgan_jax.models.dropout import dropout
from kpgan_jax.models.gru import GRU, BiGRU, both_ways, final_states
from kpgan_jax.models.linear import Linear, uniform
from kpgan_jax.models.output import output_logits, output_probability, stack_weights
from kpgan_jax.models.review import Review
from kpgan_jax.models.title import TitleGuide
from kpgan_jax.text.tokens import CONTROL_TOKENS

_CONTEXT_SIZE = 128


class Memory(NamedTuple):
    ids: Array  # [rows, width]
    values: Array  # [rows, width, hidden]
    keys: Array


class DecoderState(NamedTuple):
    """Arrays start with the axes [rows, lists]. A part that the architecture lacks is None."""

    hidden: Any
    target: Any = None
    coverage: Any = None
    history: Any = None


class Generator(nn.Module):
    config: Architecture
    words: int
    outputs: int
    feature_sizes: tuple[int, int] = (0, 0)  # lexical and contextual
    dtype: str = "float32"

    @property
    def opening(self) -> int:
        """The decoder's first input. At `<eos>` it starts afresh, so lone phrases do not depend on each other."""
        return EOS_ID if self.config.lone_phrases else BOS_ID

    def setup(self) -> None:
        config, dtype = self.config, self.dtype
        embedded, half, hidden = config.embedding_size, config.encoder_size, 2 * config.encoder_size
        read = embedded + self.feature_sizes[0] + _CONTEXT_SIZE * bool(self.feature_sizes[1])
        self.embedding = self.param("embedding", uniform(0.1), (self.words, embedded))
        self.context = Linear(_CONTEXT_SIZE, dtype)
        self.forward_encoder = GRU(read, half, dtype)
        self.backward_encoder = GRU(read, half, dtype)
        self.upper_encoders = [BiGRU(2 * hidden, half, dtype) for _ in range(config.encoder_layers - 1)]
        self.title_guide = TitleGuide(read, half, dtype)
        self.target_encoder = TargetEncoder(embedded, hidden, dtype)
        self.decoder = GRU(
            embedded + hidden * config.pointer_attention + TARGET_SIZE * config.target_encoder, hidden, dtype
        )
        self.attention = (
            PointerAttention(hidden, dtype)
            if config.pointer_attention
            else AdditiveAttention(hidden, dtype, config.coverage)
        )
        self.review = Review(hidden, dtype)
        self.gate = Linear(1)
        self.blend = Linear(hidden, dtype)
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
        top = states = both_ways(self.forward_encoder, self.backward_encoder, inputs, mask)
        for encoder in self.upper_encoders:
            same = (sources.ids[:, None] == sources.ids[..., None]).astype(jnp.float32)
            pooled = (same / same.sum(-1, keepdims=True) @ states.swapaxes(0, 1)).swapaxes(0, 1)
            top = encoder(self._drop(jnp.concatenate([states, pooled], axis=-1), rate, train), mask)
            states += top
        if self.config.title_encoder:
            matched = self.title_guide.match(inputs, states, sources.title_lengths)
            top = self.title_guide.merge(self._drop(matched, self.config.dropout, train), mask)
            states = (states + top) / 2
        values = self._drop(states.swapaxes(0, 1), rate, train)
        return Memory(sources.ids, values, self.attention.keys(values, decoding)), final_states(top)

    def _decoder_inputs(self, memory: Memory, last: Array, train: bool) -> Array:
        inputs = self._embed(last, train)
        if not self.config.pointer_attention:
            return inputs
        # A copied word may have no embedding, so the decoder also reads the encoder's states where it stands.
        # A lone phrase starts from their mean over the document.
        ids, last = memory.ids[:, None], last[..., None]
        holds = jnp.where(last == EOS_ID, ids != PAD_ID, ids == last).astype(jnp.float32)
        return jnp.concatenate([inputs, holds @ memory.values / holds.sum(-1, keepdims=True).clip(1)], axis=-1)

    def _attend(self, memory: Memory, states: Array, last: Array, decoding: bool, coverage: Any = None) -> Array:
        ids, last = memory.ids[:, None], last[..., None]
        cue = (ids == last) & (last != EOS_ID) if self.config.pointer_attention else coverage
        return attend(self.attention(states, memory.keys, cue, decoding), ids != PAD_ID)

    def _read_out(
        self, context: Array, states: Array, inputs: Array, reviewed: Array | None, train: bool
    ) -> tuple[Array, Array]:
        """The output layer's input and the gate."""
        gate = nn.sigmoid(self.gate(jnp.concatenate([context, states, inputs], axis=-1)))[..., 0]
        features = jnp.concatenate([context, states] + ([] if reviewed is None else [reviewed]), axis=-1)
        return self._drop(self.blend(features), self.config.dropout, train), gate

    def __call__(self, sources: Sources, targets: Targets, train: bool = False) -> Float[Array, "rows steps"]:
        """The log-probability of each target token under teacher forcing; zero at padding.

        Any further losses, summed over the batch, are sown in the collection `losses`.
        """
        memory, initial = self._encode(sources, train)
        ids, mask = reachable(targets.ids, sources.ids, self.outputs), targets.mask
        last = jnp.pad(ids[:, :-1], ((0, 0), (1, 0)), constant_values=self.opening)
        fed = inputs = self._decoder_inputs(memory, last, train)
        if self.config.target_encoder:
            written = self.target_encoder(inputs[..., : self.config.embedding_size], mask)
            fed = jnp.concatenate([inputs, jax.lax.stop_gradient(written)], axis=-1)
        restart = last.T == EOS_ID if self.config.lone_phrases else None
        states = self.decoder(fed.swapaxes(0, 1), mask.T, initial, restart=restart).swapaxes(0, 1)
        if self.config.target_encoder:
            self.sow("losses", "diversity", self.target_encoder.loss(written, states, initial, ids, mask))
        reviewed = self.review(initial, states) if self.config.review else None
        covering = self.attention.covering(states, memory.keys, memory.ids != PAD_ID) if self.config.coverage else None

        tiled_ids, states, inputs, last, reviewed, attention = jax.tree.map(
            lambda values: values.reshape(-1, TILE, *values.shape[2:])[targets.tiles],
            (ids, states, inputs, last, reviewed, covering),
        )
        memory = jax.tree.map(lambda values: values[targets.tiles // (ids.shape[1] // TILE)], memory)
        if attention is None:
            attention = self._attend(memory, states, last, decoding=False)
        hidden, gate = self._read_out(attention @ memory.values, states, inputs, reviewed, train)
        generated = output_probability(self.dtype, hidden, self.output_kernel, self.output_bias, tiled_ids)
        log_probs = mix(gate, generated, attention, memory.ids, tiled_ids)
        log_probs = jnp.zeros((ids.size // TILE, TILE)).at[targets.tiles].set(log_probs).reshape(ids.shape)
        return jnp.where(mask, log_probs, 0)

    def start(self, sources: Sources, lists: int, steps: int) -> tuple[DecoderState, tuple[Memory, SourceWords, Array]]:
        """The decoder's first state for `lists` lists per row of at most `steps` tokens, and all that `step` reads."""
        memory, initial = self._encode(sources, train=False, decoding=True)
        hidden = initial[:, None].repeat(lists, axis=1)
        state = DecoderState(
            hidden,
            jnp.zeros((len(hidden), lists, TARGET_SIZE)) if self.config.target_encoder else None,
            jnp.zeros((len(hidden), lists, sources.ids.shape[1])) if self.config.coverage else None,
            self.review.start(hidden, steps) if self.config.review else None,
        )
        kernel = stack_weights(self.output_kernel, self.output_bias, self.dtype, BLOCK)
        return state, (memory, SourceWords.of(sources.ids), kernel)

    def step(
        self, fixed: tuple[Memory, SourceWords, Array], state: DecoderState, last: Array
    ) -> tuple[DecoderState, CopyDistribution]:
        memory, source, kernel = fixed
        hidden, target, coverage, history = state
        fed = inputs = self._decoder_inputs(memory, last, train=False)
        if self.config.target_encoder:
            target = self.target_encoder.step(inputs[..., : self.config.embedding_size], target)
            fed = jnp.concatenate([inputs, target], axis=-1)
        hidden = self.decoder.step(fed, hidden, restart=last == EOS_ID if self.config.lone_phrases else None)
        attention = self._attend(memory, hidden, last, decoding=True, coverage=coverage)
        reviewed, history = self.review.step(history, hidden) if self.config.review else (None, None)
        blended, gate = self._read_out(attention @ memory.values, hidden, inputs, reviewed, train=False)
        state = DecoderState(hidden, target, coverage + attention if self.config.coverage else None, history)
        return state, CopyDistribution(output_logits(blended, kernel), gate, attention, source)
