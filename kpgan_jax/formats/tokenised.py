"""Chan et al.'s tokenised form: a `_src.txt` with a document a line, and a `_trg.txt` with their keyphrases."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from kpgan_jax.config.sections import Columns
from kpgan_jax.errors import KpganError
from kpgan_jax.formats.keyphrase_lists import split_phrases
from kpgan_jax.formats.records import MOST_CHARACTERS, TOO_LARGE, Records, Unreadable
from kpgan_jax.formats.streams import Line, cut_lines, open_bytes, read_pieces
from kpgan_jax.locations.lookup import Location, labels_beside
from kpgan_jax.text.tokens import EOS


class TokenisedPair(NamedTuple):
    """A line of each file, whose tokens stand between spaces."""

    title: str | None
    body: str
    keyphrases: tuple[str, ...] | None


def _lines(location: Location, columns: Columns) -> Iterator[Line]:
    with open_bytes(location) as file:
        yield from cut_lines(read_pieces(file, location.name, columns.encoding, columns.skip_bad_records))


def read_tokenised_pairs(location: Location, columns: Columns) -> Records:
    """Reads a pair from each line. The two files must have equally many, apart from blank ones at the end."""
    labels = labels_beside(location)
    targets = _lines(labels, columns) if labels else ()
    for source, target in zip_longest(_lines(location, columns), targets):
        if labels and not (source and target):
            line, origin = source or target
            if not line.strip():
                continue
            raise KpganError(f"{origin}: {labels.name if source else location.name} has no such line")
        line, origin = source
        keyphrases = split_phrases(*target) if target else None
        title, marker, body = line.partition(EOS)
        if len(line) > MOST_CHARACTERS or (target and len(target[0]) > MOST_CHARACTERS):
            yield Unreadable(TOO_LARGE), origin
        elif marker:
            yield TokenisedPair(title.strip(), body.strip(), keyphrases), origin
        else:
            yield TokenisedPair(None, line.strip(), keyphrases), origin
