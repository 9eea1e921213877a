from dataclasses import replace

import numpy as np
import pytest

from kpgan_jax import recipe
from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.features.lexicon import count_lexicon
from kpgan_jax.features.vocabulary import build_vocabulary

DOCUMENTS = [
    Document(0, "Tabu search", "tabu search on graphs", ("tabu search", "graph")),
    Document(1, "Graphs", "a graph and a tabu search", ("graph", "theory")),
    Document(2, "Caches", "a search in caches", ("caches", "theory")),
]


def encode(documents):
    return encode_documents(documents, max_phrase_tokens=6, source_spelling=True)


def test_counts():
    lexicon = count_lexicon(encode(DOCUMENTS))
    assert lexicon.stems["search"] == [3, 1]
    assert lexicon.phrases == {"cach": [1, 1], "graph": [2, 2], "tabu search": [2, 1]}
    features = lexicon.features(encode_documents([Document(0, None, "tabu tabu search graph")])).values
    assert (features[:, [14, 16, 18]] > 0).tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert count_lexicon(encode(DOCUMENTS), least=2).phrases == {"graph": [2, 2]}


def test_counts_add_up_and_no_document_is_counted_twice():
    base = count_lexicon(encode(DOCUMENTS[:2]))
    assert count_lexicon(base.uncounted(encode(DOCUMENTS)), base=base) == count_lexicon(encode(DOCUMENTS))


@pytest.mark.parametrize("labels", [(), ("search",), ("on graphs", "tabu")])
@pytest.mark.parametrize("least", [1, 2])
def test_a_training_documents_features_do_not_depend_on_its_own_labels(labels, least):
    corpora = encode(DOCUMENTS), encode([replace(DOCUMENTS[0], keyphrases=labels), *DOCUMENTS[1:]])
    first, second = (count_lexicon(corpus, least).features(corpus, least) for corpus in corpora)
    assert np.array_equal(first[0], second[0]) and (least > 1 or not np.array_equal(first[1], second[1]))


def test_a_new_document_gets_the_same_features_with_and_without_labels():
    lexicon, new = count_lexicon(encode(DOCUMENTS)), [Document(0, "Search", "tabu search", ("tabu search",))]
    assert np.array_equal(lexicon.features(encode(new)).values, lexicon.features(encode_documents(new)).values)


def test_present_targets_take_the_sources_spelling():
    assert encode(DOCUMENTS).gold(0) == [("tabu", "search"), ("graphs",)]


def test_only_words_of_several_keyphrases_can_be_generated_and_rare_words_are_unknown():
    vocabulary = build_vocabulary(encode(DOCUMENTS), recipe(min_word_count=4, min_output_count=2))
    assert vocabulary.words[6 : vocabulary.outputs] == ["graphs", "theory"]
    assert vocabulary.words[vocabulary.outputs :] == ["search", "tabu"]
