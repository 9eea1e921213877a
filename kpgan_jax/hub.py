"""The Hugging Face Hub: the only place that this package contacts, and only for a name that is no local path."""

import re
from collections.abc import Sequence
from pathlib import Path

from kpgan_jax.errors import KpganError, first_line

_FILE_ENDINGS = "jsonl?|gz|txt|parquet|[ct]sv|xlsx|bib|ris|xml|enw"
_HUB_ID = re.compile(rf"[\w-]+/(?![\w.-]*\.(?:{_FILE_ENDINGS})$)[\w.-]+")


def is_hub_id(name: str) -> bool:
    """`owner/name`, unless `owner` is a folder here."""
    return bool(_HUB_ID.fullmatch(name)) and not Path(name).parent.exists()


def fetch_model(name: str, patterns: Sequence[str], role: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns)))
    except (OSError, ValueError) as error:
        cause = first_line(error)
        raise KpganError(f"{role} {name}: no such folder, and no Hub model could be fetched ({cause})") from error
