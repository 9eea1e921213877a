"""Web of Science's tagged export. Its tab-delimited one is a table."""

import re
from collections.abc import Iterable

from kpgan_jax.config.sections import Columns
from kpgan_jax.formats.records import Record, Records
from kpgan_jax.formats.streams import Line
from kpgan_jax.formats.tagged import Entry, TaggedFormat, read_tagged

SIGNATURE = re.compile(r"FN .*(Web of|ISI|Clarivate|Thomson)|PT [A-Z]\s*$")
_FIELD = re.compile(r"([A-Z][A-Z0-9])(?=\s|$)")
_FILE_TAGS = ("FN ", "VR ", "EF")
_LISTS = ("AU", "AF", "CR")  # with an item a line
_MOST_KEYWORDS_PLUS = 10


def _to_record(entry: Entry) -> Record:
    record: Record = {"TI": entry.take("TI"), "AB": entry.take("AB"), "DE": entry.take("DE")}
    lists: Record = {tag: entry.lines_of(tag) for tag in _LISTS if tag in entry}
    record = entry.fields() | lists | record
    if "ID" in record:
        record["Keywords Plus"] = record.pop("ID")
    return record


_TAGGED = TaggedFormat("Web of Science", _FIELD, "PT", "ER", frozenset({"TI", "AB"}), _to_record)


def read_web_of_science(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Reads a record from each entry. The keyphrases are the authors' own, `DE`."""
    return read_tagged((line for line in lines if not line[0].startswith(_FILE_TAGS)), name, _TAGGED)


def without_keywords_plus(keywords: list[str], text: str) -> list[str]:
    """The authors' keywords from a RIS export, where up to ten Keywords Plus follow them, in capitals.

    An author's list can end in capitals too. Such a keyword is kept if the paper's text writes it so.
    """
    own = len(keywords)
    while own > 0 and len(keywords) - own < _MOST_KEYWORDS_PLUS and keywords[own - 1].isupper():
        own -= 1
    if own > 0 and not text.isupper():
        while own < len(keywords) and re.search(rf"(?<!\w){re.escape(keywords[own])}(?!\w)", text):
            if keywords[own].lower() in map(str.lower, keywords[:own]):
                break
            own += 1
    return keywords[:own]
