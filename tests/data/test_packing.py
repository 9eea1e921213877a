import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kpgan_jax.data.documents import Document
from kpgan_jax.data.packing import PAGE_SIZE, Encoded, plan_pages, plan_rows
from kpgan_jax.pipeline.model import in_chunks
from kpgan_jax.pipeline.one2one import FEW_DOCUMENTS


@given(st.lists(st.integers(1, 32), min_size=1, max_size=40), st.integers(1, 4))
def test_every_document_gets_one_place_in_a_row_with_padding_between(lengths, height):
    plans = plan_rows(np.array(lengths), height, 32)
    assert sorted(place.document for plan in plans for place in plan) == list(range(len(lengths)))
    for plan in plans:
        taken = np.zeros((height, 33), int)
        for document, row, start, end in plan:
            assert end - start == lengths[document] and end <= 32
            taken[row, start : end + 1] += 1
        assert taken.max() == 1


def test_rows_of_abstracts_are_nearly_full():
    lengths = np.random.default_rng(0).integers(60, 320, 512)
    assert lengths.sum() > 0.94 * len(plan_rows(lengths, 4, 1024)) * 4 * 1024


@given(st.lists(st.integers(1, 4 * PAGE_SIZE), max_size=20))
def test_a_batch_of_pages_keeps_the_order_and_leaves_its_last_page_empty(lengths):
    documents = [Encoded(row, np.zeros(length), None, None) for row, length in enumerate(lengths)]
    batches = list(plan_pages(documents, 3, 6))
    assert [item.document for batch in batches for item in batch] == list(range(len(lengths)))
    assert all(0 < len(batch) <= 3 and sum(-(-len(item.ids) // PAGE_SIZE) for item in batch) < 6 for batch in batches)


@given(st.integers(0, 1200))
def test_only_a_small_input_gives_a_small_chunk(count):
    chunks = list(in_chunks(Document(row, None, "text") for row in range(count)))
    assert [document.id for chunk in chunks for document in chunk] == list(range(count))
    assert len(chunks) <= 1 or all(FEW_DOCUMENTS < len(chunk) <= 512 + FEW_DOCUMENTS for chunk in chunks)
