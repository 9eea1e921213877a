"""Groups documents by when they arrive, so that they are predicted in batches and yet no answer waits long for one.

A burst is a run of documents that are at hand. All of its results are given before the next burst is asked for.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Sized
from itertools import chain, takewhile
from queue import Empty, Queue
from threading import Event, Thread
from time import monotonic

from kpgan_jax.data.documents import Document
from kpgan_jax.formats.frames import is_stored_frame
from kpgan_jax.formats.readers import Reading
from kpgan_jax.locations.lookup import STANDARD_INPUT, Location

Arrivals = Iterator[Document | None]  # None ends a burst

_PAUSE = 0.04  # seconds without a document, which end a burst
_MOST_LAG = 0.5  # seconds, which end the burst of a producer that is steady but slow
_PACE = 0.002  # seconds per document, at which a producer keeps up with the fastest model
_ANSWERED_ALONE = 8  # documents, before an iterator is trusted with more
_GROWTH = 4  # how many times the documents so far a burst may hold
_MOST_QUEUED = 128


def _is_stored(location: Location) -> bool:
    return os.path.isfile(0 if location.path == STANDARD_INPUT else location.path)


def _lag_after(wait: float, lag: float) -> float:
    """How many seconds a producer is behind the model, after one more wait for a document."""
    return max(lag + wait - _PACE, 0)


def _from_iterator(documents: Iterator[Document]) -> Arrivals:
    """Reads on the caller's thread, which an iterator such as a database cursor may be tied to.

    Nothing tells whether the next document will be slow to come. So bursts start at one document, and grow only while
    the iterator is quick.
    """
    quick = 0  # documents that came without a pause before this burst
    held = 0  # documents of this burst
    lag = 0.0
    asked_at = monotonic()
    for document in documents:
        wait = monotonic() - asked_at
        held += 1
        lag = _lag_after(wait, lag)
        yield document
        if wait > _PAUSE or lag > _MOST_LAG or quick < _ANSWERED_ALONE or held >= _GROWTH * quick:
            quick = held // 2 if wait > _PAUSE else quick + held
            held = 0
            lag = 0.0
            yield None
        asked_at = monotonic()


def _fill(queue: Queue[Document | BaseException], documents: Iterator[Document], is_unwanted: Event) -> None:
    """Queues the documents, and then the exception that ended them."""
    _stdin = sys.stdin  # Python aborts if it closes this at exit while a read waits, which the reference prevents
    try:
        while not is_unwanted.is_set():
            queue.put(next(documents))
    except BaseException as end:
        queue.put(end)


def _from_pipe(documents: Iterator[Document]) -> Arrivals:
    """Reads on another thread, so that a burst ends as soon as the pipe falls silent."""
    queue: Queue[Document | BaseException] = Queue(_MOST_QUEUED)
    is_unwanted = Event()
    lag = 0.0
    Thread(target=_fill, args=(queue, documents, is_unwanted), daemon=True).start()
    try:
        while True:
            asked_at = monotonic()
            try:
                item = queue.get(timeout=_PAUSE if lag < _MOST_LAG else 0)
                lag = _lag_after(monotonic() - asked_at, lag)
            except Empty:
                yield None
                item = queue.get()
                lag = 0.0
            if isinstance(item, StopIteration):
                return
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        is_unwanted.set()
        while not queue.empty():  # frees the thread if it waits for room
            queue.get()


def _with_end_before_error(arrivals: Arrivals) -> Arrivals:
    try:
        yield from arrivals
    except Exception:
        yield None
        raise


def bursts(inputs: object, documents: Iterator[Document]) -> Iterator[Iterable[Document]]:
    """The `documents` that are read from `inputs`, in bursts. Each must be used up before the next is asked for.

    A collection or a stored file is one burst, so that its batches never depend on timing. An error is raised only
    after the burst of the documents before it.
    """
    arrivals: Arrivals
    if isinstance(inputs, Reading) and inputs.locations:  # our own readers work on any thread
        arrivals = documents if all(map(_is_stored, inputs.locations)) else _from_pipe(documents)
    else:
        arrivals = documents if isinstance(inputs, Sized) or is_stored_frame(inputs) else _from_iterator(documents)
    arrivals = _with_end_before_error(arrivals)
    for first in filter(None, arrivals):
        yield chain([first], filter(None, takewhile(bool, arrivals)))
