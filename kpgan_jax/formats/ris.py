"""RIS, which most reference managers and citation indexes export."""

import re
from collections.abc import Iterable

from kpgan_jax.config.sections import Columns
from kpgan_jax.formats import web_of_science
from kpgan_jax.formats.records import Record, Records
from kpgan_jax.formats.streams import Line
from kpgan_jax.formats.tagged import Entry, TaggedFormat, read_tagged

SIGNATURE = re.compile(r"\s*(TY\s{1,3}[-–]\s*[A-Za-z]+|ER  -)\s*$")
# The standard has two spaces before the dash. Others are taken only after a common tag, as "MS - " can start a line.
_COMMON_TAG = "T[YI12]|A[BUDN1]|N[12]|KW|ID|PY|Y1|DO|J[OFA]|VL|IS|[SE]P|SN|UR|PB"
_FIELD = re.compile(rf"[ \t]*(?=[A-Z][A-Z0-9]\s\s[-–]|(?:{_COMMON_TAG})\s{{0,3}}-(?:\s|$)|ER\s*-?\s*$)(\w\w)\s*[-–]?")


def to_record(entry: Entry) -> Record:
    """An entry's title, abstract and keywords, and its other fields under the names that rispy gives their tags."""
    from rispy import TAG_KEY_MAPPING

    title = entry.take("TI", "T1", "CT", "TT", "ST", "BT")
    abstract = entry.take("AB", "N2")
    keywords = [phrase.strip() for line in entry.lines_of("KW") for phrase in line.split(";")]
    if any(number.startswith("WOS:") for number in entry.values_of("AN")):
        keywords = web_of_science.without_keywords_plus(keywords, f"{title} {abstract}")
    # Some publishers write all keywords on one line, which then shows what separates them.
    record: Record = {"title": title, "abstract": abstract, "keywords": keywords[0] if len(keywords) == 1 else keywords}
    others = {TAG_KEY_MAPPING.get(tag, tag): value for tag, value in entry.fields().items()}
    return record | {name: value for name, value in others.items() if name not in record}


_RIS = TaggedFormat("RIS", _FIELD, "TY", "ER", frozenset({"TI", "T1", "AB", "N2"}), to_record)


def read_ris(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Reads a record from each entry. Lines between entries, such as Ovid's numbers and links, are passed over."""
    return read_tagged(lines, name, _RIS)
