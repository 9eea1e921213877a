"""OpenAlex's works, which come as JSON, CSV or Parquet, with the abstract as the positions of each of its words."""

import json
from collections.abc import Mapping


def is_index(name: object) -> bool:
    """Whether a field of this name holds such positions."""
    return isinstance(name, str) and name.lower().endswith("inverted_index")


def abstract_from_index(index: object) -> str | None:
    """The words in their order. None if this is no index. A table holds the index as a string of JSON."""
    if not index:
        return ""
    try:
        positions = json.loads(index) if isinstance(index, str) else index
        if not isinstance(positions, Mapping):
            return None
        placed = sorted((place, word) for word, places in positions.items() for place in places or ())
        return " ".join(word for _, word in placed)
    except (ValueError, TypeError, RecursionError):
        return None
