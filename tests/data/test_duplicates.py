import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kpgan_jax.data.corpus import encode_documents
from kpgan_jax.data.documents import Document
from kpgan_jax.data.duplicates import find_duplicates


@settings(max_examples=40)
@given(st.lists(st.sets(st.integers(0, 9), min_size=1), min_size=1, max_size=15), st.integers(0, 3))
def test_duplicates_agree_with_comparing_all_pairs(sets, protected):
    documents = [Document(0, None, "the " + " ".join(f"w{word}" for word in words)) for words in sets]
    removed = find_duplicates(encode_documents(documents), protected)
    pairs = itertools.combinations(range(len(sets)), 2)
    similar = [(a, b) for a, b in pairs if len(sets[a] & sets[b]) / len(sets[a] | sets[b]) >= 0.7 and b >= protected]
    assert all(removed[a] or removed[b] for a, b in similar)
    assert set(np.flatnonzero(removed)) <= {b for _, b in similar}
