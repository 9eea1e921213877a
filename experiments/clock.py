"""How long a run has trained, summed over all the times that it was stopped and resumed."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from kpgan_jax.runtime.files import write_whole

_SECONDS_BETWEEN_WRITES = 60.0  # at most this much is forgotten when a run is killed


class Spent(NamedTuple):
    """The time of a run's training so far. It is unknown for a workdir that the study did not begin."""

    seconds: float | None = 0.0
    cpu_seconds: float | None = 0.0
    finished: bool = False


class Clock:
    """Keeps a run's times in a file beside its workdir."""

    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._path = workdir.with_name(f"{workdir.name}.time.json")

    def read(self) -> Spent:
        """The times so far."""
        if not self._workdir.exists():
            return Spent()
        return Spent(**json.loads(self._path.read_bytes())) if self._path.exists() else Spent(None, None)

    def is_finished(self) -> bool:
        """Whether the workdir holds a model whose training has ended."""
        return self.read().finished

    @contextmanager
    def running(self) -> Iterator[None]:
        """Adds the time of the block. The run has finished if the block ends without an error."""
        before = self.read()
        start, cpu_start = time.monotonic(), time.process_time()
        ended = threading.Event()

        def write(finished: bool) -> None:
            spent = before._replace(finished=finished)
            if before.seconds is not None and before.cpu_seconds is not None:
                seconds, cpu_seconds = time.monotonic() - start, time.process_time() - cpu_start
                spent = Spent(before.seconds + seconds, before.cpu_seconds + cpu_seconds, finished)
            with write_whole(self._path) as file:
                json.dump(spent._asdict(), file)

        def keep_writing() -> None:
            while not ended.wait(_SECONDS_BETWEEN_WRITES):
                write(False)

        self._path.parent.mkdir(parents=True, exist_ok=True)
        write(False)
        finished = False
        writer = threading.Thread(target=keep_writing)
        writer.start()
        try:
            yield
            finished = True
        finally:
            ended.set()
            writer.join()
            write(finished)
