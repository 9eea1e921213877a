"""Progress bars, which show only on a terminal."""

import logging
from collections.abc import Iterable

from tqdm import tqdm


def progress_bar(
    description: str, items: Iterable[object] | None = None, hidden: bool = False, **options: object
) -> tqdm:
    """A bar that leaves no line behind. There is none if the package's log has been set to warnings only."""
    is_quiet = logging.getLogger("kpgan_jax").level >= logging.WARNING
    return tqdm(items, description, disable=True if hidden or is_quiet else None, leave=False, **options)
