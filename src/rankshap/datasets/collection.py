"""From a collection to each query's candidates. This is the one place where BM25 gets its collection."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path

from rankshap.datasets.lucene import LuceneIndex
from rankshap.datasets.source import Source, check_shared_ids
from rankshap.datasets.trec import Hit, Qrels, Run
from rankshap.errors import InputError
from rankshap.rankers.base import Ranker
from rankshap.rankers.lexical.index import Index, MemoryIndex, StatedIndex
from rankshap.registry import MOST_QUERIES_NAMED, unknown

MOST_DOCUMENTS_IN_MEMORY = 300_000


class Collection:
    """`lucene` is the folder of an index. `run` takes the place of the source's own run."""

    def __init__(
        self,
        source: Source,
        lucene: Path | None = None,
        run: Run | None = None,
        most_in_memory: int | None = MOST_DOCUMENTS_IN_MEMORY,
    ) -> None:
        self.source = source
        self._lucene = lucene
        self._run = run
        self._most_in_memory = most_in_memory

    @cached_property
    def index(self) -> Index:
        statistics = self.source.statistics()
        return StatedIndex(statistics, self._own_index) if statistics else self._own_index()

    def _own_index(self) -> Index:
        if self._lucene:
            return LuceneIndex(self._lucene)
        most = self._most_in_memory
        if most is None:
            return MemoryIndex(self.source.iter_documents())
        documents = [(doc_id, str(text)) for doc_id, text in islice(self.source.iter_documents(), most + 1)]
        if len(documents) > most:
            raise InputError(f"BM25 over more than {most:,} documents needs a Lucene index (--index)")
        return MemoryIndex(documents)

    def ready(self, ranker: Ranker) -> Ranker:
        """The ranker with this collection's statistics. Nothing is indexed unless it needs them."""
        return ranker.with_collection(lambda: self.index)

    @cached_property
    def run(self) -> Run | None:
        return self.source.run() if self._run is None else self._run

    @cached_property
    def queries(self) -> dict[str, str]:
        """Those that the run answers, if there is one."""
        return self.source.queries() if self.run is None else self.source.queries_of(self.run)

    @cached_property
    def qrels(self) -> Qrels:
        """The source's judgments, if they fit its queries and documents."""
        return self.checked(self.source.qrels())

    def checked(self, qrels: Qrels, name: str = "the judgments") -> Qrels:
        """Judgments that share no query id or no document id with the collection are an error."""
        if not qrels:
            return qrels
        check_shared_ids(name, qrels, self.source.queries())
        judged = dict.fromkeys(doc_id for grades in qrels.values() for doc_id in grades)
        retrieved = (hit.doc_id for hits in (self.run or {}).values() for hit in hits)
        if judged.keys().isdisjoint(retrieved) and not self.source.documents(judged):
            example, _ = next(self.source.iter_documents())
            raise InputError(
                f"{name} and the collection share no document id: compare '{next(iter(judged))}' with '{example}'"
            )
        return qrels

    def candidates(self, query_ids: Iterable[str], depth: int) -> dict[str, dict[str, str]]:
        """By query, its first documents in the run, or else by BM25. A query that finds nothing is left out."""
        hits = {query_id: self._hits(query_id, depth) for query_id in query_ids}
        return self.source.texts_of({query_id: found for query_id, found in hits.items() if found})

    def _hits(self, query_id: str, depth: int) -> list[Hit]:
        if query_id not in self.queries:
            raise unknown("query id", query_id, list(self.queries)[:MOST_QUERIES_NAMED])
        if self.run is None:
            return [Hit(*hit) for hit in self.index.search(self.queries[query_id], depth)]
        return self.run[query_id][:depth]
