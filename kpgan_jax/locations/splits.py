"""Chooses the files of a split by their names, for folders and Hub data sets alike.

A file is given as its path from the top of the data set, with `/` between folders. A selector is what follows the colon
in DATA: `SPLIT`, `CONFIG/SPLIT`, `CONFIG/` for the default split, a file or a glob.
"""

import glob
import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kpgan_jax.errors import KpganError
from kpgan_jax.locations.endings import ENDINGS, PLAIN_ENDINGS
from kpgan_jax.locations.file_names import SOURCES_ENDING, ending_of, some_of, without_labels

_VALIDATION = ("validation", "valid", "val", "dev")
_USUAL_SPLITS = ("train", "test", *_VALIDATION)
_RECORD_ENDINGS = "|".join(ending for ending in ENDINGS if ending not in PLAIN_ENDINGS)
_RECORDS_FILE = re.compile(rf"(?P<stem>.+?)(?P<ending>{re.escape(SOURCES_ENDING)}|(?i:\.({_RECORD_ENDINGS})(\.gz)?))")
# Such as train-00, train-part1, or train-00000-of-00002 with or without a hash.
_SHARD = re.compile(r"(?P<stem>.+?)[-_.]((part|shard)[-_]?)?(?P<number>\d+)(-of-(?P<total>\d+)(-[0-9a-f]+)?)?")
# The names by which one file is enough to show that a folder is a data set, rather than a pile of exports.
_TELLING_FILE = re.compile(
    rf"({'|'.join(_USUAL_SPLITS)})({re.escape(SOURCES_ENDING)}|(-[\w-]+)?\.((jsonl?|[ct]sv)(\.gz)?|parquet))"
)
_logger = logging.getLogger(__name__)


class _Variant(NamedTuple):
    """Files that belong together: one file, a series of shards, or the content of a folder named after a split."""

    stem: str  # the name without its folder, shard number and ending
    files: list[str]
    shards: int | None = None  # how many files their names promise


def names_of(split: str) -> tuple[str, ...]:
    """What a split may be called, with its own name first."""
    if split in ("validation", "valid"):
        return (split, *(name for name in _VALIDATION if name != split))
    return (split,)


def matching(files: Sequence[str], pattern: str) -> list[str]:
    """The file of that very name, or else the files that match it as a glob."""
    if pattern in files:
        return [pattern]
    if not glob.has_magic(pattern):
        return []
    from fsspec.utils import glob_translate  # the globs of `datasets`

    try:
        expression = re.compile(glob_translate(pattern))
    except ValueError as error:
        raise KpganError(f"{pattern}: not a glob ({error})") from error
    return without_labels([file for file in files if expression.match(file)])


def is_of_a_split(file: str) -> bool:
    """Whether the file holds records and is named after one of the usual splits."""
    parts = _RECORDS_FILE.fullmatch(posixpath.basename(file))
    return parts is not None and _begins_with(parts["stem"], _USUAL_SPLITS)


def has_splits(files: Sequence[str]) -> bool:
    """Whether a folder with these files is read by split, rather than whole."""
    if any(map(_TELLING_FILE.fullmatch, files)):
        return True
    # Among many papers, "Test cases.json" and "Train delays.json" are no splits.
    of_splits = list(filter(is_of_a_split, files))
    with_records = list(filter(_RECORDS_FILE.fullmatch, files))
    return len(of_splits) > 1 and 2 * len(of_splits) >= len(with_records)


def select(files: Sequence[str], selector: str, default_split: str, data: str) -> list[str]:
    """The files that a selector names in the data set called `data`. Two variants of a split are never joined."""
    if named := matching(files, selector):
        return named
    config, _, split = selector.rpartition("/")
    split = split or default_split
    scope = _scope(files, config, split)
    variants = _variants(scope)
    names = names_of(split.lower())
    # Best first: `train.jsonl` or its shards, another name for the same split, and `train-small.jsonl` or `train/`.
    ranks = (
        [variant for variant in variants if variant.stem.lower() == names[0]],
        [variant for variant in variants if variant.stem.lower() in names],
        [variant for variant in variants if _begins_with(variant.stem, names)] + _split_folders(scope, names),
    )
    best = next(filter(None, ranks), None)
    if best is None:
        raise KpganError(f"{data}: no file for the split {posixpath.join(config, split)!r}; {_choices(files, data)}")
    if len(best) > 1:
        raise KpganError(
            f"{data}: the split {split!r} has several variants, which are not joined: {_describe(best)}. "
            f"Name a file or a glob after the colon, as in {data}:{best[0].files[0]}"
        )
    chosen = best[0]
    _require_every_shard(chosen, data)
    if others := [variant for variant in ranks[-1] if variant != chosen]:
        _logger.warning("%s: the split %r is %s; not read: %s", data, split, _describe([chosen]), _describe(others))
    return chosen.files


