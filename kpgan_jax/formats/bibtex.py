"""BibTeX and BibLaTeX, with LaTeX turned into text."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError
from kpgan_jax.formats.keyphrase_lists import split_phrases
from kpgan_jax.formats.records import MOST_CHARACTERS, TOO_LARGE, Record, Records, Unreadable
from kpgan_jax.formats.streams import Line, cut_lines, with_newlines

if TYPE_CHECKING:
    from bibtexparser.model import Entry, Field
    from pylatexenc.latex2text import LatexNodes2Text

SIGNATURE = re.compile(r"\s*@[A-Za-z]+\s*[{(]")
_JOINT = re.compile(r"(?<=\})(?=[ \t]*@[A-Za-z]+\{)")  # IEEE Xplore opens an entry on the line that closes the last
_BROKEN = Unreadable("not a whole BibTeX entry; check its braces and commas")
# Scopus makes keys of names, with their commas and quotes, and some sites write no key.
_KEY = re.compile(r"(\s*@(?!string|comment|preamble)\w+\s*\{)(?:([^=\n]*),)?(?=\s*[\w-]+\s*=)", re.IGNORECASE)
_MARKS = re.compile(r'\\.|[{}"%]')
_STRAY_FIELD = re.compile(r'^[\s,]*[\w-]+\s*=\s*[{"]', re.MULTILINE)
_RUN_ON = re.compile(r'\n\s*((sub)?title|abstract|(author_)?keywords?)\s*=\s*[{"]', re.IGNORECASE)
_PART = re.compile(r'\s*(?:"([^"]*)"|\{([^{}]*)\}|([\w:.-]+))\s*(?:#|$)')  # of a value that `#` joins
_UNESCAPED = re.compile(r"(?<!\\)(?=[%&#])")  # exports leave these bare, and LaTeX would read on past them


@cache
def _latex() -> "LatexNodes2Text":
    from pylatexenc import latex2text

    logging.getLogger("pylatexenc").setLevel(logging.ERROR)
    context = latex2text.get_default_latex_context_db()
    context.set_unknown_macro_spec(latex2text.MacroTextSpec("", discard=False))  # or else \texttt{grep} is lost
    logos = [latex2text.MacroTextSpec(name, name) for name in ("TeX", "LaTeX", "BibTeX")]
    context.add_context_category("logos", macros=logos, prepend=True)
    return latex2text.LatexNodes2Text(context, strict_latex_spaces=True)


def _from_latex(text: str) -> str:
    text = " ".join(text.split())
    if "\\" not in text:
        return text.replace("{", "").replace("}", "")
    try:
        return _latex().latex_to_text(_UNESCAPED.sub(r"\\", text))
    except (RecursionError, LookupError, AttributeError, TypeError, ValueError):  # its ways of refusing bad LaTeX
        return text


def _split_at_joints(lines: Iterable[Line]) -> Iterator[Line]:
    for line, origin in cut_lines(lines):
        may_be_joined = "@" in line and not line.lstrip().startswith("%")
        for part in _JOINT.split(line) if may_be_joined else [line]:
            yield part, origin


def _entry_texts(lines: Iterable[Line]) -> Iterator[tuple[str | None, str]]:
    """The text from each line that opens an entry up to the next. None for one that is over the limit."""
    parts: list[str] = []
    start = ""  # the place of their first line
    size = 0
    for line, origin in _split_at_joints(lines):
        if not start or ("@" in line and SIGNATURE.match(line)):
            if parts and size <= MOST_CHARACTERS:
                yield with_newlines("".join(parts)), start
            parts = []
            start = origin
            size = 0
        if size <= MOST_CHARACTERS:
            parts.append(line)
            size += len(line)
            if size > MOST_CHARACTERS:
                yield None, start
    if parts and size <= MOST_CHARACTERS:
        yield with_newlines("".join(parts)), start


def _without_comments(text: str) -> str:
    """A `%` starts a comment, except inside a value."""
    if "%" not in text:
        return text
    outside = 0 if re.match(r"\s*@\w+\s*\(", text) else 1  # the depth of braces between an entry's fields
    kept: list[str] = []
    start = depth = 0
    is_quoted = False
    for mark in _MARKS.finditer(text):
        if mark.start() < start:
            continue
        if mark[0] == "{":
            depth += 1
        elif mark[0] == "}":
            depth -= 1
        elif mark[0] == '"' and depth == outside:
            is_quoted = not is_quoted
        elif mark[0] == "%" and depth <= outside and not is_quoted:
            kept.append(text[start : mark.start()])
            line_end = text.find("\n", mark.end())
            start = len(text) if line_end < 0 else line_end
    return "".join([*kept, text[start:]])


def _value(written: str, strings: dict[str, str]) -> str:
    """Without its quotes or braces, and with the text for each name that `@string` defines."""
    if "#" in written and not _PART.sub("", written):
        parts = _PART.findall(written)
        return "".join(quoted or braced or strings.get(name.lower(), name) for quoted, braced, name in parts)
    if written.startswith(("{", '"')):
        return written[1:-1]
    return strings.get(written.lower(), written)


def _keywords(fields: dict[str, list[str]]) -> str | list[str]:
    # Scopus puts its own index terms under `keywords`.
    names = ["author_keywords"] if fields.get("source") == ["Scopus"] else ["author_keywords", "keywords", "keyword"]
    name = next((name for name in names if name in fields), None)
    lists = list(map(_from_latex, fields.pop(name))) if name else [""]
    if "keywords" in fields:
        fields["index_keywords"] = fields.pop("keywords")
    return lists[0] if len(lists) == 1 else [phrase for text in lists for phrase in split_phrases(text, "", None)]


def _to_record(entry: "Entry", key: str, strings: dict[str, str]) -> Record:
    fields: dict[str, list[str]] = {}
    for field in entry.fields:
        values = fields.setdefault(field.key.lower(), [])
        if (value := _value(field.value, strings)) not in values:
            values.append(value)
    record: Record = {"id": key} if key else {}
    title = [*fields.pop("title", [])[:1], *fields.pop("subtitle", [])[:1]]
    record["title"] = ": ".join(filter(None, map(_from_latex, title)))
    record["abstract"] = _from_latex(" ".join(fields.pop("abstract", [])))
    record["keywords"] = _keywords(fields)
    return record | {name: "; ".join(values) for name, values in fields.items() if name not in record}


def _is_garbled(field: "Field") -> bool:
    """Whether a missing comma or stray text made a field that is read part of another's value or name."""
    return bool(_RUN_ON.search(f"{field.key} = {field.value}"))


