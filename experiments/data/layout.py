"""Fills the data folder, part by part. A file gets its name only once its checksum is right."""

import gzip
import hashlib
import json
import logging
import shutil
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from experiments.data.downloads import download
from experiments.data.manifest import Part, Source, Target
from experiments.data.records import READERS, Record
from kpgan_jax.errors import KpganError
from kpgan_jax.runtime.files import write_whole

DOWNLOADS = ".downloads"
_REPORT_EVERY = 50  # files
_logger = logging.getLogger("kpgan_jax.study")


def content_sha256(path: Path) -> str:
    """The checksum of a file's content, unpacked if it is gzipped, since versions of zlib pack it differently."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_in_place(target: Target, folder: Path) -> bool:
    """Whether the file is there already. One with other content is refused, since it may be the user's own."""
    path = folder / target.path
    if not path.exists():
        return False
    try:
        is_right = content_sha256(path) == target.sha256
    except (gzip.BadGzipFile, EOFError, zlib.error):
        is_right = False
    if not is_right:
        raise KpganError(f"{path}: differs from the study's file; move or delete it, and it will be made again")
    return True


def _fetch(part: Part, downloads: Path, mirror: str | None) -> dict[Source, Path]:
    repositories = ", ".join(dict.fromkeys(source.repository for source in part.sources))
    count = len(part.sources)
    _logger.info("%s: fetching %d files (%g MB) of %s", part.name, count, part.megabytes, repositories)
    downloads.mkdir(exist_ok=True)
    paths = {source: downloads / source.sha256 for source in part.sources}
    for number, (source, path) in enumerate(paths.items(), 1):
        download(source.url(mirror), source.sha256, path)
        if number % _REPORT_EVERY == 0 or number == count:
            _logger.info("%s: %d of %d files fetched and checked", part.name, number, count)
    return paths


def _read_listed(fetched: Mapping[Source, Path], ids: set[str]) -> dict[str, Record]:
    """The records with these ids. Of an id that stands twice, the first counts."""
    records: dict[str, Record] = {}
    for source, path in fetched.items():
        for record in READERS[Path(source.path).suffix](path):
            if record.id in ids:
                records.setdefault(record.id, record)
    return records


def _write_records(ids: Sequence[str], records: Mapping[str, Record], sha256: str, path: Path) -> None:
    if absent := [name for name in ids if name not in records]:
        raise KpganError(f"{path}: {len(absent)} of its records are in none of its sources, such as {absent[0]}")
    lines = (json.dumps(records[name]._asdict(), ensure_ascii=False) + "\n" for name in ids)
    content = "".join(lines).encode()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise KpganError(f"{path}: not written, as the sources are right but the records made from them have changed")
    with write_whole(path, binary=True) as file:
        file.write(gzip.compress(content, compresslevel=6, mtime=0) if path.suffix == ".gz" else content)


def _make(part: Part, targets: Sequence[Target], folder: Path, mirror: str | None) -> None:
    fetched = _fetch(part, folder / DOWNLOADS, mirror)
    ids = {name for target in targets for name in target.ids or ()}
    records = _read_listed(fetched, ids) if ids else {}
    for target in targets:
        path = folder / target.path
        path.parent.mkdir(parents=True, exist_ok=True)
        if target.ids is None:
            with (folder / DOWNLOADS / target.sha256).open("rb") as original, write_whole(path, binary=True) as copy:
                shutil.copyfileobj(original, copy)
            _logger.info("%s: copied", path)
        else:
            _write_records(target.ids, records, target.sha256, path)
            _logger.info("%s: %s records written and checked", path, f"{len(target.ids):,}")


def _remove_downloads(part: Part, downloads: Path) -> None:
    """They hold records that are no part of the study."""
    for source in part.sources:
        (downloads / source.sha256).unlink(missing_ok=True)
    if downloads.exists() and not any(downloads.iterdir()):
        downloads.rmdir()


def _fill(parts: Sequence[Part], folder: Path, mirror: str | None) -> None:
    # Every file is checked before the first download, so that a refusal comes at once.
    missing = [[target for target in part.targets if not _is_in_place(target, folder)] for part in parts]
    for part, targets in zip(parts, missing, strict=True):
        if targets:
            _make(part, targets, folder, mirror)
        else:
            _logger.info("%s: in place already, and checked", part.name)
        _remove_downloads(part, folder / DOWNLOADS)
    _logger.info("%s: all %d files are ready", folder, sum(len(part.targets) for part in parts))


def lay_out(parts: Sequence[Part], folder: Path, mirror: str | None) -> None:
    """Makes the files of `parts` that `folder` lacks, and checks the others."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            _fill(parts, folder, mirror)
    except Timeout:
        raise KpganError(f"{folder}: another process is filling this folder") from None
