"""A BiGRU encoder, a GRU decoder, attention and copying. With no options it is catSeq as built by Chan et al. 2019."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from kpgan_jax.config.sections import GeneratorSettings
from kpgan_jax.data.batches import Sources, Targets
from kpgan_jax.data.corpus import EOS_ID, PAD_ID, UNK_ID
from kpgan_jax.data.packing import PagedSources
from kpgan_jax.models.attention import AdditiveAttention, PointerAttention, attend
from kpgan_jax.models.copying import BLOCK, CopyDistribution, SourceWords, copy_mass, mix, reachable
from kpgan_jax.models.diversity import TARGET_SIZE, TargetEncoder
from kpgan_jax.models.gru import GRU, BiGRU, both_ways, final_states
from kpgan_jax.models.linear import Linear, uniform
from kpgan_jax.models.parts import Parts, apply_part
from kpgan_jax.models.review import History, Review
from kpgan_jax.models.title import TitleGuide
from kpgan_jax.ops.dropout import dropout
from kpgan_jax.ops.output_softmax import output_logits, output_probability, stack_weights
from kpgan_jax.ops.packed_rows import visible_ids
from kpgan_jax.ops.pages import WHOLE_ROWS, Pages
from kpgan_jax.ops.pooling import pool_packed, pool_padded
from kpgan_jax.ops.products import batch_matmul
from kpgan_jax.ops.tiles import Tiles
from kpgan_jax.text.tokens import CONTROL_TOKENS

_CONTEXT_SIZE = 128


class Memory(NamedTuple):
    """The encoded source, as attention reads it."""

    ids: Array  # [pages, width]
    visible: Array  # [pages, 1 or steps, width]: the same, less what a target step may not see
    previous: Array  # the id before each
    values: Array  # [pages, width, hidden]
    keys: Array
    pages: Pages = WHOLE_ROWS

    def weighted_sum(self, weights: Float[Array, "pages lists width"]) -> Float[Array, "rows lists hidden"]:
        """Of each document's values."""
        return self.pages.total(batch_matmul(weights, self.values, self.values.dtype.name))


Fixed = tuple[Memory, SourceWords, Array]  # all that decoding reads at every step; the last is the output layer


class DecoderState(NamedTuple):
    """Arrays start with the axes [rows, lists]. A part that the architecture lacks is None."""

    hidden: Array
    target: Array | None = None
    coverage: Array | None = None
    history: History | None = None


