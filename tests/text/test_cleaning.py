import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpgan_jax.data.documents import Document, Layout, Tokenised
from kpgan_jax.pipeline.spelling import Speller
from kpgan_jax.text.cleaning import CleanText, clean
from kpgan_jax.text.edits import Edit, Revision
from kpgan_jax.text.phrases import gold_tokens, phrase_tokens
from kpgan_jax.text.stems import stem_phrase

MATHML = '<mml:math xmlns:mml="http://www.w3.org/1998/Math/MathML">\n <mml:mi>k</mml:mi>\n</mml:math>'
WRAPPED = r"\documentclass[12pt]{minimal} \usepackage{amsmath} \begin{document}$$k$$\end{document}"
MARKED_UP = [
    ("<i>k</i>-means of CO<SUB>2</SUB>", "k-means of CO2"),
    ("<jats:title>Aim</jats:title><jats:p>We try</jats:p>", "Aim We try"),
    ('<AbstractText Label="AIM">one<br/>two<br>three', "one two three"),
    ("<b><i>Results</i></b>Cats and <b>m</b>Health", "Results Cats and mHealth"),
    ("10<sup>6</sup> cells, the 4<sup>th</sup> R<sup>2</sup>", "10^6 cells, the 4th R2"),
    ("a<!-- <b> -->b <style>p {}</style><![CDATA[c]]>", "ab c"),
    ("<novel>cut <i>short", "<novel>cut short"),
    (f"top {MATHML}-means", "top k-means"),
    ("<math><semantics><mi>k</mi><annotation>k</annotation></semantics></math>-means", "k-means"),
    (f"<alternatives><tex-math>{WRAPPED}</tex-math>{MATHML}</alternatives>-means", "k-means"),
    ('a <inline-formula> <tex-math notation="LaTeX">$k$ </tex-math></inline-formula>-means', "a k-means"),
    ("Na&iuml;ve na&#239;ve na&#xEF;ve na&amp;amp;iuml;ve", "Naïve naïve naïve naïve"),
    ("R&amp;D at AT&amp;T; p &lt; 0.05&nbsp", "R&D at AT&T; p < 0.05"),
    ("&lt;p&gt;&amp;lt;i&amp;gt;k&amp;lt;/i&amp;gt;-means&lt;/p&gt;", "k-means"),
    ("the &lt;title&gt; of a List&lt;T&gt;", "the <title> of a List<T>"),
    (r"$k$-means, \(\ell_1\) and $$\alpha$$-helix", "k-means, ℓ1 and α-helix"),
    (r"CO$_2$ in $\mathcal{O}(n\log n)$ at 3$\times$3 or $10^{6}$", "CO2 in O(n log n) at 3×3 or 10^6"),
    (r"$5 buys $\frac{1}{2}$ of $ n $", "$5 buys 1/2 of n"),
    (f"{WRAPPED}-means", "k-means"),
    (r"Na\"{\i}ve Schr\"odinger {\'E}cole Erd\H{o}s Gau{\ss}", "Naïve Schrödinger École Erdős Gauß"),
    (r"\emph{in \textbf{vivo}} {\it E. coli}~\cite{a} R\&D 5\% {B}ayes", "in vivo E. coli R&D 5% Bayes"),
    (r"\pi-calculus, 2\texttimes{}2", "π-calculus, 2×2"),
    ("-LRB- LC -RRB- -lsb- 1 -rsb- f-LRB-x-RRB- ``so''", "( LC ) [ 1 ] f(x) “so”"),
    ("a ta-\nbu graph neu-\r\n  ral net-\nwork in col-\nor", "a tabu graph neural network in color"),
    ("zor-\nblat, zor-\nblat, NET-\nWORK, le dévelop-\npement", "zorblat, zorblat, NETWORK, le développement"),
    ("a distri- bution of hy\xad\nphens and hy\xadphens", "a distribution of hyphens and hyphens"),
    ("real-\ntime, web-\nbased, state-of-\nthe-art", "real-time, web-based, state-of-the-art"),
    ("dose-\ndependent, k-\nmeans, COVID-\n19, non-\nEuclidean", "dose-dependent, k-means, COVID-19, non-Euclidean"),
    ("immuno-\ntherapy, neu¬\nral, net-\n\nwork, hyper-\nEuclidean", "immunotherapy, neural, network, hyper-Euclidean"),
    ('in tumours<sup><xref ref-type="bibr" rid="b1">1</xref></sup> of cancer<sup>2</sup>', "in tumours of cancer 2"),
    ('<a title="a>b" download>x</a> <img src=a.png>y', "x y"),
    ("<math><mfrac><mn>1</mn><msup><mn>10</mn><mn>6</mn></msup></mfrac></math>", "1/10^6"),
    ("<math><mi>N</mi><mo>&it;</mo><mi>P</mi></math>, <math><mi>log</mi><mi>n</mi></math>", "NP, log n"),
    (r"\href{a.org}{tabu~search}\footnote{b} of {BERT} by Erd\H os, 5\,nm", "tabu search of BERT by Erdős, 5 nm"),
    (r"and\/or $>$93% of top$k$", "and/or >93% of topk"),
    ("a data-\nset is a data-set", "a data-set is a data-set"),
    ("a sun-\nroom is a sunroom", "a sunroom is a sunroom"),
]
PLAIN = [
    "p < 0.05 and n > 3, a<b and c>d, x<y>z",
    "List<T>, Map<K, V>, Set<B>, vector<int>, pair<a> and <drug, disease>, <digit>, <me@example.org>",
    "$5 to $10, $5-$10, US$5 or US$ 6, 5$/kg and 10$/kg, in $/kWh and $/MWh",
    "$HOME_DIR and $PATH_NAME",
    "rated $, $$, $$$",
    "AT&T, R&D; Q&A; a.org/?a=1&copy=2&amp=3",
    "pre- and post-test, pre-\nand post-test, two- to three-fold, a long- term plan, this - that",
    r"C:\data\alpha\new, and\or, it\'s \"a word\", \n, \unknown{x}",
    "a¬b, 3~5, ~7, a.org/~me, min{AB}",
    "the set {a, b}, 2-LSB-based, 50% of #1, `code`",
]
PIECES = (
    "<i> </i> <p> </p> <sub> </sub> <mi> </mi> <!-- --> < > &amp; &lt; &iuml; amp; & $ \\ell \\( \\) { } _ ^ \\emph{"
)
MARKUP = st.lists(
    st.sampled_from([*PIECES.split(), "-\n", "-LRB-", "``", "''", " ", " ", ". A", "\n", "\xad", "net", "work", "7"]),
    max_size=25,
).map("".join)


