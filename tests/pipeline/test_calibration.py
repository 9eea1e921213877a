import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.features.neighbours import Neighbours, _largest, remember
from kpgan_jax.pipeline.calibration import PRIOR, fit_weights, gather_evidence, rerank
from kpgan_jax.pipeline.candidates import Candidate, CandidateTable
from kpgan_jax.pipeline.selection import best_length, least_by_expected_f1, rankings
from kpgan_jax.pipeline.voting import with_votes
from kpgan_jax.pipeline.whole_papers import merge_windows
from kpgan_jax.text.phrases import StemmedSource
from kpgan_jax.text.stems import stem_phrase


def candidates(**scores):
    return [Candidate(tuple(name.split("_")), stem_phrase(name.split("_")), score) for name, score in scores.items()]


def corpus_of(*pairs):
    return encode_documents([Document(0, None, text, labels) for text, labels in pairs], max_phrase_tokens=6)


def test_the_fit_recovers_known_weights_and_falls_back_on_the_prior():
    random = np.random.default_rng(0)
    table, weights = random.normal(size=(20_000, len(PRIOR))), np.linspace(-1, 1, len(PRIOR))
    fitted = fit_weights(table, random.random(20_000) < expit(table @ weights))
    assert list(fitted.values()) == pytest.approx(weights, abs=0.07)
    assert fit_weights(table[:0], np.zeros(0)) == pytest.approx(PRIOR)


def test_reranking_orders_by_joint_probability():
    first, second = candidates(x=0.5, y=0.25)
    evidence = gather_evidence(
        CandidateTable.of_lists(corpus_of(("x y", ())), [[first, second._replace(logit=np.log(9))]])
    )
    (ranked,) = rerank(evidence, {"share": 1, "present_discriminator": 1})
    assert [(item.stems, item.score) for item in ranked] == [("y", pytest.approx(0.75)), ("x", pytest.approx(0.5))]


def test_the_length_follows_the_document():
    assert best_length([0.9, 0.8, 0.2, 0.1]) == 2  # 1.7 / 4 against 1.9 / 5
    assert best_length([0.2, 0.2, 0.2, 0.18]) == 4
    assert best_length([]) == 0
    found = candidates(x=0.9, absent=0.85, y=0.8, other=0.5, z=0.1)
    (ranking,) = rankings(CandidateTable.of_lists(corpus_of(("x y z", ())), [found]))
    assert least_by_expected_f1(ranking) == 0.8


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=20))
def test_a_phrase_is_kept_just_if_its_chance_beats_half_the_expected_f1(scores):
    scores = sorted(scores, reverse=True)
    length = best_length(scores)
    half = sum(scores[:length]) / (length + sum(scores))
    assert scores[length - 1] >= half - 1e-9 and all(score <= half + 1e-9 for score in scores[length:])


def test_windows_merge_by_root_mean_square():
    found = [candidates(x=0.8, y=0.5), candidates(y=0.5), candidates(y=0.5), candidates(y=0.5)]
    windows = CandidateTable.of_lists(corpus_of(("a", ()), ("b", ()), ("y", ()), ("c", ())), found)
    merged = merge_windows(rankings(windows), 5, are_chances=False)
    assert [merged.candidate(place)[1:3] for place in merged.places] == [("y", 0.5), ("x", pytest.approx(0.4))]
    assert merged.is_present == [True, False]


TRAINING = (
    ("tabu moves on graphs", ("heuristics", "graphs")),
    ("cache lines and ways", ("memory",)),
    ("other", ("x",)),
)


def test_the_nearest_documents_propose_their_absent_keyphrases_and_vote_for_present_ones():
    neighbours, new = remember(corpus_of(*TRAINING), 8, 1), corpus_of(("tabu graphs", ()), ("", ()), ("unknown", ()))
    for memory in (neighbours, Neighbours.of_arrays(neighbours.arrays())):
        found = list(with_votes(memory, CandidateTable.of_lists(new, [candidates(graphs=0.5), [], []]), 0))
        assert found == [
            [Candidate(("graphs",), "graph", 0.5, 1.0), Candidate(("heuristics",), "heurist", 0.0, 1.0)],
            [],
            [],
        ]


def test_a_memory_grows_and_keeps_what_it_had():
    grown = remember(corpus_of(("zeolite pores", ("catalysis",))), 8, 1, remember(corpus_of(*TRAINING), 8, 1))
    votes = grown.votes(corpus_of(("zeolite", ()), ("cache", ())), 5)
    assert [grown.phrases[column] for column in votes.indices] == ["catalysis", "memory"]
    assert votes.sum(1).tolist() == [1, 1]


def test_an_absent_phrase_of_both_keeps_its_score_and_place_and_takes_the_neighbours_spelling():
    found = CandidateTable.of_lists(corpus_of(("tabu moves", ())), [candidates(heuristic=0.3, tabu=0.2)])
    (voted,) = with_votes(remember(corpus_of(*TRAINING), 8, 1), found, 0)
    assert [item[::2] for item in voted] == [
        (("heuristics",), 0.3, None),
        (("tabu",), 0.2, None),
        (("graphs",), 0, None),
    ]


PHRASES = st.lists(st.sampled_from(["graph", "graphs", "tabu", "search", "z"]), min_size=1, max_size=4)


@given(st.lists(st.tuples(PHRASES, st.lists(PHRASES, max_size=4)), min_size=1, max_size=3))
def test_the_table_tells_presence_and_identity_as_the_stems_do(documents):
    corpus = corpus_of(*((" ".join(words), ()) for words, _ in documents))
    ranked = [[Candidate(tuple(words), stem_phrase(words), 0.5) for words in phrases] for _, phrases in documents]
    table = CandidateTable.of_lists(corpus, ranked)
    named = [(row, item.stems) for row, found in enumerate(ranked) for item in found]
    assert list(table) == ranked
    assert table.is_present.tolist() == [stems in StemmedSource(documents[row][0]) for row, stems in named]
    assert len(set(named)) == len(set(table.keys.tolist())) == len(set(zip(named, table.keys.tolist(), strict=True)))


@given(st.integers(0, 5000), st.floats(0, 1), st.integers(0, 9))
def test_the_voters_are_the_most_similar_of_any_number_of_documents(size, share, seed):
    random = np.random.default_rng(seed)
    similarities = random.integers(1, 500, size) * (random.random(size) < share**4)
    places, values = _largest(similarities, 100)
    assert values.tolist() == similarities[places].tolist() == sorted(filter(None, similarities), reverse=True)[:100]
