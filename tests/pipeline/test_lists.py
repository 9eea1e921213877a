"""Which phrases make a list: overlaps, `absent`, `min_score`, whole papers and scripts that cannot be read."""

import logging
from dataclasses import replace

import pytest

import kpgan_jax
from kpgan_jax.config.requests import ListRequest
from kpgan_jax.config.sections import DecodingSettings
from kpgan_jax.data.corpus import Reader, encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.pipeline.candidates import Candidate, CandidateTable
from kpgan_jax.pipeline.overlaps import overlap
from kpgan_jax.pipeline.scripts import ScriptCheck
from kpgan_jax.pipeline.selection import rankings
from kpgan_jax.pipeline.spelling import Speller
from kpgan_jax.pipeline.stages import Pipeline
from kpgan_jax.pipeline.whole_papers import merge_windows
from kpgan_jax.text.stems import stem_phrase
from kpgan_jax.text.tokens import CHAN, TERMS

PAPER = Document(0, None, "E. coli and IL-6 in a support vector machine (SVM) for type 2 diabetes, not type 1 diabetes")
SCORES = {
    "diabetes": 0.6,
    "type 2 diabetes": 0.5,
    "coli": 0.34,
    "e. coli": 0.33,
    "support vector machine": 0.33,
    "svm": 0.32,
    "il 6": 0.3,
    "covid 19": 0.1,
    "命 名": 0.05,
    "type 1 diabetes": 0.01,
}


def candidate(text, score=0.0):
    return Candidate(tuple(text.split()), stem_phrase(text.split()), score)


def ranked(*windows):
    corpus = encode_documents([PAPER] * len(windows), reader=Reader("terms"))
    return list(
        rankings(CandidateTable.of_lists(corpus, [[candidate(*item) for item in of.items()] for of in windows]))
    )


def chosen(overlap_score=0.35, **request):
    pipeline = Pipeline(None, None, DecodingSettings(overlap_score=overlap_score))
    speller = Speller(PAPER, TERMS, {"covid 19": "COVID-19"})
    return [phrase.text for phrase in pipeline.spell(speller, ranked(SCORES)[0], ListRequest(**request))]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("pathway", "pathway interaction database", True),
        ("neural networks", "deep neural network", True),
        ("svms", "support vector machines", True),
        ("iot", "internet of things", True),
        ("dna", "deoxyribonucleic acid", False),
        ("cell", "cellular automata", False),
        ("type 1 diabetes", "type 2 diabetes", False),
    ],
)
def test_overlaps(first, second, expected):
    assert overlap(candidate(first), candidate(second)) == overlap(candidate(second), candidate(first)) == expected


def test_of_two_overlapping_phrases_the_fuller_one_stays_unless_both_are_likely():
    assert chosen() == ["diabetes", "type 2 diabetes", "E. coli", "support vector machine", "IL-6"]
    assert {"coli", "SVM"} < set(chosen(overlap_score=0.0))


def test_top_k_passes_over_overlaps_while_there_are_other_phrases():
    assert chosen(top_k=6) == [*chosen(), "COVID-19"]
    assert len(chosen(top_k=10)) == 10


def test_absent_phrases_come_beside_the_present_ones_as_authors_spell_them():
    assert chosen(absent=0) == chosen()
    assert chosen(absent=2) == chosen(absent=9) == [*chosen(), "COVID-19", "命名"]
    assert chosen(absent=1, top_k=1) == ["diabetes", "COVID-19"]


def test_min_score_only_filters():
    assert chosen(min_score=0.5) == ["diabetes", "type 2 diabetes"]
    assert chosen(min_score=0.08, absent=2) == [*chosen(), "COVID-19"]


@pytest.mark.parametrize("wrong", [{"absent": -1}, {"min_score": 1.5}, {"min_score": float("nan")}])
def test_a_wrong_request_is_refused(wrong):
    with pytest.raises(kpgan_jax.UsageError, match=next(iter(wrong))):
        ListRequest(**wrong)


def test_in_a_whole_paper_the_opening_counts_most_and_scores_stay_chances():
    windows = ranked({"il 6": 0.5}, {"e. coli": 0.5}, {"svm": 0.5}, {"covid 19": 0.5})
    merged = merge_windows(windows, 9, are_chances=True)
    assert [merged.candidate(place).stems for place in merged.places if merged.is_present[place]] == [
        "il 6",
        "e. coli",
        "svm",
    ]
    assert 1 > merged.scores[0] and merged.scores == sorted(merged.scores, reverse=True) and merged.scores[-1] > 0


def test_a_script_without_spaces_is_read_only_by_a_model_that_knows_it(caplog):
    chinese, thai = (Document(7, None, text) for text in ("命名实体识别是基础任务", "การเรียนรู้เชิงลึก"))
    knows = ScriptCheck(list("命名实体识别是"))
    assert knows.passes(chinese, chinese.tokens(TERMS))
    russian = Document(0, None, "Глубокое обучение, or 深度学习, for text")
    assert ScriptCheck([]).passes(russian, russian.tokens(CHAN)) and not caplog.records
    with caplog.at_level(logging.WARNING):
        assert not knows.passes(chinese, chinese.tokens(CHAN))
        assert not ScriptCheck([]).passes(chinese, chinese.tokens(TERMS))
        assert not any(knows.passes(replace(thai, id=row), thai.tokens(TERMS)) for row in range(20))
    assert len(caplog.messages) == 6 and caplog.messages[0].startswith("document 7: no keyphrases, since")
