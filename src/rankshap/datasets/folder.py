"""A collection in files: documents, queries, and optionally a run and judgments."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rankshap.datasets.lines import bad_line
from rankshap.datasets.source import Source
from rankshap.datasets.texts import iter_texts, read_texts
from rankshap.datasets.trec import Qrels, Run, read_qrels, read_run
from rankshap.errors import InputError
from rankshap.rankers.lexical.statistics import Statistics, read_statistics
from rankshap.storage import PathLike

_NAMES = {
    "documents": ["docs.jsonl", "corpus.jsonl", "collection.tsv", "docs.tsv", "docs.csv"],
    "queries": ["queries.tsv", "queries.jsonl", "queries.csv"],
    "run": ["run.txt"],
    "qrels": ["qrels.txt", "qrels.tsv"],
    "statistics": ["statistics.json"],
}
_LARGEST_SMALL_FILE = 50_000_000


class Files(Source):
    def __init__(
        self,
        documents: PathLike,
        queries: PathLike,
        run: PathLike | None = None,
        qrels: PathLike | None = None,
        statistics: PathLike | None = None,
    ) -> None:
        self._statistics = statistics
        self._documents, self._queries, self._run, self._qrels = documents, queries, run, qrels

    def files(self) -> list[Path]:
        return [
            Path(path) for path in (self._documents, self._queries, self._run, self._qrels, self._statistics) if path
        ]

    def is_small(self) -> bool:
        path = Path(self._documents)
        return path.stat().st_size * (3 if path.suffix == ".gz" else 1) <= _LARGEST_SMALL_FILE

    def queries(self) -> dict[str, str]:
        return read_texts(self._queries)

    def count_queries(self) -> int:
        return len(self.queries())

    def qrels(self) -> Qrels:
        return read_qrels(self._qrels) if self._qrels else {}

    def run(self) -> Run | None:
        return read_run(self._run) if self._run else None

    def statistics(self) -> Statistics | None:
        return read_statistics(self._statistics) if self._statistics else None

    def iter_documents(self) -> Iterator[tuple[str, str]]:
        seen: set[int] = set()
        for number, doc_id, text in iter_texts(self._documents):
            if hash(doc_id) in seen:
                raise bad_line(self._documents, number, f"the id '{doc_id}' is used twice")
            seen.add(hash(doc_id))
            yield doc_id, text

    def documents(self, doc_ids: Collection[str]) -> dict[str, str]:
        return read_texts(self._documents, only=doc_ids)

    def run_name(self) -> str:
        return str(self._run)


def folder(path: PathLike) -> Files:
    if not Path(path).is_dir():
        raise InputError(f"the dataset folder {path} does not exist")
    found = {}
    for role, names in _NAMES.items():
        present = [file for name in names for file in (Path(path, name), Path(path, f"{name}.gz")) if file.exists()]
        if len(present) > 1:
            raise InputError(f"both {present[0]} and {present[1]} could be the {role}: keep one")
        if present:
            found[role] = present[0]
        elif role in ("documents", "queries"):
            raise InputError(f"{Path(path, names[0])} is missing (it may also be named {', '.join(names[1:])})")
    return Files(**found)
