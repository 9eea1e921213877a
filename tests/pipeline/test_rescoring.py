import numpy as np

from kpgan_jax import recipe
from kpgan_jax.bert.loading import load_bert
from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.pipeline.candidates import Candidate
from kpgan_jax.pipeline.rescoring import Rescorer
from kpgan_jax.text.stems import stem_phrase

SOURCE = encode_documents([Document(0, None, "we ab tabu search and ab")])
CANDIDATES = [Candidate(tuple(text.split()), stem_phrase(text.split()), 0.1) for text in ("tabu search", "graph", "ab")]


def groups_by_rank(bert_folder, **settings):
    bert = load_bert(bert_folder)
    rescorer = Rescorer(recipe(**settings), bert, "float32")
    passage = rescorer.passage(SOURCE, 0, CANDIDATES)
    inputs = rescorer.pad([passage], 1)
    assert not inputs.groups[0, len(passage.ranks) :].any()
    pieces = np.array([bert.tokeniser.id_to_token(piece) for piece in inputs.bert.ids[0]])
    return {
        rank: [" ".join(pieces[group]) for group in inputs.groups[0, slot]] for slot, rank in enumerate(passage.ranks)
    }


def test_a_present_phrase_is_read_from_its_occurrences_their_ends_and_their_neighbours(tiny_bert):
    assert groups_by_rank(tiny_bert) == {
        0: ["tabu search", "tabu", "search", "##b and"],
        2: ["a ##b a ##b", "a a", "##b ##b", "we tabu and [SEP]"],
    }


def test_a_listed_phrase_is_read_from_its_own_pieces_and_its_occurrences(tiny_bert):
    expected = {0: ["tabu search", "tabu search"], 1: ["graph", ""], 2: ["a ##b", "a ##b a ##b"]}
    assert groups_by_rank(tiny_bert, d_lists_phrases=True) == expected


def test_a_phrase_beyond_what_bert_reads_is_not_rescored(tiny_bert):
    rescorer = Rescorer(recipe(bert_max_tokens=8), load_bert(tiny_bert), "float32")
    corpus = encode_documents([Document(0, None, "we study tabu search and on ab")])
    assert rescorer.passage(corpus, 0, CANDIDATES).ranks == [0]
