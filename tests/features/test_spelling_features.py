import numpy as np

from kpgan_jax.data.corpus import Reader, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.data.duplicates import find_duplicates, in_chans_words
from kpgan_jax.features import spelling
from kpgan_jax.features.usage import count_spellings

TERMS = Reader("terms", forms=True)


def test_unseen_words_share_the_ids_of_their_endings_and_numbers_those_of_all_numbers():
    corpus = encode_documents([Document(0, None, "zorblitis quenitis zorblase 12 99 , 命")], reader=TERMS)
    features = spelling.spelling_features(corpus).values
    first, same_end, same_start, number, other_number = features[:5, spelling.AFFIXES]
    assert (first == same_end).tolist() == [False, True, True]
    assert (first == same_start).tolist() == [True, False, False]
    assert number.tolist() == other_number.tolist()
    assert spelling.is_of_a_language(features[:-1]).tolist() == [True, True, True, False, False, False, True]
    assert 0 <= features.min() and features.max() < spelling.SPELLING_IDS


def test_a_keyphrase_is_spelled_as_its_authors_do_less_the_capitals_of_a_journals_style():
    lists = [
        ("COVID-19", "Climate Change", "Escherichia coli", "mRNA vaccines", "Rare-Term"),
        ("COVID-19 (disease)", "Climate Change", "Escherichia coli", "mRNA Vaccines"),
        ("Covid 19", "climate change", "Escherichia Coli", "mRNA vaccine"),
    ]
    corpus = encode_documents(
        [Document(0, None, "text", phrases) for phrases in lists], max_phrase_tokens=6, reader=TERMS
    )
    assert count_spellings(corpus, 2, {"kept": "KEPT"}) == {
        "covid 19": "COVID-19",
        "escherichia coli": "Escherichia coli",
        "mrna vaccin": "mRNA vaccines",
        "kept": "KEPT",
    }


def test_a_raw_document_duplicates_its_tokenised_copy_whatever_its_own_tokens():
    test = Document(0, "web <digit> a survey of c .", "one abstract .", pretokenised=True)
    raw = [Document(1, title, body) for title, body in [("Web 3: a survey of C++", "x y"), ("Web 3: a list", "z w")]]
    corpus = in_chans_words(encode_documents([test, *raw], reader=TERMS))
    assert np.flatnonzero(find_duplicates(corpus, 1)).tolist() == [1]
