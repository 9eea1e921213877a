from dataclasses import replace

import numpy as np

from kpgan_jax.data.corpus import Reader, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.features import spelling
from kpgan_jax.features.lexicon import Lexicon, count_lexicon
from kpgan_jax.text.forms import NO_FORM
from kpgan_jax.training.disguises import in_unknown_language, without_forms


def featurised():
    document = Document(0, "Tabu search", "We try tabu search, 2 times.", ("tabu search", "graphs"))
    corpus = encode_documents([document] * 200, max_phrase_tokens=6, reader=Reader("terms", forms=True))
    lexicon = replace(count_lexicon(corpus), documents=[0])
    return corpus.with_features(lexicon.features(corpus), None, spelling.spelling_features(corpus))


def test_a_document_in_an_unknown_language_keeps_its_marks_and_its_phrases_and_has_no_counts():
    corpus = featurised()
    unknown = Lexicon([0], {}, {}).features(corpus)
    batch = in_unknown_language(corpus, 0.3, np.random.default_rng(1))
    changed = [row for row in range(200) if (batch.sources[row] != corpus.sources[row]).any()]
    assert 40 < len(changed) < 80
    row = changed[0]
    is_new = batch.sources[row] >= len(corpus.words)
    assert {".", ",", "2", "<eos>"} <= set(corpus.spell(batch.sources[row][~is_new].tolist())) and is_new[:2].all()
    assert batch.targets[row][:2].tolist() == batch.sources[row][:2].tolist() == batch.sources[row][5:7].tolist()
    assert np.array_equal(batch.lexical[row][is_new], unknown[row][is_new])
    assert (batch.spelling[row][0, spelling.AFFIXES] != corpus.spelling[row][0, spelling.AFFIXES]).all()
    assert np.array_equal(batch.spelling[row][0, spelling.AFFIXES], batch.spelling[row][5, spelling.AFFIXES])
    assert np.array_equal(corpus.lexical.values, featurised().lexical.values)


def test_a_document_loses_all_of_its_forms_or_none():
    corpus = featurised()
    batch = without_forms(corpus, 0.3, np.random.default_rng(0))
    is_bare = [(batch.spelling[row][:, spelling.FORM] == NO_FORM).all() for row in range(200)]
    assert 40 < sum(is_bare) < 80
    assert all(bare or np.array_equal(batch.spelling[row], corpus.spelling[row]) for row, bare in enumerate(is_bare))
