from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest

import kpgan_jax
from kpgan_jax.data.schedule import Schedule
from kpgan_jax.pipeline.building import build_generator, initial_generator
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.training.mle_steps import packed_steps, padded_steps
from kpgan_jax.training.state import TrainState, copied


@pytest.mark.slow
def test_packed_parts_give_the_loss_and_the_gradient_of_the_padded_batch(write):
    random, words = np.random.default_rng(0), [f"w{letter}" for letter in "abcdefghijklmnopqrst"]
    records = [
        {
            "text": " ".join(random.choice(words, random.integers(2, 40))),
            "keyphrases": [" ".join(random.choice(words, random.integers(1, 3))) for _ in range(1 + row % 4)],
        }
        for row in range(30)
    ]
    sizes = {"embedding_size": 8, "encoder_size": 8, "vocabulary_size": 16, "precision": "float32"}
    sizes |= {"tokens": "terms", "spelling_features": True, "bottleneck_size": 6}
    config = kpgan_jax.recipe("compact", train=write("a.jsonl", records), remove_duplicates=False, **sizes)
    data = prepare(config)
    generator, featurise = build_generator(
        replace(config, dropout=0.0, encoder_dropout=0.0, word_dropout=0.0), data.vocabulary
    )
    corpus, params = featurise(data.train), jax.tree.map(lambda leaf: 3 * leaf, initial_generator(generator, 0))
    assert generator.learns_from_packed_rows

    def keep_gradient(state, gradient):
        return state._replace(params=gradient)

    def first_step(kind):
        steps = kind(
            replace(config, phrase_dropout=0, language_dropout=0.3),
            generator,
            keep_gradient,
            corpus,
            Schedule("", 0, corpus, 20, 1),
        )
        state, metrics = steps.step(TrainState(copied(params), None, np.float32(1), None), 0)
        return metrics["loss"], state.params

    jax.tree.map(partial(np.testing.assert_allclose, atol=2e-5), first_step(packed_steps), first_step(padded_steps))
