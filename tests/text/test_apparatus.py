import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpgan_jax.text.apparatus import without_apparatus

PAGES = [f"Tabu search on page {name}. " * 60 for name in ("one", "two", "three", "four")]
BODY = "\n".join(PAGES)


def words(text):
    return without_apparatus(text).split()


@pytest.mark.parametrize("heading", ["References", "7. REFERENCES", "## Bibliography", "Références\r", "参考文献"])
def test_references_go_and_an_appendix_stays(heading):
    text = f"Contents\nReferences\n{BODY}\n{heading}\nDoe, J. Cited work.\n"
    assert words(text) == ["Contents", "References", *BODY.split()]
    assert words(f"{text}Appendix A: proofs\nA lemma.")[-6:] == ["four.", "Appendix", "A:", "proofs", "A", "lemma."]


def test_a_sentence_on_references_is_no_heading():
    text = f"{BODY}\nReferences to objects are counted.\nThe end."
    assert without_apparatus(text) == text


def test_a_running_header_goes_and_the_repeated_rows_of_a_table_stay():
    text = "".join(f"{page}\n\fJournal of Graphs 12, page {number}\n" for number, page in enumerate(PAGES))
    assert words(text) == BODY.split()
    table = BODY + "\nmean accuracy 0.91" * 9
    assert without_apparatus(table) == table


def test_addresses_go_but_only_from_a_whole_paper():
    addresses = (
        'See https://example.org/tabu-code, doi:10.1234/abc.5 or me@example.org <a href="www.example.org">here</a>'
    )
    assert words(f"{BODY} {addresses}")[-6:] == ["four.", "See", "or", "<a", 'href="', '">here</a>']
    assert without_apparatus(addresses) == addresses


@given(
    st.lists(st.sampled_from(["References", "Appendix", "www.a.b/c", "a@b.c", "A running header", *PAGES]), max_size=12)
)
def test_every_character_that_is_left_keeps_its_offset(lines):
    text = "\n".join([BODY, *lines])
    assert all(new == old or new.isspace() for new, old in zip(without_apparatus(text), text, strict=True))
