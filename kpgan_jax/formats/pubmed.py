"""PubMed's exports: MEDLINE's tagged text, which a `.nbib` file holds too, and XML."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from kpgan_jax.config.sections import Columns
from kpgan_jax.formats.records import Record, Records
from kpgan_jax.formats.streams import Line
from kpgan_jax.formats.tagged import Entry, TaggedFormat, read_tagged
from kpgan_jax.formats.xml_records import texts

SIGNATURE = re.compile(r"PMID-\s?\d+\s*$|OWN - [A-Z]+\s*$")
_FIELD = re.compile(r"(?=[A-Z][A-Z0-9\s]{3}[-–](?:\s|$)|PMID-)([A-Z0-9]{2,4})\s*[-–]")


def _record(number: str, title: str, abstract: str, keywords: list[str]) -> Record:
    record: Record = {"id": number} if number else {}
    unstarred = [keyword.removeprefix("*") for keyword in keywords]  # a star marks a major topic
    return record | {"title": title, "abstract": abstract, "keywords": unstarred}


def _to_record(entry: Entry) -> Record:
    keywords = entry.values_of("OT")
    entry.pop("OT", None)
    record = _record(entry.take("PMID"), entry.take("TI", "BTI", "TT"), entry.take("AB", "OAB"), keywords)
    return record | entry.fields()


_MEDLINE = TaggedFormat("PubMed", _FIELD, "PMID", None, frozenset({"TI", "AB"}), _to_record)


def read_medline(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Reads the tagged text. The keyphrases are the authors' own, `OT`, and not the MeSH headings."""
    return read_tagged(lines, name, _MEDLINE)


def _abstract(article: Element) -> str:
    """With the label before each section, as the tagged text has it."""
    found = (article.find(path) for path in ("*/Article/Abstract", "*/Abstract", "*/OtherAbstract"))
    abstract = next((element for element in found if element is not None), None)
    if abstract is None:
        return ""
    sections = []
    for section in abstract.findall("AbstractText"):
        label = section.get("Label", "UNLABELLED")
        if label != "UNLABELLED":
            sections.append(f"{label}:")
        sections += texts(section, ".")
    return " ".join(sections)


def from_element(article: Element) -> Record:
    """The fields of a `PubmedArticle` or `PubmedBookArticle` element."""
    paths = ("*/Article/ArticleTitle", "*/ArticleTitle", "*/Book/BookTitle", "*/Article/VernacularTitle")
    title = next((text for path in paths for text in texts(article, path) if text), "")
    number = article.findtext("*/PMID", "").strip()
    record = _record(number, title, _abstract(article), texts(article, "*/KeywordList/Keyword"))
    return record | {"doi": article.findtext("*/ArticleIdList/ArticleId[@IdType='doi']", "")}
