"""Streams documents from files and from Python objects, and stops at a bad record or goes on past it."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from kpgan_jax.config.sections import Columns
from kpgan_jax.data.documents import Document
from kpgan_jax.errors import KpganError, UsageError
from kpgan_jax.formats import shapes
from kpgan_jax.formats.fields import require_keyphrases, to_document
from kpgan_jax.formats.frames import frame_rows, is_stored_frame, is_table
from kpgan_jax.formats.recognition import read_records
from kpgan_jax.formats.records import Records
from kpgan_jax.formats.tokenised import TokenisedPair
from kpgan_jax.formats.unread import UnreadText
from kpgan_jax.locations.lookup import Location

_AS_THEY_COME = Columns()
_MOST_NAMED = 20  # of the skipped records; the others are only counted
_logger = logging.getLogger(__name__)


def _document(record: object, position: int, origin: str, columns: Columns) -> Document:
    if isinstance(record, Document):
        return record
    if isinstance(record, TokenisedPair):
        return Document(position, record.title, record.body, record.keyphrases, True, origin)
    return to_document(record, position, origin, columns)


class Reading(Iterator[Document]):
    """Documents, read as they are asked for. `skipped` has the positions, from 0, of the bad records passed so far."""

    def __init__(
        self, records: Records, columns: Columns, labelled: bool = False, locations: Sequence[Location] = ()
    ) -> None:
        self.skipped: set[int] = set()
        self.locations = locations  # none for Python objects
        self._documents: Iterator[Document] = _documents(records, columns, labelled, self.skipped)

    def __next__(self) -> Document:
        return next(self._documents)

    def open(self) -> None:
        """Reads the first document ahead, so that a wrong file is refused now."""
        self._documents = chain(list(islice(self._documents, 1)), self._documents)


def _documents(records: Records, columns: Columns, labelled: bool, skipped: set[int]) -> Iterator[Document]:
    """A skipped record keeps its position, so that the ids of the others do not shift."""
    unread = UnreadText(columns)
    total, first_fault = 0, ""
    for total, (record, origin) in enumerate(records, 1):
        try:
            document = _document(record, total - 1, origin, columns)
            if labelled:
                require_keyphrases(document, columns)
        except KpganError as error:
            if not columns.skip_bad_records:
                raise KpganError(f"{error}. --skip_bad_records goes on past such a record") from error
            skipped.add(total - 1)
            first_fault = first_fault or str(error)
            if len(skipped) <= _MOST_NAMED:
                _logger.warning("skipped %s", error)
        else:
            if document is not record:
                unread.check(document)
            yield document
    if skipped and len(skipped) == total:
        raise KpganError(f"no record could be read, of {total:,}; the first: {first_fault}")
    if skipped:
        _logger.warning("skipped %d of %d records, which could not be read", len(skipped), total)


def read_documents(locations: Sequence[Location], columns: Columns = _AS_THEY_COME, labelled: bool = False) -> Reading:
    """The documents of the files, in order. If they must be `labelled`, one with no field of keyphrases is bad."""
    records = (record for location in locations for record in read_records(location, columns))
    return Reading(records, columns, labelled, locations)


def _column(value: object) -> object:
    """A Polars or Arrow column as a list, so that a mapping of them is a mapping of columns."""
    return list(frame_rows(value) or ()) if is_stored_frame(value) else value


def _mapping_items(mapping: Mapping[object, object], columns: Columns) -> Iterable[object]:
    tables = [name for name, value in mapping.items() if is_table(value)]
    if tables:  # such as a DatasetDict
        raise UsageError(f"the mapping holds whole tables, under {', '.join(map(repr, tables))}; give one of them")
    if any(map(is_stored_frame, mapping.values())):
        mapping = {name: _column(value) for name, value in mapping.items()}
    return shapes.records_in(mapping, columns, "the mapping")


def _items(inputs: object, columns: Columns) -> Iterable[object]:
    if isinstance(inputs, str | Document):
        return [inputs]
    if isinstance(inputs, Mapping):
        return _mapping_items(inputs, columns)
    if (rows := frame_rows(inputs)) is not None:
        return rows
    if isinstance(inputs, bytes) or not isinstance(inputs, Iterable):
        raise UsageError(f"expected texts or records, not {type(inputs).__name__}; kpgan_jax.read reads a file")
    return inputs


def as_documents(inputs: object, columns: Columns, labelled: bool = False) -> Reading:
    """From a text or a record, an iterable of them, a mapping of columns, or a frame, as `frames.py` knows them."""
    items = _items(inputs, columns)
    return Reading(((item, f"record {index}") for index, item in enumerate(items)), columns, labelled)
