"""Predictions that a Python program gives, as the entries that a prediction file would have."""

import math
import reprlib
from collections.abc import Mapping, Sequence

from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Keyphrase, Prediction
from kpgan_jax.errors import KpganError
from kpgan_jax.evaluation.alignment import Entry, GoldSet
from kpgan_jax.evaluation.data_sets import is_plain_list
from kpgan_jax.formats.output import PREDICTED_COLUMN


def _phrases(cell: object) -> object:
    """A list, or a string as it stands. An empty cell, which pandas marks with NaN, predicts nothing."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return []
    if is_plain_list(cell):
        return [phrase.text if isinstance(phrase, Keyphrase) else phrase for phrase in cell]
    return cell


def _unpaired(item: object) -> object:
    """`Model.stream` gives each result with its document."""
    match item:
        case [Document(), Prediction() as result]:
            return result
    return item


def _entry(item: object, origin: str) -> Entry:
    if isinstance(item, Prediction):
        item = {"id": item.id, "keyphrases": item.keyphrases}
    elif isinstance(item, Document):
        predicted = (item.record or {}).get(PREDICTED_COLUMN, item.keyphrases)
        item = {"id": item.id} if predicted is None else {"id": item.id, "keyphrases": predicted}
    elif isinstance(item, str) or is_plain_list(item):
        item = {"keyphrases": item}
    if not isinstance(item, Mapping):
        raise KpganError(f"{origin}: expected a result, a list of phrases or a record; got {reprlib.repr(item)}")
    if not (field := next((name for name in (PREDICTED_COLUMN, "keyphrases") if name in item), None)):
        raise KpganError(f"{origin}: a record of predictions needs the field keyphrases or {PREDICTED_COLUMN}")
    return Entry({**item, "keyphrases": _phrases(item[field])}, origin)


def _found_in(document: Document, result: Prediction) -> int:
    return len([phrase for phrase in result.keyphrases if phrase.present and phrase.text in document.text])


def _require_real_ids(name: str, items: Sequence[object], gold: GoldSet) -> None:
    """A result for a bare text has its position as its id, which can be the id of another document."""
    results = {str(item.id): item for item in items if isinstance(item, Prediction)}
    positions, ids = list(map(str, range(len(gold.documents)))), [str(document.id) for document in gold.documents]
    if list(results) != positions or ids == positions:
        return
    by_position = sum(map(_found_in, gold.documents, results.values()))
    by_id = sum(_found_in(item, results[str(item.id)]) for item in gold.documents if str(item.id) in results)
    if by_position > by_id:
        raise KpganError(
            f"{name}: the results' ids are their positions, not the ids of {gold.name}; predict from records that have"
            " those ids, or give each document's phrases as a list"
        )


def entries_in_memory(name: str, items: Sequence[object], gold: GoldSet) -> list[Entry]:
    """From results of a model, lists of phrases, records, or a column's strings of phrases."""
    items = list(map(_unpaired, items))
    _require_real_ids(name, items, gold)
    return [_entry(item, f"{name}, item {index}") for index, item in enumerate(items)]
