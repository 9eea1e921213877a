"""RefWorks' tagged export. Its tab-delimited one is a table."""

import re
from collections.abc import Iterable

from kpgan_jax.config.sections import Columns
from kpgan_jax.formats.records import Record, Records
from kpgan_jax.formats.streams import Line
from kpgan_jax.formats.tagged import Entry, TaggedFormat, read_tagged

SIGNATURE = re.compile(r"RT (Journal|Book|Conference|Dissertation|Report|Generic|Web Page)[\w,/ ]{0,25}\s*$")
_FIELD = re.compile(r"([A-Z][A-Z0-9])(?=\s|$)")


def _to_record(entry: Entry) -> Record:
    keywords = [phrase for line in entry.lines_of("K1") for phrase in line.split(";")]
    entry.pop("K1", None)
    return {"title": entry.take("T1"), "abstract": entry.take("AB"), "keywords": keywords} | entry.fields()


_TAGGED = TaggedFormat("RefWorks", _FIELD, "RT", None, frozenset({"T1", "AB"}), _to_record)


def read_refworks(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Reads a record from each entry, which starts at its `RT` line."""
    return read_tagged(lines, name, _TAGGED)
