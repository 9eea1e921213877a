"""What reference managers and citation indexes export: RIS, Web of Science's and EndNote's formats, and BibTeX."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from xml.etree import ElementTree

from kpgan_jax.data.fields import Columns, Records, require_size
from kpgan_jax.data.formats.streams import Line
from kpgan_jax.data.formats.whole import read_whole
from kpgan_jax.errors import KpganError

_UNESCAPED = re.compile(r"(?<!\\)(?=[%&#])")  # exports leave these bare, and LaTeX would read on past them
_ENDNOTE_TAGS = {"0": "TY", "T": "TI", "X": "AB", "K": "KW", "F": "ID", "A": "AU", "D": "PY", "R": "DO", "J": "JO"}


def _entries(lines: Iterable[Line], opening: str, kind: str) -> Iterator[tuple[list[str], str]]:
    """The lines of each entry. rispy gets one at a time, as it would hold them all and drop an unclosed one."""
    entry, start, size, written = list[str](), "", 0, ""
    for line, origin in lines:
        if line.startswith(opening):
            if entry:
                yield entry, start
            entry, start, size = [], origin, 0
        written = written or (origin if line.strip() else "")
        if start and line.strip():
            entry.append(line.rstrip("\r\n"))
            require_size(size := size + len(line), start)
    if entry:
        yield entry, start
    elif written:
        raise KpganError(f"{written}: no {kind} entry, which starts with {opening!r}, follows")


def _record(fields: dict[str, Any], titles: tuple[str, ...], abstracts: tuple[str, ...], keywords: Any) -> Any:
    title, abstract = (
        next((fields.pop(name) for name in names if name in fields), "") for names in (titles, abstracts)
    )
    return {"title": title, "abstract": abstract, "keywords": keywords} | fields


def _ris_record(entry: list[str]) -> Any:
    import rispy

    (fields,) = rispy.RisParser(skip_unknown_tags=True, delimiter_tags_mapping={}).parse_lines(iter([*entry, "ER  -"]))
    keywords = [phrase for line in fields.pop("keywords", []) for phrase in line.split(";")]
    return _record(fields, ("title", "primary_title"), ("abstract", "notes_abstract"), keywords)


def read_ris(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    return ((_ris_record(entry), origin) for entry, origin in _entries(lines, "TY  -", "RIS"))


def read_endnote_tags(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """The same fields as RIS under other tags, such as `%T`."""
    for entry, origin in _entries(lines, "%0 ", "EndNote"):
        tagged = [f"{_ENDNOTE_TAGS.get(x[1], 'ZZ')}  - {x[3:]}" if re.match(r"%\S( |$)", x) else x for x in entry]
        record = _ris_record(tagged)
        # Google Scholar and the ACM write all keywords on one line.
        yield record | ({"keywords": record["keywords"][0]} if len(record["keywords"]) == 1 else {}), origin


def read_web_of_science(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    import rispy

    tags = [
        first + second for first in "ABCDEFGHIJKLMNOPQRSTUVWXYZ" for second in "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
    ]
    parser = rispy.WokParser(mapping={tag: tag for tag in tags}, list_tags=["AU", "AF", "CR"], skip_unknown_tags=True)
    for entry, origin in _entries(lines, "PT ", "Web of Science"):
        (fields,) = parser.parse_lines(iter([*entry, "ER"]))
        if "ID" in fields:
            fields["Keywords Plus"] = fields.pop("ID")
        yield {"TI": "", "AB": "", "DE": ""} | fields, origin


@cache
def _latex() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    logging.getLogger("pylatexenc").setLevel(logging.ERROR)
    return LatexNodes2Text(strict_latex_spaces=True)


def _from_latex(text: str) -> str:
    text = " ".join(text.split())
    if "\\" not in text:
        return text.replace("{", "").replace("}", "")
    try:
        return _latex().latex_to_text(_UNESCAPED.sub(r"\\", text))
    except (RecursionError, LookupError, AttributeError, TypeError):  # its ways of refusing malformed LaTeX
        return text


def read_bibtex(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    import bibtexparser
    from bibtexparser.model import DuplicateBlockKeyBlock, DuplicateFieldKeyBlock, Entry, ParsingFailedBlock

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)
    unwrap = bibtexparser.middlewares.RemoveEnclosingMiddleware()
    for block in bibtexparser.parse_string(read_whole(lines, name)).blocks:
        origin, entry = f"{name}, line {(block.start_line or 0) + 1}", block
        if isinstance(block, DuplicateBlockKeyBlock | DuplicateFieldKeyBlock):  # common in merged exports
            (entry,) = unwrap.transform(bibtexparser.Library([block.ignore_error_block])).blocks  # type: ignore[list-item]
        elif isinstance(block, ParsingFailedBlock):
            raise KpganError(f"{origin}: not a whole BibTeX entry; check its braces and commas")
        if isinstance(entry, Entry):
            fields = {field.key.lower(): str(field.value) for field in entry.fields}
            keywords = next((fields.pop(key) for key in ("author_keywords", "keywords") if key in fields), "")
            record = {"id": entry.key} | _record(fields, ("title",), ("abstract",), keywords)
            yield record | {key: _from_latex(record[key]) for key in ("title", "abstract", "keywords")}, origin


def _endnote_record(record: ElementTree.Element) -> Any:
    def texts(path: str) -> list[str]:
        return ["".join(element.itertext()) for element in record.findall(path)]

    fields = {"title": " ".join(texts("titles/title")), "abstract": " ".join(texts("abstract"))}
    return dict(zip(["id"], texts("rec-number"), strict=False)) | fields | {"keywords": texts("keywords/keyword")}


def read_endnote_xml(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    parser: Any = ElementTree.XMLPullParser(["end"])
    found = False
    try:
        for line, origin in lines:
            if "<!ENTITY" in line:
                raise KpganError(f"{origin}: XML entities are not read")
            parser.feed(line)
            for _, element in parser.read_events():
                if element.tag == "record":
                    found = True
                    yield _endnote_record(element), origin
                    element.clear()
        parser.close()
    except ElementTree.ParseError as error:
        raise KpganError(f"{name}, line {error.position[0]}: not XML ({error})") from error
    if not found:
        raise KpganError(f"{name}: no record elements; of XML, only EndNote's export is read")
