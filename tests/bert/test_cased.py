"""A cased BERT gets the text's capitals, unless its model was trained without them."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kpgan_jax
from kpgan_jax.bert.loading import find_bert, load_bert
from kpgan_jax.bert.options import CASE_FILE, mark_if_cased
from kpgan_jax.bert.pieces import WordPieces
from kpgan_jax.data.corpus import Reader, encode_documents
from kpgan_jax.data.documents import Document, Tokenised
from kpgan_jax.data.windows import in_windows
from kpgan_jax.features.frozen_bert import FrozenBert
from kpgan_jax.pipeline.candidates import Candidate
from kpgan_jax.pipeline.rescoring import Rescorer
from kpgan_jax.preparation.corpora import prepare
from kpgan_jax.text.capitals import SourceCase

PAPER = "On tabu search. We study cache design."


def corpus_of(*texts):
    return encode_documents((Document(0, None, text) for text in texts), reader=Reader(capitals=True))


@pytest.fixture(scope="module")
def cased_bert(tiny_bert, tmp_path_factory):
    """The tiny BERT with `On`, `We` and `Tabu` in the place of three digits. Only its pieces show that it is cased."""
    folder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("cased") / "bert")
    pieces = (folder / "vocab.txt").read_text().split("\n")
    cased = {"0": "On", "1": "We", "2": "Tabu"}
    (folder / "vocab.txt").write_text("\n".join(cased.get(piece, piece) for piece in pieces))
    return folder


@pytest.fixture
def kept(cased_bert, tmp_path):
    """A new run's copy of it."""
    mark_if_cased(folder := shutil.copytree(cased_bert, tmp_path / "kept"))
    return folder


def test_a_corpus_gives_its_tokens_back_with_their_capitals():
    document = Document(0, "<i>LiDAR</i> in İzmir", "McCoy's Œuvre, ΟΔΟΣ, STRAẞE, ＧＰＴ-4")
    corpus = encode_documents([Document(0, None, "A"), document], reader=Reader(capitals=True)).take(np.array([1]))
    expected = "LiDAR in İzmir . McCoy 's Œuvre , ΟΔΟΣ , STRAßE , GPT <digit>"
    assert corpus.source_tokens(0, cased=True) == tuple(expected.split())


@given(st.text(), st.booleans())
def test_every_token_has_its_capitals(text, pretokenised):
    document = Document(0, text, text * 9, pretokenised=pretokenised)
    assert [token.lower() for token in Tokenised(document).cased()] == document.tokens()
    assert len(encode_documents([document], reader=Reader(capitals=True)).capitals[0]) == len(document.tokens()) + 1


def test_the_windows_of_a_long_document_keep_their_capitals():
    windows, _ = in_windows(encode_documents([Document(0, "WHO", "Ab cD ef " * 500)], reader=Reader(capitals=True)))
    words = [set(windows.source_tokens(row, cased=True)) for row in range(len(windows))]
    assert len(words) > 1 and all(found == {"WHO", ".", "Ab", "cD", "ef"} for found in words)


def test_a_phrase_takes_its_capitals_from_the_document():
    spell = SourceCase("New York has new and new BERT . Graphs , graphs".split()).spell
    phrases = ["new york", "new bert", "york model", "graphs"]
    assert [" ".join(spell(tuple(text.split()))) for text in phrases] == [
        "New York",
        "new BERT",
        "York model",
        "graphs",
    ]


@pytest.mark.parametrize(
    ("is_cased", "options", "reads_case"),
    [
        (True, {}, True),
        (False, {}, False),
        (True, {"do_lower_case": True}, False),
        (False, {"do_lower_case": False}, True),
    ],
)
def test_a_bert_is_cased_by_its_options_or_else_by_its_pieces(
    tiny_bert, cased_bert, tmp_path, is_cased, options, reads_case
):
    folder = shutil.copytree(cased_bert if is_cased else tiny_bert, tmp_path / "bert")
    (folder / "tokenizer_config.json").write_text(json.dumps(options | {"strip_accents": not reads_case}))
    mark_if_cased(find_bert(str(folder)))
    assert load_bert(folder).reads_case == reads_case


