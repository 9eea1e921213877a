"""What the writers share: their input, and ways of showing a document and its keyphrases."""

import re
from collections.abc import Callable, Iterable, Iterator

from kpgan_jax.data.documents import Document
from kpgan_jax.data.results import Prediction

PREDICTED_COLUMN = "predicted_keyphrases"  # which is added to a table, beside any gold

Results = Iterable[tuple[Document, Prediction]]
Show = Callable[[str, bool], str]  # renders a piece of text, given whether it is part of a keyphrase

# Control characters, and those that reorder the text around them.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with a space for each character that could steer a terminal or break a line."""
    return UNPRINTABLE.sub(" ", text)


def joined_phrases(prediction: Prediction, separator: str) -> str:
    """The keyphrases as one string. A semicolon inside one becomes a space, so that it cannot split the phrase."""
    return separator.join(phrase.text.replace(";", " ") for phrase in prediction.keyphrases)


def _pieces(text: str, prediction: Prediction, start: int, end: int) -> Iterator[tuple[str, bool]]:
    """`text[start:end]` in pieces, and whether each is part of a keyphrase."""
    for first, last in sorted(span for phrase in prediction.keyphrases for span in phrase.spans):
        first, last = max(first, start), min(last, end)
        if first < last:
            yield text[start:first], False
            yield text[first:last], True
            start = last
    yield text[start:end], False


def highlighted(document: Document, prediction: Prediction, show: Show, most_characters: int) -> tuple[str, str]:
    """The title, and the body up to `most_characters`, with each piece rendered by `show`."""
    text = document.text

    def rendered(start: int, end: int) -> str:
        return "".join(show(piece, is_marked) for piece, is_marked in _pieces(text, prediction, start, end) if piece)

    body_start = len(text) - len(document.body)
    title_end = max(body_start - 1, 0)
    body_end = min(len(text), body_start + most_characters)
    return rendered(0, title_end), rendered(body_start, body_end)
