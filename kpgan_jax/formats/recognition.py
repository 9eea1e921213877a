"""Tells a file's format by its content, or else by its ending, and hands it to that format's reader."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError
from kpgan_jax.formats import (
    bibtex,
    delimited,
    endnote,
    json_records,
    parquet,
    plain,
    pubmed,
    refworks,
    ris,
    spreadsheet,
    tokenised,
    web_of_science,
    xml_records,
)
from kpgan_jax.formats.records import Records, Unreadable
from kpgan_jax.formats.streams import ENCODING_ADVICE, UNDECODED, Line, NotTextError, open_bytes, read_pieces
from kpgan_jax.locations.endings import ENDINGS, PLAIN_ENDINGS
from kpgan_jax.locations.file_names import SOURCES_ENDING
from kpgan_jax.locations.lookup import Location

Reader = Callable[[Iterable[Line], str, Columns], Records]
BinaryReader = Callable[[IO[bytes], str, Columns], Records]

_ELEMENTS = {
    "record": endnote.from_element,
    "PubmedArticle": pubmed.from_element,
    "PubmedBookArticle": pubmed.from_element,
}


def _read_xml(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    return xml_records.read_elements(lines, name, _ELEMENTS)


_ZIP = b"PK\x03\x04"
_BY_FIRST_BYTES: dict[bytes, BinaryReader] = {
    b"PAR1\x15": parquet.read_parquet,
    _ZIP: spreadsheet.read_spreadsheet,
    b"\xd0\xcf\x11\xe0": spreadsheet.read_spreadsheet,
}
_BINARY_BY_ENDING: dict[str, BinaryReader] = {
    "parquet": parquet.read_parquet,
    **dict.fromkeys(("xlsx", "xlsm", "xls", "ods"), spreadsheet.read_spreadsheet),
}
_BY_FIRST_LINE: dict[re.Pattern[str], Reader] = {
    json_records.SIGNATURE: json_records.read_json,
    re.compile(r"\s*<(\?xml\s|xml>|records>|(!DOCTYPE )?Pubmed)"): _read_xml,
}
_BY_TAG: dict[re.Pattern[str], Reader] = {
    ris.SIGNATURE: ris.read_ris,
    pubmed.SIGNATURE: pubmed.read_medline,
    endnote.SIGNATURE: endnote.read_endnote_tags,
    web_of_science.SIGNATURE: web_of_science.read_web_of_science,
    refworks.SIGNATURE: refworks.read_refworks,
}
_BY_ENDING: dict[str, Reader] = {
    **dict.fromkeys(("jsonl", "ndjson", "json"), json_records.read_json),
    **dict.fromkeys(("csv", "tsv"), delimited.read_delimited),
    **dict.fromkeys(("bib", "bibtex"), bibtex.read_bibtex),
    "ris": ris.read_ris,
    "enw": endnote.read_endnote_tags,
    "ciw": web_of_science.read_web_of_science,
    "nbib": pubmed.read_medline,
    "xml": _read_xml,
}
_LINES_SEARCHED = 200  # for a tag, which can have a search strategy above it
_MOST_WORDS_ABOVE = 40  # a header, a line of JSON or a BibTeX entry; below more, it is part of a document
_MOST_CHARACTERS_SEARCHED = 20_000  # of a line


def _shown_by(line: str, is_first: bool, is_near_top: bool, columns: Columns) -> Reader | None:
    """The reader of the format that this one line gives away, if any."""
    signatures = _BY_FIRST_LINE | _BY_TAG if is_first else _BY_TAG
    if reader := next((reader for signature, reader in signatures.items() if signature.match(line)), None):
        return reader
    if is_near_top and json_records.is_record(line, columns):
        return json_records.read_json
    if is_near_top and bibtex.SIGNATURE.match(line):
        return bibtex.read_bibtex
    if is_near_top and not line.startswith("%") and delimited.as_header(line, columns).rank > 1:
        return delimited.read_delimited
    return None


def _by_content(lines: Iterator[Line], head: list[Line], ending: str, columns: Columns) -> Reader | None:
    """Reads no further than the line that shows the format, so that a pipe need not wait. Those read join `head`."""
    filled: list[str] = []  # the lines that are not blank
    words = 0
    for line in lines:
        head.append(line)
        if not (text := line[0][:_MOST_CHARACTERS_SEARCHED]).strip():
            continue
        if reader := _shown_by(text, not filled, words <= _MOST_WORDS_ABOVE, columns):
            return reader
        filled.append(text)
        if len(filled) == 3 and ending not in _BY_ENDING and delimited.looks_like_table(filled, columns):
            return delimited.read_delimited
        if not text.startswith("%"):
            words += len(text.split())
        if ending == "md" or text.startswith("```") or len(filled) == _LINES_SEARCHED:
            return None  # what a document quotes is not its format
        if ending in _BY_ENDING and _is_as_its_ending_says(text, ending, columns):
            return None
    is_short_table = 0 < len(filled) < 3 and delimited.looks_like_table(filled, columns)
    return delimited.read_delimited if is_short_table and ending not in _BY_ENDING else None


def _is_as_its_ending_says(line: str, ending: str, columns: Columns) -> bool:
    """Past such a line, what looks like another format is the content of a field."""
    if _BY_ENDING[ending] is delimited.read_delimited:
        return delimited.as_header(line, columns).rank > 0
    return _BY_ENDING[ending] in (json_records.read_json, _read_xml) and line.lstrip().startswith(("{", "[", "<"))


def _unknown(location: Location) -> KpganError:
    return KpganError(f"{location.name}: not in a format that is read: {', '.join(ENDINGS)}")


def _binary_records(read: BinaryReader, file: io.BufferedReader, location: Location, columns: Columns) -> Records:
    is_zip = file.peek(len(_ZIP)).startswith(_ZIP)
    is_plain_file = isinstance(file, io.BufferedReader) and file.seekable()
    whole: IO[bytes] = file if is_plain_file else io.BytesIO(file.read(spreadsheet.MOST_UNPACKED_BYTES))
    if is_zip and not spreadsheet.is_workbook(whole):
        raise _unknown(location)
    return read(whole, location.name, columns)


def _records(file: io.BufferedReader, location: Location, columns: Columns) -> Records:
    start = file.peek(8)
    ending = location.ending
    if binary := next((read for first, read in _BY_FIRST_BYTES.items() if start.startswith(first)), None):
        return _binary_records(binary, file, location, columns)
    if start.startswith(b"%PDF-"):
        raise _unknown(location)
    lines = read_pieces(file, location.name, columns.encoding, columns.skip_bad_records)
    head: list[Line] = []
    is_plain = ending in ("", *PLAIN_ENDINGS)
    try:
        reader = _by_content(lines, head, ending, columns) or _BY_ENDING.get(ending)
    except NotTextError:
        if is_plain or ending in _BY_ENDING or b"\x00" not in start:
            raise
        reader = None  # no text at all, such as an image
    if reader and any(line.strip() for line, _ in head):
        return reader(chain(head, lines), location.name, columns)
    if reader:
        return iter(())
    if ending in _BINARY_BY_ENDING:
        return _BINARY_BY_ENDING[ending](io.BytesIO(start), location.name, columns)  # which says what is wrong
    if not is_plain:
        raise _unknown(location)
    return plain.read_plain_text(chain(head, lines), location, columns)


def _file_records(location: Location, columns: Columns) -> Records:
    if location.name.endswith(SOURCES_ENDING):
        yield from tokenised.read_tokenised_pairs(location, columns)
    else:
        with open_bytes(location) as file:
            yield from _records(file, location, columns)


def read_records(location: Location, columns: Columns) -> Records:
    """The records of one file, of any format. One that holds bytes that are not text is `Unreadable`."""
    try:
        for record, origin in _file_records(location, columns):
            if columns.skip_bad_records and UNDECODED in json.dumps(record, ensure_ascii=False, default=str):
                record = Unreadable(f"not text in the file's encoding; {ENCODING_ADVICE}")
            yield record, origin
    except NotTextError as error:
        origin, cause = error.args
        yield Unreadable(cause), origin
