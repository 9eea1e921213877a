import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer

from kpgan_jax.data.documents import Document, Layout, Tokenised
from kpgan_jax.formats.readers import read_documents
from kpgan_jax.locations.lookup import locate
from kpgan_jax.text.phrases import StemmedSource, gold_tokens, order_phrases, phrase_tokens
from kpgan_jax.text.stems import stem
from kpgan_jax.text.tokens import CHAN, CONTROL_TOKENS, Offsets

TEXT = st.text() | st.text("ab n't.,1 5-+#<>()_é\u0301\n\x1c’İßﷺ", max_size=30)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Non-uniform C++ code (v2): 3.9% in 2014.", "non uniform c code ( v2 ) 3.9 % in <digit> ."),
        ("We cannot, e.g., use Bayes' rule; it's slow", "we can not , e.g. , use bayes ' rule it 's slow"),
        ("Schrödinger bridges for β-decay", "schrödinger bridges for β decay"),
        ("Schro\u0308dinger’s ﬁlter", "schrödinger 's filter"),
        ("हिन्दी text\r\non\tlines", "हिन्दी text on lines"),
        ("?! 🙂", ""),
    ],
)
def test_known_tokens(text, tokens):
    assert CHAN(text) == tokens.split()


@given(TEXT)
def test_each_token_is_one_word_with_a_span_that_spells_it(text):
    tokens, offsets = CHAN(text), Offsets(text)
    spans = [offsets[index] for index in range(len(offsets))]
    assert len(tokens) == len(spans) and " ".join(tokens).split() == tokens
    assert all(before[1] <= after[0] for before, after in zip(spans, spans[1:], strict=False))
    for token, (start, end) in zip(tokens, spans, strict=True):
        if text[start:end].isascii() and text[start:end].isalpha():
            assert token == text[start:end].lower()


@given(TEXT, TEXT, st.booleans())
def test_a_document_has_a_span_for_each_token(title, body, pretokenised):
    document = Document(0, title, body, pretokenised=pretokenised)
    layout = Layout(document)
    for index, token in enumerate(document.tokens()):
        start, end = layout.origin(layout.span(index))
        spelled = document.text[start:end]
        assert token == (spelled.lower() or ".") or not spelled.isascii() or not (spelled.isalpha() or spelled == "")


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Sparse coding. We study it.", "Sparse coding."),
        ("Sparse coding\n\nwe study it", "Sparse coding"),
        ("A line that is\nwrapped by J. Doe. Then more.", None),
        ("no second sentence.", None),
    ],
)
def test_an_opening_is_taken_for_a_missing_title(text, title):
    document = Document(0, None, text).with_guessed_title()
    assert document.title == title and document.text.split() == text.split() and len(document.text) == len(text)


def test_raw_text_cannot_hold_control_tokens():
    assert not set(CHAN(" ".join(CONTROL_TOKENS))) & set(CONTROL_TOKENS)


def test_agreement_with_chans_tokens(real_data):
    raw, chans = (
        read_documents(locate(str(real_data / "tokeniser" / name), "")) for name in ("raw.jsonl", "*_src.txt")
    )
    pairs = list(zip(raw, chans, strict=True))
    assert sum(Tokenised(ours).title == Tokenised(theirs).title for ours, theirs in pairs) >= 985
    assert sum(ours.tokens() == theirs.tokens() for ours, theirs in pairs) >= 830  # Chan's has extra text in 142


SUFFIXES = "s es ies ied eed ed ing y ly ally logy ational ization fully ness ical ement ion tion e ll ive able".split()


@given(st.text("abeilostuyz", max_size=6), st.lists(st.sampled_from(SUFFIXES), max_size=2))
def test_stems_are_nltks(root, suffixes):
    word = root + "".join(suffixes)
    assert stem(word) == PorterStemmer().stem(word)


def test_stems_of_real_words_are_nltks(real_data):
    words = {word for path in real_data.glob("benchmarks/*/*_src.txt") for word in path.read_text().split()}
    reference = PorterStemmer()
    assert len(words) > 10_000 and [word for word in words if stem(word) != reference.stem(word)] == []


def test_presence_is_by_whole_stems():
    source = StemmedSource(CHAN("Partial sensor networks and a sensor network"))
    assert "art" not in source and "sensor network" in source
    assert list(source.occurrences("sensor network")) == [1, 5]


def test_phrases_are_ordered_by_first_occurrence_then_absent():
    phrases = [("theory",), ("tabu", "search"), ("graphs",), ("tabu", "search"), ("art",)]
    ordered = order_phrases(CHAN("A partial graph for tabu search"), phrases)
    assert ordered == ([("graphs",), ("tabu", "search")], [("theory",), ("art",)])


def test_gold_loses_its_gloss_and_predictions_keep_placeholders():
    assert gold_tokens("Support vector machine (SVM)", False) == ("support", "vector", "machine")
    assert gold_tokens("(SVM)", False) == ("svm",)
    assert phrase_tokens("<digit> real-time <unk>", False) == ("<digit>", "real", "time", "<unk>")