def test_real_and_generated_lists_get_the_same_capitals(kept):
    bert, real = load_bert(kept), Document(0, None, "We study Tabu search", ("TABU Search",))
    corpus, pieces = encode_documents([real], max_phrase_tokens=6, reader=Reader(capitals=True)), bert.pieces()
    first, second = pieces.passages(pieces.source(corpus, 0), [corpus.gold(0), [("tabu", "search")]])
    read = " ".join(map(bert.tokeniser.id_to_token, first.document + first.phrases))
    assert first == second and read == "[CLS] We study Tabu search [SEP] Tabu search [SEP]"


def test_the_phrase_discriminator_finds_a_phrase_among_cased_pieces(kept):
    bert = load_bert(kept)
    rescorer = Rescorer(kpgan_jax.recipe(d_lists_phrases=True), bert, "float32")
    passage = rescorer.passage(corpus_of("We study Tabu search"), 0, [Candidate(("tabu",), "tabu", 1)])
    inputs = rescorer.pad([passage], 1)
    pieces = np.array([bert.tokeniser.id_to_token(piece) for piece in inputs.bert.ids[0]])
    assert [list(pieces[group]) for group in inputs.groups[0, 0]] == [["Tabu"], ["Tabu"]]


def test_only_a_marked_copy_has_features_that_depend_on_case(kept, cased_bert):
    shutil.copytree(cased_bert, earlier := kept.with_name("earlier"))
    (earlier / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    for folder, differs in ((kept, True), (earlier, False)):
        frozen = FrozenBert(folder, 1, "float32")
        upper, lower = (frozen.features(corpus_of(text), cached=True).values for text in ("We study", "we study"))
        assert np.array_equal(upper, lower) != differs


def test_prepared_data_has_its_capitals_when_it_comes_from_the_cache(toy_settings):
    prepare(kpgan_jax.recipe("catseq", train=toy_settings["train"], remove_duplicates=False))
    for _ in range(2):
        data = prepare(kpgan_jax.recipe("lancioni", **toy_settings), for_bert_reward=True)
        assert data.train.source_tokens(0, cased=True)[0] == data.valid.source_tokens(0, cased=True)[0] == "On"


def test_a_model_keeps_reading_as_it_was_trained(toy_settings, cased_bert, tmp_path, monkeypatch):
    openings, source = set(), WordPieces.source

    def watched(pieces, corpus, row):
        openings.add(source(pieces, corpus, row)[0])
        return source(pieces, corpus, row)

    def openings_in(call):
        openings.clear()
        call()
        return set(openings)

    monkeypatch.setattr(WordPieces, "source", watched)
    short = {"train": toy_settings["train"], "mle_epochs": 0, "gan_iterations": 0}
    settings = toy_settings | {"bert": cased_bert, "context_bert": cased_bert, "d_frozen_layers": 1, "beam_size": 4}
    config = kpgan_jax.recipe(workdir=tmp_path / "run", **settings | {"mle_epochs": 1, "gan_iterations": 1})
    assert openings_in(lambda: kpgan_jax.api.fit(config)) == {"On"}
    kpgan_jax.export(tmp_path / "run", model := tmp_path / "model", 1)
    assert openings_in(lambda: kpgan_jax.load(model).predict(PAPER)) == {"On"}
    tuned = kpgan_jax.recipe(init_from=model, workdir=tmp_path / "tuned", **short)
    assert openings_in(lambda: kpgan_jax.api.fit(tuned)) == {"On"}

    for mark in model.glob(f"*/{CASE_FILE}"):  # as release 0.2 wrote it
        mark.unlink()
    assert openings_in(lambda: kpgan_jax.load(model).predict(PAPER)) == {"on"}
    tuned = kpgan_jax.recipe(init_from=model, workdir=tmp_path / "tuned-earlier", **short)
    assert openings_in(lambda: kpgan_jax.api.fit(tuned)) == {"on"}
