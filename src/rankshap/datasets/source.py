"""What every text collection offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from rankshap.datasets.lines import bad_line
from rankshap.datasets.trec import Qrels, Run
from rankshap.errors import InputError
from rankshap.rankers.lexical.statistics import Statistics


class Source(ABC):
    """Ids are strings. Subclasses give `queries` and `iter_documents`; the rest has defaults.

    Attributes:
        needs_download: reading it may start a download. `files`, `count_queries` and `is_small` never do.
    """

    needs_download = False

    @abstractmethod
    def queries(self) -> dict[str, str]: ...

    @abstractmethod
    def iter_documents(self) -> Iterator[tuple[str, str]]: ...

    def documents(self, doc_ids: Collection[str]) -> dict[str, str]:
        """Texts of those of the ids that exist."""
        return {doc_id: text for doc_id, text in self.iter_documents() if doc_id in doc_ids}

    def qrels(self) -> Qrels:
        return {}

    def run(self) -> Run | None:
        """Candidates for each query. Without them, BM25 retrieves."""
        return None

    def statistics(self) -> Statistics | None:
        """Those of the whole collection, if the documents are only a part of it."""
        return None

    def download(self) -> None:  # noqa: B027
        """Fetch now what reading would fetch."""

    def build_docstore(self) -> None:  # noqa: B027
        """Build now whatever `documents` would build, so that many readers need not."""

    def run_name(self) -> str:
        return "the run"

    def files(self) -> list[Path]:
        """Local files whose change makes the workflow run again."""
        return []

    def count_queries(self) -> int | None:
        """None if finding out could start a download."""
        return None

    def is_small(self) -> bool:
        """Small collections are indexed in memory, without Java."""
        return True

    def texts_of(self, run: Run) -> dict[str, dict[str, str]]:
        """By query, the texts of its hits in order. A hit that the collection lacks is an error."""
        texts = self.documents({hit.doc_id for hits in run.values() for hit in hits})
        for hit in (hit for hits in run.values() for hit in hits if hit.doc_id not in texts):
            cause = f"the collection has no document '{hit.doc_id}'"
            if hit.line:
                raise bad_line(self.run_name(), hit.line, cause)
            raise InputError(f"{cause}, which the run or the index lists")
        return {query_id: {hit.doc_id: texts[hit.doc_id] for hit in hits} for query_id, hits in run.items()}

    def queries_of(self, run: Run) -> dict[str, str]:
        """The queries that the run answers. It may answer more, but sharing none is an error."""
        queries = self.queries()
        check_shared_ids(self.run_name(), run, queries)
        return {query_id: query for query_id, query in queries.items() if query_id in run}


def check_shared_ids(name: str, by_query: Mapping[str, object], queries: Mapping[str, str]) -> None:
    """Ids such as 1.0 and 1 do not match, and a spreadsheet turns one into the other."""
    if by_query and not queries.keys() & by_query.keys():
        examples = f"compare '{next(iter(by_query))}' with '{next(iter(queries))}'"
        raise InputError(f"{name} and the queries share no query id: {examples}")
