"""The score store: one SQLite file of digests and numbers. It holds no text and no key.

Scores are grouped by ranker and unmasked list, and the tables call such a group a shelf. A group is trusted only while
the ranker still gives the unmasked scores that it was opened with. Those used longest ago make room for new ones.
"""

import os
import sqlite3
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from rankshap.errors import InputError
from rankshap.rankers.agreement import differ
from rankshap.storage import cache_folder, digest

SIZE_VARIABLE = "RANKSHAP_STORE_MB"
_DEFAULT_MEGABYTES = 1000
_FILE_NAME = "scores-v1.sqlite"  # another layout gets another file, so releases can share a cache folder
_SECONDS_TO_WAIT_FOR_A_WRITER = 60
_KEYS_PER_STATEMENT = 500  # older SQLite takes at most 999 parameters
_GAPS_OF_NOISE = 4  # a noisy ranker counts as unchanged within this many times its gap between two calls
_TABLES = (
    "CREATE TABLE IF NOT EXISTS shelves (name BLOB PRIMARY KEY, ranker BLOB, unmasked BLOB, used REAL)",
    "CREATE TABLE IF NOT EXISTS scores (shelf BLOB, key BLOB, value BLOB, PRIMARY KEY (shelf, key)) WITHOUT ROWID",
)


def store_path() -> Path:
    return cache_folder() / _FILE_NAME


class StoredScores:
    """One ranker's scores for one unmasked list. Any thread may use it.

    Args:
        ranker: whatever tells this ranker from others.
        listed: whatever tells this list from others.
        score_unmasked: asks the ranker itself. It is called once, and once more if the answer is not the stored one.

    Attributes:
        unmasked: the stored scores if the ranker has just repeated them, so that a rerun gives the very same result.
    """

    def __init__(self, ranker: object, listed: object, score_unmasked: Callable[[], np.ndarray]) -> None:
        self._path = store_path()
        self._most_bytes = _most_bytes()
        self._ranker = digest(ranker)
        self._name = digest(ranker, listed)
        self._is_usable = True
        self._opened_with = self._stored_unmasked()
        self.unmasked = score_unmasked()
        if self._opened_with is not None:
            stored = np.frombuffer(self._opened_with)
            if not _has_changed(stored, self.unmasked):
                self.unmasked = stored.copy()
            elif not _is_within_noise(stored, self.unmasked, score_unmasked()):
                self._drop_ranker()
        if self._opened_with is None:
            self._opened_with = _packed(self.unmasked)
        self.put({})

    def get(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """Those of the keys that have a value."""
        found: dict[bytes, np.ndarray] = {}
        with self._transaction("DEFERRED") as database:
            if database and self._is_ours(database):
                for start in range(0, len(keys), _KEYS_PER_STATEMENT):
                    some = keys[start : start + _KEYS_PER_STATEMENT]
                    select = f"SELECT key, value FROM scores WHERE shelf = ? AND key IN ({','.join('?' * len(some))})"
                    for key, value in database.execute(select, [self._name, *some]):
                        found[key] = np.frombuffer(value).copy()
        return found

    def put(self, values: Mapping[bytes, np.ndarray | float]) -> None:
        """On disk when it returns."""
        with self._transaction("IMMEDIATE") as database:
            if not database:
                return
            database.execute(
                "INSERT INTO shelves VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET used = excluded.used",
                [self._name, self._ranker, self._opened_with, time.time()],
            )
            if self._is_ours(database) and self._make_room(database):
                rows = [(self._name, key, _packed(value)) for key, value in values.items()]
                database.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?, ?)", rows)

    def _stored_unmasked(self) -> bytes | None:
        with self._transaction("IMMEDIATE") as database:
            if database:
                for table in _TABLES:
                    database.execute(table)
                return self._unmasked_in(database)
        return None

    def _unmasked_in(self, database: sqlite3.Connection) -> bytes | None:
        row = database.execute("SELECT unmasked FROM shelves WHERE name = ?", [self._name]).fetchone()
        return row[0] if row else None

    def _is_ours(self, database: sqlite3.Connection) -> bool:
        """Another process may have opened these scores meanwhile, with a newer model."""
        stored = self._unmasked_in(database)
        if stored is None or self._opened_with is None:
            return False
        return not _has_changed(np.frombuffer(stored), np.frombuffer(self._opened_with))

    def _drop_ranker(self) -> None:
        self._opened_with = None
        with self._transaction("IMMEDIATE") as database:
            if database:
                for (name,) in database.execute("SELECT name FROM shelves WHERE ranker = ?", [self._ranker]).fetchall():
                    _remove(database, name)

    def _make_room(self, database: sqlite3.Connection) -> bool:
        while _bytes_in_use(database) > self._most_bytes:
            select = "SELECT name FROM shelves WHERE name != ? ORDER BY used LIMIT 1"
            oldest = database.execute(select, [self._name]).fetchone()
            if not oldest:
                return False
            _remove(database, oldest[0])
        return True

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection | None]:
        """A connection of its own, which suits threads and forks. None once the file has proved unusable."""
        is_open = False
        try:
            if self._is_usable:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                connection = sqlite3.connect(self._path, _SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None)
                with closing(connection), connection:
                    connection.execute(f"BEGIN {mode}")
                    is_open = True
                    yield connection
        except (OSError, sqlite3.Error) as error:
            self._is_usable = False
            warnings.warn(
                f"scores are not being stored in {self._path} ({error}): "
                "delete that file if it is damaged, or set RANKSHAP_CACHE to a folder that can be written",
                stacklevel=1,
            )
        if not is_open:
            yield None


def _most_bytes() -> float:
    written = os.environ.get(SIZE_VARIABLE) or str(_DEFAULT_MEGABYTES)
    if not written.replace(".", "", 1).isdecimal():
        raise InputError(f"{SIZE_VARIABLE} must be a number of megabytes, not '{written}'")
    return float(written) * 1e6


def _packed(value: np.ndarray | float) -> bytes:
    return np.asarray(value, float).tobytes()


def _has_changed(stored: np.ndarray, now: np.ndarray) -> bool:
    return stored.shape != now.shape or differ(stored, now, stored)


def _is_within_noise(stored: np.ndarray, now: np.ndarray, again: np.ndarray) -> bool:
    if not stored.shape == now.shape == again.shape:
        return False
    return bool(np.linalg.norm(stored - now) <= _GAPS_OF_NOISE * np.linalg.norm(again - now))


def _bytes_in_use(database: sqlite3.Connection) -> int:
    def pragma(name: str) -> int:
        return database.execute(f"PRAGMA {name}").fetchone()[0]

    return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size")


def _remove(database: sqlite3.Connection, name: bytes) -> None:
    database.execute("DELETE FROM scores WHERE shelf = ?", [name])
    database.execute("DELETE FROM shelves WHERE name = ?", [name])
