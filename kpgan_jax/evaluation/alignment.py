"""Lines predictions up with the gold documents, by id or by position, and refuses where they might not belong."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError
from kpgan_jax.formats.roles import find_roles
from kpgan_jax.locations.lookup import Location


class GoldSet(NamedTuple):
    """The documents of one data set, as they were read."""

    name: str
    documents: Sequence[Document]
    columns: Columns
    unreadable: int  # records that were skipped, and are not among the documents
    files: Sequence[Location] = ()  # none for records in memory


class Entry(NamedTuple):
    """One document's predictions, as a file has them."""

    fields: Mapping[str, object]  # `keyphrases`, and in JSON any others
    origin: str


def _id_field(entry: Entry, columns: Columns) -> str | None:
    """The field that the user named, or else a usual one: `kpgan-predict` writes `id` whatever the data calls it."""
    names = tuple(entry.fields)
    return find_roles(names, Columns(id_column=columns.id_column)).id or find_roles(names, Columns()).id


def _by_id(name: str, entries: Sequence[Entry], ids: Sequence[str], gold: GoldSet) -> list[Entry | None]:
    unclaimed: dict[str, Entry] = {}
    for identifier, entry in zip(ids, entries, strict=True):
        if identifier in unclaimed:
            raise KpganError(f"{entry.origin}: the id {identifier!r} occurs twice")
        unclaimed[identifier] = entry
    joined = []
    for document in gold.documents:
        found = unclaimed.pop(str(document.id), None)
        if found is None and document.keyphrases:
            raise KpganError(
                f"{document.origin}: {name} has no prediction of its own for the id {document.id!r};"
                " if another field holds the ids, name it with id_column"
            )
        joined.append(found)
    if len(unclaimed) > gold.unreadable:
        identifier, entry = next(iter(unclaimed.items()))
        raise KpganError(f"{entry.origin}: {gold.name} has no record with the id {identifier!r}")
    return joined


def _require_same_order(name: str, entries: Sequence[Entry], gold: GoldSet) -> None:
    """A field that holds the documents' ids, or the values of their field of that name, shows the true order."""
    for field in [field for field in entries[0].fields if field != "keyphrases"]:
        ours = [str(entry.fields.get(field)) for entry in entries]
        namesakes = [str((document.record or {}).get(field)) for document in gold.documents]
        ids = [str(document.id) for document in gold.documents]
        if ours not in (namesakes, ids) and Counter(ours) in (Counter(namesakes), Counter(ids)):
            raise KpganError(
                f"{name}: its field {field} shows another order than that of {gold.name};"
                " give both files the same field of ids, and name it with id_column"
            )


def _by_position(name: str, entries: Sequence[Entry], gold: GoldSet) -> list[Entry | None]:
    if gold.unreadable:
        raise KpganError(
            f"{name} has no ids, so it cannot be lined up with {gold.name} past the records that were skipped;"
            " mend those, or give the predictions as JSON Lines with ids"
        )
    if len(entries) != len(gold.documents):
        raise KpganError(f"{name} has {len(entries)} predictions for {len(gold.documents)} documents")
    _require_same_order(name, entries, gold)
    return list(entries)


def line_up(name: str, entries: Sequence[Entry], gold: GoldSet) -> list[Entry | None]:
    """The entry of each document. In a file with ids, a document without keyphrases need have none."""
    fields = [_id_field(entry, gold.columns) for entry in entries]
    if not any(fields):
        return _by_position(name, entries, gold)
    ids = []
    for entry, field in zip(entries, fields, strict=True):
        if field is None:
            raise KpganError(f"{entry.origin}: the prediction has no id, though others have one")
        ids.append(str(entry.fields[field]))
    if ids == [str(document.id) for document in gold.documents]:  # which holds even where ids repeat
        return list(entries)
    return _by_id(name, entries, ids, gold)
