"""What every text collection offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from rankshap.datasets.lines import bad_line
from rankshap.datasets.trec import Qrels, Run
from rankshap.errors import InputError
from rankshap.rankers.lexical.statistics import Statistics


class Source(ABC):
    """A collection of texts. Subclass it to add a dataset of your own.

    A subclass must define `queries` and `iter_documents`. All else has a default. Ids are strings.

    Attributes:
        needs_download: Whether reading the collection may start a download. `files`, `count_queries` and `is_small`
            must never start one, since the workflow calls them while it plans.
    """

    needs_download = False

    @abstractmethod
    def queries(self) -> dict[str, str]:
        """Read the queries.

        Returns:
            Each query's text, by id.
        """

    @abstractmethod
    def iter_documents(self) -> Iterator[tuple[str, str]]:
        """Read the documents one by one, so that they need not fit in memory.

        Returns:
            An iterator over each document's id and text.
        """

    def documents(self, doc_ids: Collection[str]) -> dict[str, str]:
        """Look up some documents. The default reads the whole collection, so override it if you have a quicker way.

        Args:
            doc_ids: The ids that are wanted.

        Returns:
            The texts by id. An id that does not exist is left out.
        """
        return {doc_id: text for doc_id, text in self.iter_documents() if doc_id in doc_ids}

    def qrels(self) -> Qrels:
        """Read the relevance judgments.

        Returns:
            Grades by query id and then by document id. By default there are none.
        """
        return {}

    def run(self) -> Run | None:
        """Read each query's candidates.

        Returns:
            By query id, a list of `rankshap.datasets.trec.Hit`, best first. With the default, None, BM25 retrieves.
        """
        return None

    def statistics(self) -> Statistics | None:
        """Read BM25's term statistics, if the documents are only a part of a larger collection.

        Returns:
            The statistics of the whole collection. With the default, None, they are counted from the documents.
        """
        return None

    def download(self) -> None:  # noqa: B027
        """Fetch now whatever reading would fetch. By default this does nothing."""

    def build_docstore(self) -> None:  # noqa: B027
        """Build now whatever `documents` would build, so that parallel jobs need not. By default this does nothing."""

    def run_name(self) -> str:
        """Name the run.

        Returns:
            What error messages call it, such as the path of its file.
        """
        return "the run"

    def files(self) -> list[Path]:
        """List the local files that the collection is read from.

        Returns:
            The paths whose change makes the workflow run again. By default there are none.
        """
        return []

    def count_queries(self) -> int | None:
        """Count the queries, so that the workflow can plan its jobs.

        Returns:
            Their number, or None if finding out could start a download. None is the default.
        """
        return None

    def is_small(self) -> bool:
        """Say whether BM25 can index the collection in memory.

        Returns:
            True by default. If it is false, the workflow builds a Lucene index, which needs Java.
        """
        return True

    def texts_of(self, run: Run) -> dict[str, dict[str, str]]:
        """Look up the documents of a run. A subclass need not override this.

        Args:
            run: Each query's hits, by query id.

        Returns:
            The texts by query id and then by document id, in the run's order.

        Raises:
            InputError: The run lists a document that the collection lacks.
        """
        all_hits = [hit for hits in run.values() for hit in hits]
        texts = self.documents({hit.doc_id for hit in all_hits})
        missing = next((hit for hit in all_hits if hit.doc_id not in texts), None)
        if missing is not None:
            cause = f"the collection has no document '{missing.doc_id}'"
            if missing.line:
                raise bad_line(self.run_name(), missing.line, cause)
            raise InputError(f"{cause}, which the run or the index lists")
        return {query_id: {hit.doc_id: texts[hit.doc_id] for hit in hits} for query_id, hits in run.items()}

    def queries_of(self, run: Run) -> dict[str, str]:
        """Look up the queries that a run answers. A subclass need not override this.

        Args:
            run: Each query's hits, by query id. It may answer queries that the collection lacks.

        Returns:
            The texts of the queries that both have, by id.

        Raises:
            InputError: The run answers none of the collection's queries.
        """
        queries = self.queries()
        check_shared_ids(self.run_name(), run, queries)
        return {query_id: query for query_id, query in queries.items() if query_id in run}


def check_shared_ids(name: str, by_query: Mapping[str, object], queries: Mapping[str, str]) -> None:
    """Ids such as 1.0 and 1 do not match, and a spreadsheet turns one into the other."""
    if by_query and not queries.keys() & by_query.keys():
        examples = f"compare '{next(iter(by_query))}' with '{next(iter(queries))}'"
        raise InputError(f"{name} and the queries share no query id: {examples}")
