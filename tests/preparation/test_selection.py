"""What preparation drops, and what it says of that."""

import pytest

from kpgan_jax import KpganError, recipe
from kpgan_jax.preparation.corpora import prepare


def papers(prefix, count, **fields):
    names = [prefix + letter for letter in "abcdefghijklmnopqrst"[:count]]
    return [{"title": name, "abstract": f"{name}x {name}y {name}z", "keyphrases": [name]} | fields for name in names]


def titles(corpus):
    return [corpus.source_tokens(row)[0] for row in range(len(corpus))]


def test_validation_documents_that_duplicate_a_test_document_are_dropped_and_counted(write, caplog):
    test = papers("test", 3)
    same_title, same_words = test[0] | {"abstract": "other words"}, test[1] | {"title": ""}
    valid = write("valid", [*papers("valid", 2), same_title, same_words, *papers("valid", 1)])
    tests = ",".join([write("one,two", test[:1]), write("three", test[1:])])
    data = prepare(recipe("catseq", train=write("train", papers("train", 4)), valid=valid, test=tests))
    assert titles(data.valid) == ["valida", "validb", "valida"]
    assert data.counts["validation duplicates of test"] == 2
    assert "dropped 2 of 5 validation documents (40%): duplicates of test 2" in caplog.text


def test_validating_on_the_test_set_is_refused(write):
    test = write("test", papers("test", 3))
    with pytest.raises(KpganError, match="every document is in test too"):
        prepare(recipe("catseq", train=write("train", papers("train", 4)), valid=test, test=test))


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"abstract": "word " * 500}, "dropped 5 of 20 training documents (25%): over max_source_tokens 5"),
        ({"keyphrases": ["x", "a b c d e f g"]}, "dropped 5 of 25 training keyphrases (20%)"),
    ],
)
def test_a_large_loss_is_warned_of_from_the_cache_too_and_a_small_one_is_not(write, caplog, fields, warning):
    def warnings(bad):
        caplog.clear()
        train = write("train", papers("good", 15) + papers("bad", bad, **fields))
        prepare(recipe("catseq", train=train, remove_duplicates=False))
        return caplog.text

    assert warning in warnings(5) and warning in warnings(5)
    assert not warnings(1)
