"""What the XML formats share: an element for each record. Each is parsed by itself, so a bad one spoils no other."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from kpgan_jax.errors import KpganError
from kpgan_jax.formats.records import MOST_CHARACTERS, TOO_LARGE, Record, Records, Unreadable
from kpgan_jax.formats.streams import Line

# XML forbids these characters, but text pasted from a PDF brings them.
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_AS_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_LONGEST_TAG = 200


def texts(element: Element, path: str) -> list[str]:
    """The text of each element on this path, without its markup and its layout."""
    written = ("".join(found.itertext()) for found in element.findall(path))
    return [" ".join(text.split()) if "\n" in text or "\r" in text else text.strip() for text in written]


def _with_whole_tags(lines: Iterable[Line]) -> Iterator[Line]:
    """A very long line comes in pieces. Here none of them ends inside a tag."""
    carried = origin = ""
    for line, origin in lines:
        text = carried + line
        carried = ""
        if len(line) > MOST_CHARACTERS and (cut := text.rfind("<", -_LONGEST_TAG)) >= 0:
            text, carried = text[:cut], text[cut:]
        yield text, origin
    yield carried, origin


def _element_texts(lines: Iterable[Line], tags: Iterable[str]) -> Iterator[tuple[str | None, str]]:
    """The text from each opening tag to its closing one, or else the next. None for one that is over the limit."""
    names = "|".join(tags)
    boundary = re.compile(rf"(<(?:(?:{names})(?=[\s>])|/(?:{names})\s*>))")
    parts: list[str] = []
    start = ""  # the place of their first line
    size = 0
    for line, origin in _with_whole_tags(lines):
        for index, part in enumerate(boundary.split(line)):
            is_tag = index % 2 == 1
            closes = is_tag and part.startswith("</")
            if is_tag and not closes:
                if parts:
                    yield "".join(parts), start
                parts = [part]
                start = origin
                size = 0
            elif parts:
                parts.append(part)
                size += len(part)
                if closes or size > MOST_CHARACTERS:
                    yield "".join(parts) if closes else None, start
                    parts = []
    if parts:
        yield "".join(parts), start


def _parse(text: str) -> Element:
    """With prefixes as parts of names, since their declarations may lie outside the record. No DTD is ever read."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.buffer_text = True
    parser.Parse(text.encode().translate(_AS_SPACES), True)
    return builder.close()


def _record(text: str | None, readers: Mapping[str, Callable[[Element], Record]]) -> Record | Unreadable:
    if text is None:
        return Unreadable(TOO_LARGE)
    try:
        element = _parse(text)
    except expat.ExpatError as error:
        return Unreadable(f"not XML ({expat.ErrorString(error.code)}, in line {error.lineno} of the record)")
    return readers[element.tag](element)


def read_elements(lines: Iterable[Line], name: str, readers: Mapping[str, Callable[[Element], Record]]) -> Records:
    """A record for each element whose tag has a reader."""
    number = 0
    for number, (text, origin) in enumerate(_element_texts(lines, readers), 1):
        yield _record(text, readers), f"{origin}, record {number}"
    if not number:
        raise KpganError(f"{name}: no records; of XML, EndNote's and PubMed's exports are read")
