"""The Hugging Face Hub: the only place that this package contacts, and only for a name that is no local path.

The Hub's libraries are slow to import, so each function imports what it uses.
"""

import errno
import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from kpgan_jax.errors import KpganError, first_line
from kpgan_jax.runtime.files import write_whole

_HUB_ID = re.compile(r"(?P<owner>[\w-]+)/[\w.-]+(@[^\s:*?\[\\]+)?", re.ASCII)
_LOG_IN = "run `hf auth login` or set HF_TOKEN"
_OFFLINE = "HF_HUB_OFFLINE forbids fetching what is not cached"
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_logger = logging.getLogger(__name__)


def is_hub_id(name: str) -> bool:
    """Whether a name reads `owner/name` or `owner/name@REVISION`, where `owner` is no folder here."""
    match = _HUB_ID.fullmatch(name)
    return match is not None and not os.path.exists(match["owner"])


def fetch_model(name: str, patterns: Sequence[str], role: str) -> Path:
    """A folder with the files of a Hub model that match `patterns`. Messages call the model its `role`."""
    return Repository(name, "model", role).fetch_folder(patterns)


class Repository:
    """A model or a data set at one revision. Its files come from the cache when the Hub does not give them."""

    def __init__(self, name: str, kind: Literal["model", "dataset"], role: str) -> None:
        self._id, _, revision = name.partition("@")
        self._revision = revision or None
        self._kind = kind
        self._label = f"{role} {name}"
        self._failure: OSError | None = None  # why the cached copy is used

    def fetch_folder(self, patterns: Sequence[str], needed: Sequence[str] = ()) -> Path:
        """A folder with a model's files that match `patterns`. A cached copy will not do without the `needed` ones."""
        from huggingface_hub import snapshot_download

        with self._explained():
            if self._offline_copy:
                self._require_cached(self._offline_copy, needed)
                return self._offline_copy
            revision = {"revision": self._revision} if self._revision else {}
            return Path(snapshot_download(self._id, allow_patterns=list(patterns), **revision))  # type: ignore[arg-type]

    @cached_property
    def files(self) -> list[str]:
        """The paths of all files in the repository, whether they are cached or not."""
        from huggingface_hub import list_repo_files

        with self._explained():
            if self._offline_copy:
                return self._remembered_files(self._offline_copy)
            return list_repo_files(self._id, repo_type=self._kind, revision=self._revision)

    def fetch_data(self, files: Sequence[str]) -> list[Path]:
        """Where the named files of a data set lie, once they are fetched."""
        with self._explained():
            if self._offline_copy:
                self._require_cached(self._offline_copy, files)
                return [self._offline_copy / file for file in files]
            import datasets

            revision = ""
            if self._revision or any("@" in file for file in files):  # the first @ is taken to start the revision
                revision = "@" + quote(self._revision or "main", safe="")
            addresses = [f"hf://datasets/{self._id}{revision}/{file}" for file in files]
            try:
                return list(map(Path, datasets.DownloadManager(record_checksums=False).download(addresses)))
            finally:
                self._remember_files()

    def _snapshot(self) -> Path | None:
        """The folder in which the cache keeps this revision's files, if it has any."""
        from huggingface_hub import HfApi
        from huggingface_hub.errors import LocalEntryNotFoundError

        try:
            return Path(
                HfApi().snapshot_download(
                    self._id, repo_type=self._kind, revision=self._revision, local_files_only=True
                )
            )
        except LocalEntryNotFoundError:
            return None

    @cached_property
    def _offline_copy(self) -> Path | None:
        """The cached copy, if there is one and the Hub does not answer for it in time."""
        from huggingface_hub import HfApi, constants
        from huggingface_hub.errors import RevisionNotFoundError

        snapshot = self._snapshot()
        if snapshot is None or constants.HF_HUB_OFFLINE:
            return snapshot
        try:
            HfApi().repo_info(
                self._id, repo_type=self._kind, revision=self._revision, timeout=constants.HF_HUB_ETAG_TIMEOUT
            )
        except RevisionNotFoundError:
            raise
        except OSError as error:
            _logger.warning("%s: using the cached commit %s; %s", self._label, snapshot.name, self._explain(error))
            self._failure = error
            return snapshot
        return None

    def _require_cached(self, snapshot: Path, files: Sequence[str]) -> None:
        if missing := [file for file in files if not (snapshot / file).is_file()]:
            reason = self._explain(self._failure) if self._failure else _OFFLINE
            raise KpganError(f"{self._label}: {missing[0]} is not in the cache, and {reason}")

    def _list_beside(self, snapshot: Path) -> Path:
        """Where the list of a commit's files is kept. The cache alone cannot tell whether it holds every shard."""
        from huggingface_hub import constants

        return Path(constants.HF_ASSETS_CACHE, "kpgan-jax", "files", f"{snapshot.name}.json")

    def _remember_files(self) -> None:
        if snapshot := self._snapshot():
            path = self._list_beside(snapshot)
            with suppress(OSError):  # a shared cache may be read-only
                path.parent.mkdir(parents=True, exist_ok=True)
                with write_whole(path) as file:
                    json.dump(self.files, file)

    def _remembered_files(self, snapshot: Path) -> list[str]:
        with suppress(OSError, ValueError):
            return json.loads(self._list_beside(snapshot).read_bytes())
        _logger.warning("%s: another program cached it, so there is no telling whether files are missing", self._label)
        return sorted(path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*") if path.is_file())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turns the libraries' errors into ours."""
        from huggingface_hub.errors import GatedRepoError, HFValidationError, RevisionNotFoundError

        absent = f"{self._label}: no such {'folder' if self._kind == 'model' else 'file or folder'}"
        try:
            yield
        except HFValidationError as error:  # the name is no Hub id
            raise KpganError(absent) from error
        except (OSError, ValueError) as error:
            if any(isinstance(cause, GatedRepoError | RevisionNotFoundError) for cause in _causes(error)):
                raise KpganError(f"{self._label}: {self._explain(error)}") from error
            raise KpganError(f"{absent}, and {self._explain(error)}") from error  # it may be a mistyped path

    def _explain(self, error: BaseException) -> str:
        """Why the Hub gave nothing, and what helps."""
        from huggingface_hub import errors

        thing = "model" if self._kind == "model" else "data set"
        causes = list(_causes(error))
        for cause in causes:
            if isinstance(cause, errors.GatedRepoError):
                return f"the Hub's {thing} is gated. Ask for access on its page, then {_LOG_IN}"
            if isinstance(cause, errors.RevisionNotFoundError):
                return f"the Hub's {thing} has no branch, tag or commit named {self._revision or 'main'!r}"
            if isinstance(cause, errors.RepositoryNotFoundError):
                return f"the Hub has no such {thing}. If it is private, {_LOG_IN}"
            if isinstance(cause, errors.OfflineModeIsEnabled):
                return _OFFLINE
            if isinstance(cause, errors.HfHubHTTPError) and cause.response is not None:
                return f"the Hub answered with an error ({first_line(cause)})"
        cause = causes[-1]
        if isinstance(cause, OSError) and (cause.filename or cause.errno in _DISK_FULL):
            return f"the download cannot be saved ({first_line(cause)})"
        if isinstance(cause, OSError):
            return f"the Hub cannot be reached ({first_line(cause)})"
        return f"the download failed ({first_line(cause)})"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those behind it: the libraries wrap the Hub's answer in errors of their own."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
