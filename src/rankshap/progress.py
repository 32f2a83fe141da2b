"""Progress reports and cancelling. They travel with the calling context, so no signature has to carry them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from rankshap.errors import Cancelled


class Progress(NamedTuple):
    """How far a call has come. The function that is passed as `progress` receives these.

    Attributes:
        stage: What is being done. An explanation has `"scoring"`, which counts pairs, and `"fitting"`, which counts
            the surrogate's networks. The first use of a model also has `"exporting"`, which counts steps. Calls on a
            whole run have stages of their own, such as `"queries"`.
        done: How many are finished.
        total: How many there are at most. A stage may end before it gets there.
    """

    stage: str
    done: int
    total: int


class _Watcher:
    def __init__(self, callback: Callable[[Progress], object] | None, cancel: threading.Event | None) -> None:
        self.callback = callback
        self.cancel = cancel
        self.latest = Progress("scoring", 0, 0)
        self.lock = threading.Lock()


_WATCHER: ContextVar[_Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(callback: Callable[[Progress], object] | None, cancel: threading.Event | None) -> Iterator[None]:
    """A worker thread sees the watcher only if it runs in a copy of this context."""
    token = _WATCHER.set(_Watcher(callback, cancel))
    try:
        yield
    finally:
        _WATCHER.reset(token)


def begin(stage: str, total: int) -> None:
    if watcher := _WATCHER.get():
        watcher.latest = Progress(stage, 0, total)
        advance(0)


@contextmanager
def interlude(stage: str, total: int) -> Iterator[None]:
    """A stage within another, which goes on where it was afterwards."""
    watcher = _WATCHER.get()
    interrupted = watcher.latest if watcher else None
    begin(stage, total)
    try:
        yield
    finally:
        if watcher and interrupted:
            watcher.latest = interrupted


def advance(count: int) -> None:
    """Whatever does slow work calls this between its batches."""
    check_cancelled()
    watcher = _WATCHER.get()
    if watcher and watcher.callback and watcher.latest.total:
        with watcher.lock:
            stage, done, total = watcher.latest
            watcher.latest = Progress(stage, min(done + count, total), total)
            watcher.callback(watcher.latest)


def check_cancelled() -> None:
    watcher = _WATCHER.get()
    if watcher and watcher.cancel is not None and watcher.cancel.is_set():
        raise Cancelled("the explanation was cancelled")


def current_run() -> object:
    """Something that stays the same object throughout one `watching` block. None outside of any."""
    return _WATCHER.get()
