"""A file's lines as text, whether it is gzipped or not and however it is encoded."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from kpgan_jax.data.fields import MOST_CHARACTERS, require_size
from kpgan_jax.data.locations import STANDARD_INPUT, Location
from kpgan_jax.errors import KpganError

Line = tuple[str, str]  # its text with its ending, and the words that name it in a message

_BLOCK = 1 << 20
_TELLING_LINE = re.compile(rb"[\x80-\xff][^\n]*")
_UNDECODED = re.compile("[\x00\udc80-\udcff]")


def _encoding(file: Any, is_pipe: bool) -> str:
    """By the byte order mark, or else by whether the first line beyond ASCII is UTF-8."""
    blocks = [file.peek(_BLOCK)] if is_pipe else iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
    telling = next((_TELLING_LINE.search(block) for block in blocks if not block.isascii()), None)
    if not telling:
        return "utf-8"
    from bs4.dammit import UnicodeDammit

    sample = telling[0].rstrip(bytes(range(128, 256))) if is_pipe else telling[0]  # a peek can split a letter
    return UnicodeDammit(sample + bytes(-len(sample) % 4), user_encodings=["utf-8", "cp1252"]).original_encoding or ""


def _require_encoding(encoding: str | None) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except LookupError:
        raise KpganError(f"encoding must be a codec such as utf-8, utf-16 or cp1252; got {encoding!r}") from None


def read_lines(location: Location, encoding: str | None = None) -> Iterator[Line]:
    _require_encoding(encoding)
    number = 0
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer
            if location.path != STANDARD_INPUT:
                file = stack.enter_context(open(location.path, "rb"))
            start = file.tell() if file.seekable() else None
            if location.name.lower().endswith(".gz"):
                file = gzip.GzipFile(fileobj=file)
            if not encoding:
                encoding = codecs.lookup(_encoding(file, start is None) or "utf-8").name
                if start is not None:
                    file.seek(start)
            text = io.TextIOWrapper(file, encoding, "surrogateescape", newline="")
            stack.callback(text.detach)
            for number, line in enumerate(iter(partial(text.readline, MOST_CHARACTERS + 1), ""), 1):
                origin = f"{location.name}, line {number}"
                require_size(len(line), origin)
                if ("\x00" in line or not line.isascii()) and _UNDECODED.search(line):
                    raise KpganError(f"{origin}: not {encoding.upper()} text; save it as UTF-8, or name its encoding")
                yield line.removeprefix("\ufeff"), origin
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise KpganError(f"{location.name}, line {number + 1}: cannot be read ({error})") from error