@pytest.mark.parametrize(("given_text", "meant"), MARKED_UP)
def test_markup_becomes_the_text_it_stands_for(given_text, meant):
    assert clean(given_text).split() == meant.split()


@pytest.mark.parametrize("text", PLAIN)
def test_text_that_only_looks_like_markup_stays(text):
    assert clean(text) == text


def test_keyphrases_are_cleaned_as_documents_are():
    assert gold_tokens(r"Na\"{\i}ve Bayes -LRB- NB -RRB-", False) == ("naïve", "bayes")
    assert phrase_tokens("<i>k</i>-means <digit>", False) == ("k", "means", "<digit>")


def test_tokenised_text_keeps_all_but_its_brackets():
    document = Document(0, "a -lrb- b -rrb-", "<i> &amp; </i> $ k $", pretokenised=True)
    assert document.tokens() == "a ( b ) <i> &amp; </i> $ k $".split()


def test_the_title_shows_how_a_broken_word_is_spelled():
    assert Document(0, "A sunroom", "the sun-\nroom").tokens()[-2:] == ["the", "sunroom"]


@pytest.mark.parametrize(
    "text", ["<h1>Sparse coding.</h1><p>We try", "<B>Sparse coding. We</B> try", "Sparse cod-\ning.&nbsp;We try"]
)
def test_a_title_is_guessed_from_the_clean_text(text):
    document = Document(0, None, text).with_guessed_title()
    assert (Tokenised(document).title, document.tokens()[3:]) == (["sparse", "coding", "."], ["we", "try"])
    layout = Layout(document)
    assert text[slice(*layout.origin(layout.span(4)))] == "try"


def test_a_revision_leads_back_to_what_was_replaced():
    revision = Revision("<a>b&c;d", [Edit(0, 3, ""), Edit(1, 2, "overlaps"), Edit(4, 7, "xy")])
    assert revision.text == "bxyd"
    assert [revision.origin((start, start + 1)) for start in range(4)] == [(3, 4), (4, 7), (4, 7), (7, 8)]


@given(MARKUP | st.text())
def test_each_clean_character_has_its_place_in_the_input(text):
    cleaned = CleanText(text)
    spans = [cleaned.origin((start, start + 1)) for start in range(len(cleaned.text))]
    assert all(0 <= start < end <= len(text) for start, end in spans) and spans == sorted(spans)
    for character, (start, end) in zip(cleaned.text, spans, strict=True):
        assert end - start > 1 or text[start] == character


@given(st.none() | MARKUP, MARKUP, MARKUP, st.booleans())
def test_spans_index_the_input_as_given(title, before, after, guesses):
    given_document = Document(0, title, f"{before} <b>quix</b>otic z&euml;bra {after}")
    document = given_document.with_guessed_title() if guesses else given_document
    text, tokens, speller = given_document.text, tuple(document.tokens()), Speller(document)
    layout = Layout(document)
    for index, token in enumerate(tokens):
        span = layout.origin(layout.span(index))
        assert 0 <= span[0] <= span[1] <= len(text)
        assert token != "zëbra" or "z&euml;bra" in text[slice(*span)]
    assert list(layout.tokens) == list(tokens)
    for phrase in zip(tokens, tokens[1:], strict=False):
        if keyphrase := speller.keyphrase(phrase, stem_phrase(phrase), 1):
            spans = keyphrase.spans
            assert spans and all(0 <= start < end <= len(text) for start, end in spans)
            assert phrase != ("quixotic", "zëbra") or "<b>quix</b>otic z&euml;bra" in text[slice(*spans[0])]
