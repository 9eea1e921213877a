"""Shields Orbax from paths that it misreads, and mends what it wrote under such paths in release 0.2.1 and before."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import jax
import tensorstore

from kpgan_jax.errors import KpganError
from kpgan_jax.runtime.cache import cache_folder

# Orbax globs its path, turns backslashes into slashes and finds URLs in it. TensorStore wants UTF-8, and no `.__lock`.
_MISREAD = re.compile(r"[\[*?\\\ud800-\udfff]|:/|\.__lock")
_MANIFEST = "manifest.ocdbt"
_OF_A_PROCESS = "ocdbt.process_*"


def _is_misread(path: Path) -> bool:
    return bool(_MISREAD.search(path.as_posix().removeprefix(path.drive)))


def _link_of_all_hosts(folder: Path) -> Path:
    """Orbax wants one spelling from all processes that save together, so this link has a fixed name, and stays."""
    links = cache_folder("links")
    if links is None or _is_misread(links):
        raise KpganError("several processes reach such a workdir through the cache; set KPGAN_CACHE to a plain path")
    link = links.absolute() / hashlib.sha256(os.fsencode(folder)).hexdigest()
    with suppress(FileExistsError):
        link.symlink_to(folder, target_is_directory=True)
    return link


@contextmanager
def plain_path(path: Path) -> Iterator[Path]:
    """The same place, absolute, and through a link to its parent where Orbax would misread that."""
    path = path.parent.resolve() / path.name
    if not _is_misread(path):
        yield path
    elif jax.process_count() > 1:
        yield _link_of_all_hosts(path.parent) / path.name
    else:
        scratch = "/tmp" if _is_misread(Path(tempfile.gettempdir())) else None
        with tempfile.TemporaryDirectory(prefix="kpgan-", dir=scratch) as folder:
            link = Path(folder, "link")
            link.symlink_to(path.parent, target_is_directory=True)
            yield link / path.name


def _open_store(folder: Path, context: tensorstore.Context) -> tensorstore.KvStore:
    base = {"driver": "file", "path": f"{folder.as_posix()}/"}
    return tensorstore.KvStore.open({"driver": "ocdbt", "base": base}, context=context).result()


def mend_unmerged(checkpoint: Path, tree: str) -> None:
    """Joins the arrays that each process saved, if Orbax did not find them and so left the tree unreadable."""
    folder = checkpoint / tree
    if not folder.is_dir() or (folder / _MANIFEST).exists():
        return
    if os.sep == "/" and "\\" in str(checkpoint.resolve()):  # the arrays went to the path with slashes instead
        astray = Path(f"{checkpoint.resolve()}.orbax-checkpoint-tmp".replace("\\", "/"), tree)
        for part in astray.glob(_OF_A_PROCESS):
            shutil.copytree(part, folder / part.name, dirs_exist_ok=True)
    with plain_path(folder) as plain:
        # Only stores of one context can refer to each other's files.
        context, transaction = tensorstore.Context(), tensorstore.Transaction(atomic=True)
        whole = _open_store(plain, context).with_transaction(transaction)
        for part in sorted(plain.glob(_OF_A_PROCESS)):
            _open_store(part, context).experimental_copy_range_to(whole).result()
        transaction.commit_sync()
