"""Builds the generator that a configuration describes, and its first parameters."""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from kpgan_jax.config import Config
from kpgan_jax.config.sections import FeatureSettings, GeneratorSettings
from kpgan_jax.data.batches import TILE, Sources, tile_targets
from kpgan_jax.features.featuriser import Featuriser
from kpgan_jax.features.spelling import SPELLING_FEATURES
from kpgan_jax.features.vocabulary import Vocabulary
from kpgan_jax.models.generator import Generator
from kpgan_jax.models.parts import registered_parts
from kpgan_jax.runtime import devices
from kpgan_jax.runtime.arrays import Params


def build_generator(
    config: Config, vocabulary: Vocabulary, context_bert: Path = Path()
) -> tuple[Generator, Featuriser]:
    """The generator, and what gives a corpus the features that it reads. `context_bert` is the frozen BERT's folder."""
    dtype = devices.operand_type(config.precision)
    featurise = Featuriser(FeatureSettings.of(config), vocabulary, context_bert, dtype)
    generator = Generator(
        GeneratorSettings.of(config),
        words=len(vocabulary.words),
        outputs=vocabulary.outputs,
        lexical_size=featurise.lexical_size,
        contextual_size=featurise.contextual_size,
        spelling_ids=featurise.spelling_ids,
        dtype=dtype,
        parts=registered_parts(config.encoder_parts),
    )
    return generator, featurise


@partial(jax.jit, static_argnames="generator")
def initial_generator(generator: Generator, seed: int) -> Params:
    """Random parameters."""
    ids = np.ones((1, TILE), np.int32)
    lexical = np.zeros((1, TILE, generator.lexical_size), np.float16)
    contextual = np.zeros((1, TILE, generator.contextual_size), np.float16)
    spelling = np.zeros((1, TILE, SPELLING_FEATURES), np.int16)
    batch = Sources(ids, lexical, contextual, ids[:, 0], spelling), tile_targets(ids, np.array([TILE]), 1)
    params = generator.init(jax.random.key(seed), *jax.tree.map(jnp.asarray, batch), mutable="params")
    return devices.gathered(dict(params))


def generator_shapes(generator: Generator) -> Params:
    """The shapes of its parameters, which restoring them needs."""
    return jax.eval_shape(lambda: initial_generator(generator, 0))
