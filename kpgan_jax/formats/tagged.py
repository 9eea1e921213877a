"""What RIS and its kin share: each line starts with the tag of a field, or else continues the field before it."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from kpgan_jax.errors import KpganError
from kpgan_jax.formats.records import MOST_CHARACTERS, TOO_LARGE, Record, Records, Unreadable
from kpgan_jax.formats.streams import Line, cut_lines


class Entry(dict[str, list[list[str]]]):
    """By tag, the lines of each field with that tag."""

    def values_of(self, tag: str) -> list[str]:
        """One string for each field with that tag."""
        return [" ".join(lines).strip() for lines in self.get(tag, ())]

    def lines_of(self, tag: str) -> list[str]:
        """The lines of all fields with that tag."""
        return [line for lines in self.get(tag, ()) for line in lines if line]

    def take(self, *tags: str) -> str:
        """Removes the first of these tags that has text, and returns all its text."""
        for tag in tags:
            if text := " ".join(dict.fromkeys(filter(None, self.values_of(tag)))):
                del self[tag]
                return text
        return ""

    def fields(self) -> Record:
        """By tag, a string, or a list where the tag is repeated."""
        listed = ((tag, self.values_of(tag)) for tag in self)
        return {tag: values[0] if len(values) == 1 else values for tag, values in listed}


class TaggedFormat(NamedTuple):
    """How one such format marks its fields and entries."""

    name: str
    field: re.Pattern[str]  # matches the start of a line that opens a field; its first group is the tag
    opening: str  # the tag that each entry has once, usually first
    closing: str | None
    text_tags: frozenset[str]  # with one of these, lines are an entry even if they lack the opening tag
    to_record: Callable[[Entry], Record]

    def is_entry(self, entry: Entry) -> bool:
        """Whether these fields are a paper, and not the notes that some sites put between papers."""
        return self.opening in entry or not self.text_tags.isdisjoint(entry)

    def starts_anew(self, tag: str, entry: Entry, follows_gap: bool) -> bool:
        """Whether this tag begins another entry, though the last was not closed."""
        if tag == self.opening and tag in entry:
            return True
        if not follows_gap:
            return False
        if not self.is_entry(entry):
            return tag == self.opening
        return self.opening in entry and tag == next(iter(entry))


def _blocks(lines: Iterable[Line], form: TaggedFormat) -> Iterator[tuple[Entry | None, str]]:
    """The fields from one boundary to the next, as soon as that comes. None for a block that is over the limit."""
    entry = Entry()
    start = ""  # the place of its first line
    size = 0
    follows_gap = False
    field: list[str] = []
    for line, origin in cut_lines(lines):
        opened = form.field.match(line)
        closes = opened is not None and opened[1] == form.closing
        if opened and (closes or form.starts_anew(opened[1], entry, follows_gap)):
            if size <= MOST_CHARACTERS:
                yield entry, start
            entry = Entry()
            size = 0
            if closes:
                line = line[opened.end() :].strip("\ufeff ")  # joined files can lack a line break between them
                opened = form.field.match(line)
        follows_gap = not line.strip()
        if follows_gap or size > MOST_CHARACTERS or not (opened or entry):
            continue
        if opened:
            if not entry:
                start = origin
            field = [line[opened.end() :].strip()]
            entry.setdefault(opened[1], []).append(field)
        else:
            field.append(line.strip())
        size += len(line)
        if size > MOST_CHARACTERS:
            yield None, start
    if size <= MOST_CHARACTERS:
        yield entry, start


def read_tagged(lines: Iterable[Line], name: str, form: TaggedFormat) -> Records:
    """Reads a record from each entry, and refuses a file that has none."""
    found = False
    for entry, origin in _blocks(lines, form):
        if entry is None or form.is_entry(entry):
            found = True
            yield Unreadable(TOO_LARGE) if entry is None else form.to_record(entry), origin
    if not found:
        raise KpganError(f"{name}: no {form.name} entry, which would have a line with the tag {form.opening}")
