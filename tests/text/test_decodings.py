"""The rules on markup, boundaries and spelling hold whatever the model and its decoding."""

import pytest

import kpgan_jax
from kpgan_jax.config.sections import DECODINGS
from kpgan_jax.text.cleaning import clean

PLAIN = {"title": "On tabu search", "abstract": "We study cache design."}
MARKED_UP = {"title": "On <i>tabu</i> $search$", "abstract": "<p>We study ca-\nche&nbsp;design.</p>"}
BROKEN = {"title": "On tabu: search", "abstract": 'We study "cache" design.'}


@pytest.mark.parametrize("decoding", DECODINGS)
@pytest.mark.parametrize("of_lists", [True, False])
def test_markup_changes_only_the_spans_and_no_phrase_crosses_a_boundary(trained, of_lists, decoding):
    model = kpgan_jax.load(trained[0] if of_lists else None)
    plain, marked_up, broken = (model.predict(paper, 5, decoding)[0].keyphrases for paper in (PLAIN, MARKED_UP, BROKEN))
    assert plain and [(item.text, item.score) for item in marked_up] == [(item.text, item.score) for item in plain]
    given = "\n".join(MARKED_UP.values())
    read = [(clean(given[slice(*span)]).split(), item.text.split()) for item in marked_up for span in item.spans]
    assert read and all(found == spelled for found, spelled in read)
    assert not [item.text for item in broken if ":" in item.text or item.text.count('"') % 2]
