"""A site as files: the pages' names, the links between them, and whose files may be replaced."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from urllib.parse import quote

from rankshap.errors import InputError
from rankshap.storage import write_text
from rankshap.views.page import Link, Neighbours

INDEX = "index.html"
_LONGEST_STEM = 200  # file systems allow 255 bytes, of which the suffix and a scratch file's prefix take some
_HASH_DIGITS = 12
_LONGEST_LINK = 80
_MAKER = re.compile(rb'<meta name="generator" content="rankshap (\w+)">')
_HEAD_BYTES = 1000


def file_stem(query_id: str) -> str:
    """A name of its own for each id, which neither leaves the folder nor hides in it."""
    stem = quote(query_id, safe="")
    if stem.startswith("."):
        stem = f"%2E{stem[1:]}"
    return stem if 0 < len(stem) <= _LONGEST_STEM else _hashed(stem, query_id)


def _hashed(stem: str, query_id: str) -> str:
    return f"{stem[: _LONGEST_STEM - _HASH_DIGITS]}+{hashlib.sha256(query_id.encode()).hexdigest()[:_HASH_DIGITS]}"


def page_names(query_ids: Collection[str]) -> dict[str, str]:
    """No two differ only in case, since the folder may be sent to macOS or Windows."""
    stems = {query_id: file_stem(query_id) for query_id in query_ids}
    taken = Counter(stem.lower() for stem in [*stems.values(), Path(INDEX).stem])
    unique = {key: stem if taken[stem.lower()] == 1 else _hashed(stem, key) for key, stem in stems.items()}
    return {key: f"{stem}.html" for key, stem in unique.items()}


def _maker_of(path: Path) -> str | None:
    with path.open("rb") as file:
        found = _MAKER.search(file.read(_HEAD_BYTES))
    return found[1].decode() if found else None


def check_site_folder(folder: Path, command: str) -> None:
    """Before any work is done: the folder's index, if it has one, must come from the same command."""
    index = folder / INDEX
    if index.exists() and (maker := _maker_of(index)) != command:
        origin = f"was written by rankshap {maker}" if maker else "was not written by rankshap"
        raise InputError(f"{index} {origin}, and would be replaced: use another --out-dir, or delete it")


class Site:
    """An index, and a page for each query.

    Args:
        folder: where the index goes.
        command: the one that writes the site.
        queries: their texts by id, in the order in which each page leads to the next.
        subfolder: where the pages go, if not beside the index.
    """

    def __init__(self, folder: Path, command: str, queries: Mapping[str, str], subfolder: str = "") -> None:
        self._folder = folder
        self._command = command
        self._queries = queries
        self._prefix = f"{subfolder}/" if subfolder else ""
        self._names = page_names(queries)

    def address(self, query_id: str) -> str:
        """Of a query's page, from the index."""
        return self._prefix + quote(self._names[query_id])

    def write(self, index: str, page_of: Callable[[str, Neighbours], str]) -> Path:
        """Returns the index. An earlier run's pages of other queries are removed."""
        check_site_folder(self._folder, self._command)
        pages = self._folder / self._prefix
        home = Link(f"../{INDEX}" if self._prefix else INDEX, "All queries")
        links = [None, *map(self._link, self._queries), None]
        for place, query_id in enumerate(self._queries, 1):
            counted = f"{place:,} of {len(self._queries):,}"
            neighbours = Neighbours(home, links[place - 1], links[place + 1], counted, self._command)
            write_text(pages / self._names[query_id], page_of(query_id, neighbours))
        current = {name.lower() for name in [*self._names.values(), INDEX]}
        for path in pages.glob("*.html"):
            if path.name.lower() not in current and _maker_of(path) == self._command:
                path.unlink()
        write_text(self._folder / INDEX, index)
        return self._folder / INDEX

    def _link(self, query_id: str) -> Link:
        return Link(quote(self._names[query_id]), self._queries[query_id][:_LONGEST_LINK] or query_id)
