import numpy as np
import pytest
from scipy.special import expit

from kpgan_jax import recipe
from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.decoding.ranking import Candidate
from kpgan_jax.judging import EVIDENCE, PhraseJudge, fit_weights, rerank
from kpgan_jax.models.bert import load_bert
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.training.validation import choose_cut


def candidates(**scores):
    return [Candidate(tuple(name.split("_")), stem_phrase(name.split("_")), score) for name, score in scores.items()]


def test_each_candidate_is_read_from_its_own_pieces_and_its_occurrences(tiny_bert):
    bert = load_bert(tiny_bert)
    judge = PhraseJudge(recipe(), bert)
    hearing = judge.hear("we ab tabu search and ab".split(), candidates(tabu_search=0.9, graph=0.5, ab=0.1))
    inputs = judge.pad([hearing], 1)

    def pieces(groups):
        return [" ".join(map(bert.tokeniser.id_to_token, inputs.bert.ids[0, group > 0])) for group in groups[0, :4]]

    assert pieces(inputs.own) == ["tabu search", "graph", "a ##b", ""]
    assert pieces(inputs.occurrences) == ["tabu search", "", "a ##b a ##b", ""]
    assert inputs.bert.segments[0, inputs.own[0].any(0)].all()


def test_the_fit_recovers_known_weights():
    random = np.random.default_rng(0)
    evidence, weights = random.normal(size=(20_000, len(EVIDENCE))), np.linspace(-1, 1, len(EVIDENCE))
    assert fit_weights(evidence, random.random(20_000) < expit(evidence @ weights)) == pytest.approx(weights, abs=0.06)


def test_reranking_orders_by_joint_probability():
    (ranked,) = rerank([candidates(a=0.9, b=0.1)], [np.array([[0.0], [np.log(3)]])], [1.0])
    assert [(item.stems, item.score) for item in ranked] == [("b", pytest.approx(0.75)), ("a", 0.5)]


def test_the_cut_falls_between_right_and_wrong_candidates():
    valid = encode_documents([Document(0, None, "x y z", ("x", "y"))], max_phrase_tokens=6)
    assert 0.2 < choose_cut(valid, [candidates(x=0.9, y=0.4, z=0.2)]) <= 0.4
