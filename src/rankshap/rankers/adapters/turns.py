"""The user's own code need not be safe for threads. Where several threads share a ranker, they take turns at it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rankshap import progress

_PAIRS_IN_A_TURN = 32  # a small model's tenth of a second, which another thread may have to wait
_SECONDS_BETWEEN_CHECKS = 0.05
_SHARED_LOCK: "ContextVar[threading.Lock | None]" = ContextVar("shared lock", default=None)
_HAS_TURN = ContextVar("has turn", default=False)


@contextmanager
def taking_turns(lock: "threading.Lock") -> Iterator[None]:
    """Within blocks that have the same lock, no two calls of the user's code overlap."""
    token = _SHARED_LOCK.set(lock)
    try:
        yield
    finally:
        _SHARED_LOCK.reset(token)


@contextmanager
def turn() -> Iterator[None]:
    """Around one call of the user's code. The wait can be cancelled."""
    lock = _SHARED_LOCK.get()
    if lock is None or has_turn():
        yield
        return
    while not lock.acquire(timeout=_SECONDS_BETWEEN_CHECKS):
        progress.check_cancelled()
    token = _HAS_TURN.set(True)
    try:
        yield
    finally:
        _HAS_TURN.reset(token)
        lock.release()


def has_turn() -> bool:
    """Whether others may be waiting for this call to end."""
    return _HAS_TURN.get()


def pairs_in_a_turn() -> int | None:
    """None if nothing takes turns."""
    return None if _SHARED_LOCK.get() is None else _PAIRS_IN_A_TURN
