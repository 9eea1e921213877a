"""Predictions laid out for reading in a terminal. This format is only written."""

import os
from typing import IO

from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction
from kpgan_jax.formats.output import Results, highlighted, printable

_MOST_SHOWN_CHARACTERS = 3000  # of a body
_MOST_HEADING_CHARACTERS = 100


def _has_colour(file: IO[str]) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return file.isatty() or bool(os.environ.get("FORCE_COLOR"))


def _in_colour(text: str, is_marked: bool) -> str:
    return f"\x1b[1;33m{printable(text)}\x1b[0m" if is_marked else printable(text)


def _coloured_document(document: Document, prediction: Prediction) -> str:
    title, body = highlighted(document, prediction, _in_colour, _MOST_SHOWN_CHARACTERS)
    if len(document.body) > _MOST_SHOWN_CHARACTERS:
        body += " ..."
    return "\n".join(filter(None, (title, body)))


def _heading(document: Document) -> str:
    return printable((document.title or document.body)[:_MOST_HEADING_CHARACTERS])


def write_text(results: Results, file: IO[str]) -> None:
    """Writes a line for each keyphrase, under the highlighted document or, without colour, under its title."""
    has_colour = _has_colour(file)
    for document, prediction in results:
        label = printable(f"[{document.id}] ")
        shown = _coloured_document(document, prediction) if has_colour else _heading(document)
        print(label + shown, file=file)
        for phrase in prediction.keyphrases:
            note = "" if phrase.present else " (absent)"
            print(f"  {phrase.score:.2f}  {printable(phrase.text)}{note}", file=file)
        if has_colour:
            print(file=file)
