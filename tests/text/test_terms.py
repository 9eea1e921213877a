import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpgan_jax.data.documents import Document, Layout, Tokenised
from kpgan_jax.text.forms import FORMS, NO_FORM, forms_of
from kpgan_jax.text.phrases import gold_tokens
from kpgan_jax.text.tokens import CONTROL_TOKENS, TERMS, Offsets, joined_tokens

TEXTS = st.text(st.sampled_from("aB2é命ก้ \n.,-–—+#*'’:\"()。，_/%İß") | st.characters(codec="utf-8"), max_size=40)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("IL-6 in type 2 diabetes", "il 6 in type 2 diabetes"),
        ("C, C++ and C#; CD4+ cells, A* search", "c , c++ and c# ; cd4+ cells , a* search"),
        ("PM2.5 and IEEE 802.11p cost 10,000.", "pm2.5 and ieee 802.11p cost 10,000 ."),
        ("E. coli on .NET (ASP.NET)", "e. coli on .net ( asp.net )"),
        ("It ends.Then more", "it ends . then more"),
        ("Deep? “Social” networks: a view — and - more", 'deep ? " social " networks : a view — and — more'),
        ("Navier–Stokes and/or Crohn’s", "navier stokes and or crohn 's"),
        ("l'évaluation d’un modèle", "l évaluation d un modèle"),
        ("基于BERT的识别，很好。", "基 于 bert 的 识 别 , 很 好 ."),
        ("ＧＰＴ４と言語", "gpt4 と 言 語"),
    ],
)
def test_terms_stay_whole_and_boundaries_are_tokens(text, tokens):
    assert TERMS(text) == tokens.split()


@given(TEXTS, TEXTS)
def test_every_token_has_a_span_a_form_and_a_cased_spelling(title, body):
    document = Document(0, title, body)
    text = Tokenised(document, TERMS)
    assert all(token and token not in CONTROL_TOKENS for token in text.tokens)
    assert [token.lower() for token in text.cased()] == text.tokens == list(Layout(document, TERMS).tokens)
    assert len(text.forms()) == len(text.tokens) and max(text.forms(), default=0) < FORMS
    offsets = Offsets(body, tokeniser=TERMS)
    edges = [edge for token in range(len(offsets)) for edge in offsets[token]]
    assert edges == sorted(edges) and all(edge <= len(body) for edge in edges)


def test_forms_tell_case_and_joins_apart():
    firsts = [forms_of(text, TERMS)[0] for text in ("rna x", "Rna x", "RNA x", "mRNA x", "rna-x", "rna/x", "rna,")]
    assert len(set(firsts)) == len(firsts) and NO_FORM not in firsts
    assert forms_of("RNAs", TERMS) == forms_of("DNA", TERMS)
    assert set(Tokenised(Document(0, "A b", "C", pretokenised=True), TERMS).forms()) == {NO_FORM}


def test_a_gold_phrase_holds_no_boundary():
    assert gold_tokens('"Big" data: COVID-19 (virus)', False, TERMS) == ("big", "data", "covid", "19")


def test_characters_of_a_script_without_spaces_are_joined_without_them():
    assert joined_tokens(TERMS("命名实体 type 2")) == "命名实体 type 2"
    assert joined_tokens(["命名实体", "识别"]) == "命名实体 识别"  # words of tokenised input
