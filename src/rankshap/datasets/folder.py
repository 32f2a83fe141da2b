"""A collection in files: documents, queries, and optionally a run, judgments and statistics."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import regex

from rankshap.datasets.lines import is_gzipped
from rankshap.datasets.source import Source
from rankshap.datasets.texts import iter_documents, read_queries
from rankshap.datasets.trec import Qrels, Run, read_qrels, read_run
from rankshap.errors import InputError
from rankshap.rankers.lexical.statistics import Statistics, read_statistics
from rankshap.storage import PathLike

_TABLE = r"(\.(jsonl|ndjson|json|tsv|csv|txt|parquet|trec))(\.gz)?"
# By role: the usual names, and then those that count only if no file has a usual one.
_NAMES = {
    "documents": (
        r"(docs\.(jsonl|tsv|csv)|corpus\.jsonl|collection\.tsv)(\.gz)?",
        rf"(docs|documents|corpus|collection|passages)([._-].*)?{_TABLE}",
    ),
    "queries": (r"queries\.(tsv|jsonl|csv)(\.gz)?", rf"(.*[._-])?(queries|topics)([._-].*)?{_TABLE}"),
    "run": (r"run\.txt(\.gz)?", rf"(.*[._-])?run([._-].*)?{_TABLE}|(?!.*(qrels|topics|docs)).*\.(run|res|trec)(\.gz)?"),
    "qrels": (r"qrels\.(txt|tsv)(\.gz)?", rf"(.*[._-])?(qrels?|judge?ments)(([._-].*)?{_TABLE})?|qrels/test\.tsv"),
    "statistics": (r"statistics\.json",),
}
_NEEDED = {"documents": "docs.jsonl", "queries": "queries.tsv"}
_MOST_FILES_NAMED = 10
_LARGEST_SMALL_FILE = 50_000_000  # bytes
_USUAL_COMPRESSION = 3


class Files(Source):
    """`id_column` and `text_columns` are columns of the documents, and `query_field` is one of the queries."""

    def __init__(
        self,
        documents: PathLike,
        queries: PathLike,
        run: PathLike | None = None,
        qrels: PathLike | None = None,
        statistics: PathLike | None = None,
        id_column: str | None = None,
        text_columns: Sequence[str] | None = None,
        query_field: str | None = None,
    ) -> None:
        self._documents = documents
        self._queries = queries
        self._run = run
        self._qrels = qrels
        self._statistics = statistics
        self._id_column = id_column
        self._text_columns = text_columns
        self._query_field = query_field
        self._needs_ids = bool(run or qrels)  # numbers that we gave could match theirs by chance

    def files(self) -> list[Path]:
        given = (self._documents, self._queries, self._run, self._qrels, self._statistics)
        return list(dict.fromkeys(Path(path) for path in given if path))

    def is_small(self) -> bool:
        path = Path(self._documents)
        is_compressed = is_gzipped(path) or path.suffix == ".parquet"
        return path.stat().st_size * (_USUAL_COMPRESSION if is_compressed else 1) <= _LARGEST_SMALL_FILE

    def queries(self) -> dict[str, str]:
        return read_queries(self._queries, self._query_field, self._needs_ids)

    def count_queries(self) -> int:
        return len(self.queries())

    def qrels(self) -> Qrels:
        return read_qrels(self._qrels) if self._qrels else {}

    def run(self) -> Run | None:
        return read_run(self._run) if self._run else None

    def statistics(self) -> Statistics | None:
        return read_statistics(self._statistics) if self._statistics else None

    def iter_documents(self) -> Iterator[tuple[str, str]]:
        return iter_documents(self._documents, None, self._id_column, self._text_columns, self._needs_ids)

    def documents(self, doc_ids: Collection[str]) -> dict[str, str]:
        return dict(iter_documents(self._documents, doc_ids, self._id_column, self._text_columns, self._needs_ids))

    def run_name(self) -> str:
        return str(self._run)


def folder(
    path: PathLike,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
    query_field: str | None = None,
) -> Files:
    """A dataset folder, or one table of results that holds the queries, the documents and their order."""
    root = Path(path)
    found = dict.fromkeys(("documents", "queries", "run"), root) if root.is_file() else _files_in(root)
    return Files(
        found["documents"],
        found["queries"],
        found.get("run"),
        found.get("qrels"),
        found.get("statistics"),
        id_column,
        text_columns,
        query_field,
    )


def _files_in(root: Path) -> dict[str, Path]:
    if not root.is_dir():
        raise InputError(f"the dataset folder {root} does not exist")
    files = [file for file in (*root.glob("*"), *root.glob("qrels/*")) if file.is_file()]
    names = sorted(file.relative_to(root).as_posix() for file in files if not file.name.startswith("."))
    found = {}
    for role, patterns in _NAMES.items():
        present = _matching(names, patterns)
        if len(present) > 1:
            raise InputError(f"both {root / present[0]} and {root / present[1]} could be the {role}: keep one")
        if present:
            found[role] = root / present[0]
        elif role in _NEEDED:
            raise InputError(
                f"{root / _NEEDED[role]} is missing (it may also be TSV, CSV, JSON or Parquet); "
                f"the folder has {', '.join(names[:_MOST_FILES_NAMED]) or 'no file'}"
            )
    return found


def _matching(names: list[str], patterns: Sequence[str]) -> list[str]:
    """The names that fit the first pattern that any fits."""
    for pattern in patterns:
        if matches := [name for name in names if regex.fullmatch(pattern, name.lower())]:
            return matches
    return []
