"""Formats that are parsed from one string."""

import io
from collections.abc import Iterable
from pathlib import Path

from kpgan_jax.data.fields import MOST_CHARACTERS, Columns, Records
from kpgan_jax.data.formats.streams import Line, read_lines
from kpgan_jax.data.locations import Location
from kpgan_jax.errors import KpganError

_MOST_FILE_CHARACTERS = 2**29


def read_whole(lines: Iterable[Line], name: str, limit: int = _MOST_FILE_CHARACTERS) -> str:
    """With every line ending as a newline."""
    text = io.StringIO(newline=None)
    for line, _ in lines:
        text.write(line)
        if text.tell() > limit:
            raise KpganError(f"{name}: over the limit of {limit:,} characters for a file of this format")
    return text.getvalue()


def read_plain_text(lines: Iterable[Line], location: Location, columns: Columns) -> Records:
    """One document. Its keyphrases, if it has any, are the lines of a `.key` file beside it."""
    record = {"id": location.name, "text": read_whole(lines, location.name, MOST_CHARACTERS)}
    if (keys := Path(location.path).with_suffix(".key")).is_file():
        record["keyphrases"] = read_whole(read_lines(Location(str(keys), str(keys)), columns.encoding), str(keys))
    yield record, location.name
