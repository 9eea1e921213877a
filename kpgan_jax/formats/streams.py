"""A file's bytes, whether it is gzipped or not, and its lines as text."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from kpgan_jax.errors import KpganError
from kpgan_jax.formats.records import MOST_CHARACTERS, require_size
from kpgan_jax.locations.lookup import STANDARD_INPUT, Location

Line = tuple[str, str]  # its text with its ending, and the words that name it in a message

UNDECODED = "\ufdd0"  # Unicode keeps this character for a program's own use
ENCODING_ADVICE = "name its encoding with --encoding, such as cp1252 for Excel's CSV on Windows, or save it as UTF-8"
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
_READ_ERRORS = (OSError, EOFError, UnicodeError, zlib.error)


class NotTextError(KpganError):
    """A line has bytes that its encoding does not allow. The arguments are the line's place and the cause."""

    def __str__(self) -> str:
        return ": ".join(self.args)


@contextmanager
def open_bytes(location: Location) -> Iterator[io.BufferedReader]:
    """The file or standard input, unzipped. Its start can be peeked at."""
    with ExitStack() as stack:
        try:
            file: Any = sys.stdin.buffer  # three classes that can peek, and share no type that says so
            if location.path != STANDARD_INPUT:
                file = stack.enter_context(open(location.path, "rb"))
            elif not hasattr(file, "peek"):
                file = io.BufferedReader(file)
            if file.peek(2).startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
                file.peek(1)
        except _READ_ERRORS as error:
            raise KpganError(f"{location.name}: cannot be read ({error})") from error
        yield file


def _as_text(file: io.BufferedReader, encoding: str | None) -> io.TextIOWrapper:
    """By the byte order mark, or else as the user says, or else as UTF-8. Nothing is guessed."""
    marked = None
    if not (start := file.peek(4)[:4]).isascii():  # which spares most files a slow import
        from bs4.dammit import EncodingDetector

        _, marked = EncodingDetector.strip_byte_order_mark(start)
    try:
        return io.TextIOWrapper(file, marked or encoding or "utf-8", "surrogateescape", newline="")
    except LookupError:
        raise KpganError(f"encoding must be a codec such as utf-8, utf-16 or cp1252; got {encoding!r}") from None


def read_pieces(file: io.BufferedReader, name: str, encoding: str | None, lenient: bool = False) -> Iterator[Line]:
    """The lines. One that is over a record's limit comes in several pieces, which have the same place.

    Bytes that are not text are refused, or if `lenient` become `UNDECODED`.
    """
    text = _as_text(file, encoding)
    number = 1
    try:
        for piece in iter(partial(text.readline, MOST_CHARACTERS + 1), ""):
            origin = f"{name}, line {number}"
            if "\x00" in piece or (not piece.isascii() and _NOT_TEXT.search(piece)):
                if not lenient or (number == 1 and "\x00" in piece):
                    reason = ", since it has a NUL byte" if "\x00" in piece else ""
                    raise NotTextError(origin, f"not {text.encoding.upper()} text{reason}; {ENCODING_ADVICE}")
                piece = _NOT_TEXT.sub(UNDECODED, piece)
            if piece.endswith(("\n", "\r")):
                number += 1
            yield piece.removeprefix("\ufeff"), origin
    except _READ_ERRORS as error:
        raise KpganError(f"{name}, line {number}: cannot be read ({error})") from error
    finally:
        if not text.closed:
            text.detach()  # or else it would close standard input


def cut_lines(pieces: Iterable[Line]) -> Iterator[Line]:
    """The first piece of each line. That of a cut line is over the limit, which makes its record a bad one."""
    last = ""
    for piece in pieces:
        if piece[1] != last:
            last = piece[1]
            yield piece


def read_lines(location: Location, encoding: str | None = None) -> Iterator[Line]:
    """The lines of a file, none of which may be over a record's limit."""
    with open_bytes(location) as file:
        for line, origin in read_pieces(file, location.name, encoding):
            require_size(len(line), origin)
            yield line, origin


def read_whole(lines: Iterable[Line], limit: int) -> str | None:
    """The lines as one string, with newlines as their endings. None if it would have over `limit` characters."""
    parts: list[str] = []
    size = 0
    for line, _ in lines:
        parts.append(line)
        size += len(line)
        if size > limit:
            return None
    return with_newlines("".join(parts))


def with_newlines(text: str) -> str:
    """The text with a newline for each line ending of Windows or the classic Mac OS."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
