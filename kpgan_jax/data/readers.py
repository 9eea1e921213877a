"""Streams documents from JSON Lines, Parquet and Chan's tokenised pairs."""

import gzip
import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import count, zip_longest
from typing import Any

from kpgan_jax.data.documents import Document, split_phrases, to_document
from kpgan_jax.data.locations import STANDARD_INPUT, Location, labels_beside
from kpgan_jax.errors import KpganError
from kpgan_jax.text.tokens import EOS


def read_lines(location: Location) -> Iterator[tuple[str, str]]:
    """Each line, with the words that name it in a message."""
    number = 0
    opener: Any = gzip.open if location.name.endswith(".gz") else open
    try:
        with nullcontext(sys.stdin.buffer) if location.path == STANDARD_INPUT else opener(location.path, "rb") as file:
            for number, line in enumerate(file, 1):
                yield line.decode("utf-8-sig").rstrip("\r\n"), f"{location.name}, line {number}"
    except UnicodeDecodeError as error:
        raise KpganError(f"{location.name}, line {number}: not UTF-8 text; save the file as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise KpganError(f"{location.name}, line {number + 1}: cannot be read ({error})") from error


def parse_json(line: str, origin: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise KpganError(f"{origin}: not a line of JSON ({error.msg}, column {error.colno})") from error


def _parquet_records(location: Location) -> Iterator[tuple[Any, str]]:
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(location.path).iter_batches(1024)
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            yield record, f"{location.name}, row {number}"
    except (OSError, ValueError) as error:
        raise KpganError(f"{location.name}: cannot be read as Parquet ({error})") from error


def _records(location: Location) -> Iterator[tuple[Any, str]]:
    if location.name.endswith(".parquet"):
        return _parquet_records(location)
    return ((parse_json(line, origin), origin) for line, origin in read_lines(location) if line.strip())


def _tokenised_pairs(location: Location, positions: Iterator[int]) -> Iterator[Document]:
    labels = labels_beside(location)
    for source, target in zip_longest(read_lines(location), read_lines(labels) if labels else ()):
        if labels and not (source and target):
            line, origin = source or target
            if not line.strip():
                continue
            raise KpganError(f"{origin}: {labels.name if source else location.name} has no such line")
        title, marker, body = source[0].partition(EOS)
        title, body = (title.strip(), body.strip()) if marker else ("", title.strip())
        keyphrases = split_phrases(*target) if target else None
        yield Document(next(positions), title if marker else None, body, keyphrases, True, source[1])


def read_documents(locations: Iterable[Location]) -> Iterator[Document]:
    positions = count()
    for location in locations:
        if location.name.endswith("_src.txt"):
            yield from _tokenised_pairs(location, positions)
        else:
            yield from (to_document(record, next(positions), origin) for record, origin in _records(location))