class Generator(nn.Module):
    """Calling it scores targets under teacher forcing. `start` and `step` decode, with the same layers."""

    config: GeneratorSettings
    words: int  # that have an embedding
    outputs: int  # the first so many of them can be generated
    lexical_size: int = 0  # of each token's features from the lexicon
    contextual_size: int = 0  # and from a frozen BERT
    spelling_ids: int = 0  # that have an embedding, which is added to the word's
    dtype: str = "float32"  # of the operands of large products
    parts: Parts = ()

    @property
    def opening(self) -> int:
        """The decoder's first input."""
        return CONTROL_TOKENS.index(self.config.paradigm.opening)

    def _restarts(self, last: Array) -> Array | None:
        """Where the decoder forgets its state. Under One2One, phrases thus do not depend on each other."""
        return last == self.opening if self.config.paradigm.restarts else None

    def setup(self) -> None:
        """Makes the layers. Those that are never called get no parameters."""
        config, dtype = self.config, self.dtype
        embedded, half, hidden = config.embedding_size, config.encoder_size, 2 * config.encoder_size
        read = embedded + self.lexical_size
        if self.contextual_size:
            read += _CONTEXT_SIZE
        fed = embedded
        if config.pointer_attention:
            fed += hidden
        if config.target_encoder:
            fed += TARGET_SIZE
        self.embedding = self.param("embedding", uniform(0.1), (self.words, embedded))
        if self.spelling_ids:
            self.spelling_embedding = self.param("spelling_embedding", uniform(0.02), (self.spelling_ids, embedded))
        self.context = Linear(_CONTEXT_SIZE, dtype)
        self.forward_encoder = GRU(read, half, dtype)
        self.backward_encoder = GRU(read, half, dtype)
        narrow, upper_layers = config.bottleneck_size, range(config.encoder_layers - 1)
        self.bottlenecks = [Linear(narrow, dtype) for _ in upper_layers]
        self.upper_encoders = [BiGRU(narrow or 2 * hidden, half, dtype) for _ in upper_layers]
        self.title_guide = TitleGuide(read, half, dtype)
        self.target_encoder = TargetEncoder(embedded, hidden, dtype)
        self.part = {name: part() for name, part in self.parts}
        self.decoder = GRU(fed, hidden, dtype)
        self.attention = (
            PointerAttention(hidden, dtype)
            if config.pointer_attention
            else AdditiveAttention(hidden, dtype, config.coverage)
        )
        self.review = Review(hidden, dtype)
        self.gate = Linear(1)
        blended = narrow or hidden
        self.blend = Linear(blended, dtype)
        self.output_kernel = self.param("output_kernel", uniform(blended**-0.5), (blended, self.outputs))
        self.output_bias = self.param("output_bias", uniform(blended**-0.5), (self.outputs,))

    def _drop(self, values: Array, rate: float, train: bool) -> Array:
        return dropout(values, rate, self.make_rng("dropout")) if train and rate else values

    def _embed(self, ids: Array, train: bool) -> Array:
        kept = self._drop(jnp.ones(ids.shape), self.config.word_dropout, train) > 0
        return self.embedding[jnp.where((ids < len(CONTROL_TOKENS)) | (kept & (ids < self.words)), ids, UNK_ID)]

    def _encoder_inputs(self, sources: Sources, train: bool) -> Float[Array, "rows width inputs"]:
        rate = self.config.encoder_dropout
        embedded = self._embed(sources.ids, train)
        if self.spelling_ids:
            embedded += sum(self.spelling_embedding[ids] for ids in jnp.unstack(sources.spelling, axis=-1))
        features = [self._drop(embedded, rate, train)]
        if self.lexical_size:
            features.append(sources.lexical.astype(jnp.float32))
        if self.contextual_size:
            contextual = self._drop(sources.contextual.astype(jnp.float32), rate, train)
            features.append(self._drop(self.context(contextual), rate, train))
        return jnp.concatenate(features, axis=-1)

    @property
    def reads_packed_rows(self) -> bool:
        """Whether `encode` can take several documents in a row. A title guide or a user's part would mix them."""
        return not (self.config.title_encoder or self.parts)

    @property
    def learns_from_packed_rows(self) -> bool:
        """Whether teacher forcing can take them too. Additive attention would pay for every position of a row."""
        return self.reads_packed_rows and self.config.paradigm.restarts and self.config.pointer_attention

    def encode(self, sources: Sources, train: bool = False) -> tuple[Float[Array, "rows width hidden"], Array]:
        """The state of each source token, and the decoder's first state. The GRUs take time as their first axis."""
        rate, packed = self.config.encoder_dropout, sources.firsts is not None
        inputs, mask = self._encoder_inputs(sources, train).swapaxes(0, 1), sources.ids.T != PAD_ID
        top = states = both_ways(self.forward_encoder, self.backward_encoder, inputs, mask, packed)
        for bottleneck, encoder in zip(self.bottlenecks, self.upper_encoders, strict=True):
            pooled = pool_packed(states, sources.firsts) if packed else pool_padded(states, sources.ids)
            read = self._drop(jnp.concatenate([states, pooled], axis=-1), rate, train)
            top = encoder(bottleneck(read) if self.config.bottleneck_size else read, mask, packed)
            states += top
        if self.config.title_encoder:
            matched = self.title_guide.match(inputs, states, sources.title_lengths)
            top = self.title_guide.merge(self._drop(matched, self.config.dropout, train), mask)
            states = (states + top) / 2
        values = states.swapaxes(0, 1)
        for name, _ in self.parts:
            values = apply_part(self.part[name], values, mask.T, train)
        return self._drop(values, rate, train), final_states(top)

    def _memory(self, ids: Array, visible: Array, values: Array, decoding: bool) -> Memory:
        return Memory(ids, visible, jnp.roll(ids, 1, axis=-1), values, self.attention.keys(values, decoding))

    def _decoder_inputs(self, memory: Memory, last: Array, train: bool) -> Array:
        inputs = self._embed(last, train)
        if not self.config.pointer_attention:
            return inputs
        # A copied word may have no embedding, so the decoder also reads the encoder's states where it stands.
        # Under One2One, a phrase starts from their mean over the document.
        ids, last = memory.visible, memory.pages.spread(last)[..., None]
        holds = jnp.where(last == EOS_ID, ids != PAD_ID, ids == last).astype(jnp.float32)
        counts = memory.pages.total(holds.sum(-1, keepdims=True))
        return jnp.concatenate([inputs, memory.weighted_sum(holds) / counts.clip(1)], axis=-1)

    def _attend(
        self, memory: Memory, states: Array, last: Array, decoding: bool, coverage: Array | None = None
    ) -> Array:
        if isinstance(self.attention, PointerAttention):
            last = memory.pages.spread(last)[..., None]
            follows_last = (memory.previous[:, None] == last) & (last != EOS_ID)
            scores = self.attention(states, memory.keys, follows_last, memory.pages)
        else:
            scores = self.attention(states, memory.keys, coverage, decoding, memory.pages)
        return attend(scores, memory.visible != PAD_ID, memory.pages)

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
        values, initial = self.encode(sources, train)
        memory = self._memory(sources.ids, visible_ids(sources, targets), values, decoding=False)
        ids, mask = reachable(targets.ids, memory.visible, self.outputs), targets.mask
        last = jnp.pad(ids[:, :-1], ((0, 0), (1, 0)), constant_values=self.opening)
        fed = inputs = self._decoder_inputs(memory, last, train)
        if self.config.target_encoder:
            written = self.target_encoder(inputs[..., : self.config.embedding_size], mask)
            fed = jnp.concatenate([inputs, jax.lax.stop_gradient(written)], axis=-1)
        states = self.decoder(fed.swapaxes(0, 1), mask.T, initial, restart=self._restarts(last.T)).swapaxes(0, 1)
        if self.config.target_encoder:
            self.sow("losses", "diversity", self.target_encoder.loss(written, states, initial, ids, mask))
        tiles = Tiles(targets.tiles, *ids.shape)
        context, copied = self._attend_to_targets(memory, states, last, ids, tiles)
        reviewed = self.review(initial, states, tiles) if self.config.review else None
        hidden, gate = self._read_out(context, tiles.cut(states), tiles.cut(inputs), reviewed, train)
        generated = output_probability(self.dtype, hidden, self.output_kernel, self.output_bias, tiles.cut(ids))
        return jnp.where(mask, tiles.restore(mix(gate, generated, copied)), 0)

    def _attend_to_targets(
        self, memory: Memory, states: Array, last: Array, ids: Array, tiles: Tiles
    ) -> tuple[Array, Array]:
        """For each tile, the contexts and the attention on its target words.

        Additive attention is costly, so it is spared the padding. A dot product costs less than the copy of the memory
        that each tile would need. With coverage, tiles take turns, which only a CPU can afford.
        """
        by_tiles = not self.config.pointer_attention and (not self.config.coverage or jax.default_backend() == "cpu")
        if by_tiles:
            memory = jax.tree.map(tiles.spread, memory)
            states, last, ids = tiles.cut(states), tiles.cut(last), tiles.cut(ids)
        if isinstance(self.attention, AdditiveAttention) and self.config.coverage:
            continues = tiles.first_steps > 0 if by_tiles else None
            attention = self.attention.covering(states, memory.keys, memory.ids != PAD_ID, continues)
        else:
            attention = self._attend(memory, states, last, decoding=False)
        context, copied = memory.weighted_sum(attention), copy_mass(attention, memory.ids, ids)
        return (context, copied) if by_tiles else (tiles.cut(context), tiles.cut(copied))

    def start(self, sources: Sources, lists: int, steps: int) -> tuple[DecoderState, Fixed]:
        """The decoder's first state for `lists` lists per row of at most `steps` tokens, and all that `step` reads."""
        values, initial = self.encode(sources)
        hidden = initial[:, None].repeat(lists, axis=1)
        state = DecoderState(
            hidden,
            jnp.zeros((len(hidden), lists, TARGET_SIZE)) if self.config.target_encoder else None,
            jnp.zeros((len(hidden), lists, sources.ids.shape[1])) if self.config.coverage else None,
            self.review.start(hidden, steps) if self.config.review else None,
        )
        memory = self._memory(sources.ids, sources.ids[:, None], values, decoding=True)
        return state, (memory, SourceWords.of_rows(sources.ids), self._output_layer())

    def start_phrases(self, sources: PagedSources) -> tuple[DecoderState, Fixed]:
        """As `start` for one list per row, from documents that are encoded already. One2One needs no first state."""
        pages, values = Pages(sources.owners, sources.table), sources.values
        keys = self.attention.keys(values, decoding=True)
        memory = Memory(sources.ids, sources.ids[:, None], sources.previous, values, keys, pages)
        state = DecoderState(jnp.zeros((len(sources.table), 1, values.shape[-1])))
        return state, (memory, SourceWords.of_pages(sources.ids, sources.firsts, pages), self._output_layer())

    def _output_layer(self) -> Array:
        return stack_weights(self.output_kernel, self.output_bias, self.dtype, BLOCK)

    def step(self, fixed: Fixed, state: DecoderState, last: Array) -> tuple[DecoderState, CopyDistribution]:
        """From the words just written, [rows, lists], to the next state and the distribution of the next words."""
        memory, source, kernel = fixed
        hidden, target, coverage, history = state
        fed = inputs = self._decoder_inputs(memory, last, train=False)
        if target is not None:
            target = self.target_encoder.step(inputs[..., : self.config.embedding_size], target)
            fed = jnp.concatenate([inputs, target], axis=-1)
        hidden = self.decoder.step(fed, hidden, restart=self._restarts(last))
        attention = self._attend(memory, hidden, last, decoding=True, coverage=coverage)
        reviewed = None
        if history is not None:
            reviewed, history = self.review.step(history, hidden)
        blended, gate = self._read_out(memory.weighted_sum(attention), hidden, inputs, reviewed, train=False)
        state = DecoderState(hidden, target, None if coverage is None else coverage + attention, history)
        return state, CopyDistribution(output_logits(blended, kernel), gate, attention, source)
