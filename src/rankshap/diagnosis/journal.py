"""The finished steps of a diagnosis, kept on disk so that an interrupted one goes on where it stopped."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from rankshap import __version__
from rankshap.errors import InputError
from rankshap.storage import digest

FILE_NAME = ".steps.sqlite"
Value = TypeVar("Value")


class Journal:
    """Without a database it keeps nothing."""

    def __init__(self, database: sqlite3.Connection | None = None) -> None:
        self._database = database

    def get(self, key: object) -> Any:
        """What was put under this key, or None."""
        if self._database is None:
            return None
        row = self._database.execute("SELECT value FROM steps WHERE key = ?", [digest(__version__, key)]).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: object, value: object) -> None:
        if self._database is not None:
            row = [digest(__version__, key), json.dumps(value)]
            self._database.execute("INSERT OR REPLACE INTO steps VALUES (?, ?)", row)

    def cached(self, key: object, compute: Callable[[], Value]) -> Value:
        """`compute` gives what JSON can hold, and is called only if the key is new."""
        if (value := self.get(key)) is None:
            value = compute()
            self.put(key, value)
        return value

    def clear(self) -> None:
        if self._database is not None:
            self._database.execute("DELETE FROM steps")


@contextmanager
def journal_in(folder: Path | None) -> Iterator[Journal]:
    """The database stays locked throughout, which keeps a second run out of the folder."""
    if folder is None:
        yield Journal()
        return
    path = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, timeout=0, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot write to {folder}: {getattr(error, 'strerror', error)}") from error
    with closing(database):
        try:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("CREATE TABLE IF NOT EXISTS steps (key BLOB PRIMARY KEY, value TEXT)")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"another run is writing to {folder}") from error
            raise InputError(f"cannot use {path} ({error}): delete it to start afresh") from error
        yield Journal(database)