def without_variants(files: Sequence[str], split: str, data: str) -> list[str]:
    """Narrows the matches of a card's glob to the split itself: `train*` also catches `train-small.jsonl`."""
    variants = _variants(files)
    names = names_of(split.lower())
    in_one_folder = len(set(map(posixpath.dirname, files))) == 1
    has_own_file = any(variant.stem.lower() in names for variant in variants)
    if in_one_folder and has_own_file and all(_begins_with(posixpath.basename(file), names) for file in files):
        return select(files, "", split, data)
    return list(files)


def _begins_with(stem: str, names: Sequence[str]) -> bool:
    return any(re.match(rf"{re.escape(name)}($|[-_. ])", stem, re.IGNORECASE) for name in names)


def _scope(files: Sequence[str], config: str, split: str) -> list[str]:
    """The files of a config. Its subfolders count if they are named after the split, or if its top has no splits."""
    prefix = f"{config}/" if config else ""
    names = names_of(split.lower())
    inside = [file for file in files if file.startswith(prefix)]
    top = [file for file in inside if posixpath.dirname(file) == config]
    stems = [variant.stem.lower() for variant in _variants(top)]
    if not any(stem in _USUAL_SPLITS or _begins_with(stem, names) for stem in stems):
        return inside
    split_folders = tuple(f"{prefix}{name}/".lower() for name in names)
    return top + [file for file in inside if file.lower().startswith(split_folders)]


def _variants(files: Sequence[str]) -> list[_Variant]:
    variants = []
    numbered: dict[tuple[str, str, str, str | None], list[tuple[int, _Variant]]] = defaultdict(list)
    for file in files:
        folder, name = posixpath.split(file)
        if not (parts := _RECORDS_FILE.fullmatch(name)):
            continue
        alone = _Variant(parts["stem"], [file])
        if shard := _SHARD.fullmatch(parts["stem"]):
            numbered[folder, shard["stem"], parts["ending"], shard["total"]].append((int(shard["number"]), alone))
        else:
            variants.append(alone)
    for (_, stem, _, total), members in numbered.items():
        variants.extend(_series(stem, total, members))
    return variants


def _series(stem: str, total: str | None, members: list[tuple[int, _Variant]]) -> Iterator[_Variant]:
    """Shards count up from 0 or 1, or say how many they are. Other numbers are sizes, years or seeds."""
    numbers = sorted(number for number, _ in members)
    counts_up = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    if total or counts_up:
        yield _Variant(stem, [alone.files[0] for _, alone in members], int(total) if total else None)
    else:
        yield from (alone for _, alone in members)


def _split_folders(files: Sequence[str], names: Sequence[str]) -> list[_Variant]:
    """Such as `train/0000.parquet` and its neighbours. A file that is itself named after the split stands apart."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for file in without_labels(files):
        folder, name = posixpath.split(file)
        if posixpath.basename(folder).lower() in names and ending_of(name) in ENDINGS:
            if not (_RECORDS_FILE.fullmatch(name) and _begins_with(name, names)):
                groups[folder, ending_of(name)].append(file)
    return [_Variant(posixpath.basename(folder), members) for (folder, _), members in groups.items()]


def _require_every_shard(variant: _Variant, data: str) -> None:
    if variant.shards is not None and len(variant.files) != variant.shards:
        raise KpganError(
            f"{data}: the names promise {variant.shards} shards, and there are {len(variant.files)}: "
            f"{some_of(variant.files)}. To read these all the same, name them with a glob"
        )


def _describe(variants: Sequence[_Variant]) -> str:
    return some_of([f"{files[0]} to {files[-1]}" if len(files) > 1 else files[0] for _, files, _ in variants])


def _choices(files: Sequence[str], data: str) -> str:
    selectors = sorted({posixpath.join(posixpath.dirname(files[0]), stem) for stem, files, _ in _variants(files)})
    if not selectors:
        return "it has no file of records, such as train.jsonl"
    return f"it has {some_of(selectors)}. Name one as in {data}:{selectors[0]}"
