"""A line of keyphrases for each document, as published scorers take them. `evaluation/predictions.py` reads it."""

from typing import IO

from kpgan_jax.formats.output import Results, joined_phrases, printable


def write_phrase_lines(results: Results, file: IO[str]) -> None:
    """Writes each document's keyphrases on one line, with semicolons between them."""
    for _, prediction in results:
        file.write(printable(joined_phrases(prediction, ";")) + "\n")
