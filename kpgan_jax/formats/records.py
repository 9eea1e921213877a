"""What every reader yields: records with their places, or a mark for one that is bad or too large."""

from collections.abc import Iterator
from typing import NamedTuple

from kpgan_jax.errors import KpganError

Record = dict[str, object]  # values by the names of their fields
Records = Iterator[tuple[object, str]]  # each a record or `Unreadable`, with the words that name its place in a message

MOST_CHARACTERS = 2**24  # of one record: five times War and Peace
TOO_LARGE = f"the record is over the limit of {MOST_CHARACTERS:,} characters"


class Unreadable(NamedTuple):
    """What a reader yields in the place of a bad record, so that it can go on to the next."""

    cause: str


def require_size(characters: int, origin: str) -> None:
    """Refuses a record that is over the limit."""
    if characters > MOST_CHARACTERS:
        raise KpganError(f"{origin}: {TOO_LARGE}")