def _parse(text: str, strings: dict[str, str]) -> list[Record | Unreadable]:
    """The entries in one of the `_entry_texts`, which is usually one. Definitions join `strings`."""
    import bibtexparser
    from bibtexparser import model

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)
    keys: list[str] = []
    if keyed := _KEY.match(text):
        keys.append((keyed[2] or "").strip())
        text = f"{keyed[1]}key,{text[keyed.end() :]}"
    records: list[Record | Unreadable] = []
    for block in bibtexparser.parse_string(_without_comments(text), parse_stack=[]).blocks:
        is_repeated = isinstance(block, model.DuplicateBlockKeyBlock | model.DuplicateFieldKeyBlock)
        whole = getattr(block, "ignore_error_block", None) if is_repeated else block
        if isinstance(whole, model.Entry) and any(map(_is_garbled, whole.fields)):
            records.append(_BROKEN)
        elif isinstance(whole, model.Entry):
            records.append(_to_record(whole, keys.pop() if keys else whole.key, strings))
        elif isinstance(whole, model.String):
            strings[whole.key.lower()] = _value(whole.value, strings)
        elif isinstance(whole, model.ParsingFailedBlock) and _is_entry(whole.raw or ""):
            records.append(_BROKEN)
        elif isinstance(whole, model.ImplicitComment) and records and _STRAY_FIELD.search(whole.comment):
            records[-1] = _BROKEN  # a brace too many closed it before these fields
    return records


def _is_entry(text: str) -> bool:
    return not text.lower().startswith(("@comment", "@preamble", "@string"))


def read_bibtex(lines: Iterable[Line], name: str, columns: Columns) -> Records:
    """Reads a record from each entry, with its key as the id. Each is parsed alone, so a bad one spoils no other."""
    strings: dict[str, str] = {}
    found = False
    for text, origin in _entry_texts(lines):
        for record in [Unreadable(TOO_LARGE)] if text is None else _parse(text, strings):
            found = True
            yield record, origin
    if not found:
        raise KpganError(f"{name}: no BibTeX entry, which would start like @article{{")
