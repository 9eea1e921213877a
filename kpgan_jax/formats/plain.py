"""A text file that is one document."""

import re
from collections.abc import Iterable
from pathlib import Path

from kpgan_jax.config.sections import Columns
from kpgan_jax.formats.records import MOST_CHARACTERS, TOO_LARGE, Record, Records, Unreadable
from kpgan_jax.formats.streams import Line, read_lines, read_whole
from kpgan_jax.locations.lookup import Location

# PubMed's "Abstract (text)" and "Summary (text)" number their papers, but mark no field.
_PUBMED_LIST = re.compile(r"\s*1[.:] .*?\bPMID:\s\d+.*?\n\n2[.:] ", re.DOTALL)
# What the "plain text" exports of Scopus, IEEE Xplore and Ovid have once for each paper.
_PAPER_MARK = re.compile(r"\n(?:(?:ABSTRACT|Abstract): \S|AB  - |<\d+>\n)")
_MOST_CHARACTERS_SEARCHED = 20_000


def _record(text: str | None, location: Location, columns: Columns) -> Record | Unreadable:
    if text is None:
        return Unreadable(TOO_LARGE)
    start = text[:_MOST_CHARACTERS_SEARCHED]
    if _PUBMED_LIST.match(start) or len(_PAPER_MARK.findall(f"\n{start}")) > 1:
        advice = "export them as RIS, CSV or BibTeX, or from PubMed in the format named PubMed"
        return Unreadable(f"a list of papers that is laid out for reading by eye; {advice}")
    record: Record = {"id": location.name, "text": text}
    if (keys := Path(location.path).with_suffix(".key")).is_file():
        record["keyphrases"] = read_whole(read_lines(Location(str(keys), str(keys)), columns.encoding), MOST_CHARACTERS)
    return record


def read_plain_text(lines: Iterable[Line], location: Location, columns: Columns) -> Records:
    """Reads the file as one record. Its keyphrases, if it has any, are the lines of a `.key` file beside it."""
    yield _record(read_whole(lines, MOST_CHARACTERS), location, columns), location.name
