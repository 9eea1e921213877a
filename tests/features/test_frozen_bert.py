import numpy as np
import pytest
from numpy.testing import assert_allclose

from kpgan_jax.bert.loading import load_bert
from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.features.frozen_bert import FrozenBert


@pytest.fixture(scope="module")
def frozen(tiny_bert):
    return FrozenBert(tiny_bert, 1, "float32")


def corpus_of(*texts):
    return encode_documents(Document(0, None, text) for text in texts)


def test_a_words_features_are_the_mean_of_its_pieces_states(frozen, tiny_bert):
    bert = load_bert(tiny_bert)
    states = bert.model(np.array([bert.tokeniser.encode("we abc study").ids]), params=bert.weights())[0][0]
    features = frozen.features(corpus_of("", "on a longer batch mate", "we abc study"), cached=False)
    assert_allclose(features[2], [states[1], states[2:5].mean(0), states[5], 0 * states[0]], atol=2e-3)


def test_a_long_document_is_read_in_windows_and_the_cache_changes_nothing(frozen):
    corpus = corpus_of("graph " * 510 + "tabu search", "tabu search", "x" * 99 + " y")
    features = frozen.features(corpus, cached=False)
    assert_allclose(features[0][510:], features[1], atol=2e-3)
    assert features[0][:-1].any(axis=1).all()
    for _ in range(2):
        assert np.array_equal(frozen.features(corpus, cached=True).values, features.values)
