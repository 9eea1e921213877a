"""EndNote's exports: the tagged one, with lines such as `%T`, and XML."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from kpgan_jax.config.sections import Columns
from kpgan_jax.formats import ris
from kpgan_jax.formats.records import Record, Records
from kpgan_jax.formats.streams import Line
from kpgan_jax.formats.tagged import Entry, TaggedFormat, read_tagged
from kpgan_jax.formats.xml_records import texts

SIGNATURE = re.compile(r"%0 [A-Z]")
_FIELD = re.compile(r"(%\S)(?=\s|$)")
_RIS_TAGS = {"%0": "TY", "%T": "TI", "%X": "AB", "%K": "KW", "%F": "ID", "%A": "AU", "%D": "PY", "%R": "DO", "%J": "JO"}


def _to_record(entry: Entry) -> Record:
    return ris.to_record(Entry({_RIS_TAGS[tag]: fields for tag, fields in entry.items() if tag in _RIS_TAGS}))


_TAGGED = TaggedFormat("EndNote", _FIELD, "%0", None, frozenset({"%T", "%X"}), _to_record)


def read_endnote_tags(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Reads the tagged export, which has the fields of RIS under other tags."""
    return read_tagged(lines, name, _TAGGED)


def _content(element: Element) -> str | list[str]:
    return texts(element, "keyword") or texts(element, ".")[0]


def from_element(element: Element) -> Record:
    """The fields of a `record` element. One that is not EndNote's has a field for each of its children."""
    if element.find("titles") is None and element.find("rec-number") is None:
        return {child.tag: _content(child) for child in element}
    record: Record = {}
    if numbers := texts(element, "rec-number"):
        record["id"] = numbers[0]
    record["title"] = " ".join(texts(element, "titles/title"))
    record["abstract"] = " ".join(texts(element, "abstract"))
    record["keywords"] = texts(element, "keywords/keyword")
    return record
