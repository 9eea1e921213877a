"""Turns a DATA argument into local files: a path, a glob, `-`, or a split of a folder or Hub data set."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kpgan_jax.errors import KpganError

STANDARD_INPUT = "-"
_HUB_ID = re.compile(r"[\w-]+/(?![\w.-]*\.(?:jsonl?|gz|txt|parquet|[ct]sv)$)[\w.-]+")
_SPLIT_NAMES = {"validation": "valid|validation|val|dev", "valid": "valid|validation|val|dev"}


class Location(NamedTuple):
    name: str  # what the user knows the file as; its ending gives the format
    path: str


def _split_files(names: Iterable[str], data: str, split: str) -> list[str]:
    pattern = rf"({_SPLIT_NAMES.get(split, re.escape(split))})(_src\.txt|(-[\w-]+)?\.(jsonl?(\.gz)?|parquet))"
    files = sorted(name for name in names if re.fullmatch(pattern, Path(name).name))
    if not files:
        raise KpganError(f"{data}: no file for the split {split!r}, such as {split}.jsonl; name one as {data}:SPLIT")
    if len({(Path(name).parent, Path(name).suffix) for name in files}) > 1:
        raise KpganError(f"{data}: the split {split!r} stands in several folders or formats: {', '.join(files)}")
    return files


def _download(hub_id: str, split: str) -> list[Location]:
    import datasets
    import huggingface_hub

    try:
        names = _split_files(huggingface_hub.list_repo_files(hub_id, repo_type="dataset"), hub_id, split)
        paths = datasets.DownloadManager().download([f"hf://datasets/{hub_id}/{name}" for name in names])
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise KpganError(f"{hub_id}: no such file, and no Hub data set could be fetched ({cause})") from error
    return [Location(f"{hub_id}/{name}", str(path)) for name, path in zip(names, paths, strict=True)]


def locate(data: str, default_split: str) -> list[Location]:
    if data == STANDARD_INPUT:
        return [Location("standard input", data)]
    path = Path(data).expanduser()
    if path.exists() and not path.is_dir():
        return [Location(data, str(path))]
    name, _, split = data.partition(":")
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        files = _split_files(map(str, folder.iterdir()), name, split or default_split)
    elif _HUB_ID.fullmatch(name) and not folder.parent.exists():
        return _download(name, split or default_split)
    else:
        files = sorted(file for file in glob.glob(str(path), recursive=True) if Path(file).is_file())
    if not files:
        raise KpganError(f"{data}: no such file")
    return [Location(file, file) for file in files]


def labels_beside(location: Location) -> Location | None:
    """The `_trg.txt` of a `_src.txt`, if there is one."""
    labels = Location(*(part.removesuffix("_src.txt") + "_trg.txt" for part in location))
    return labels if location.name.endswith("_src.txt") and Path(labels.path).exists() else None
