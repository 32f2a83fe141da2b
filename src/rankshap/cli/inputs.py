"""From a command's options to the queries, documents and judgments that they name."""

import argparse
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankshap.cli.input_options import DEFAULT_DEPTH, DEFAULT_SIZE
from rankshap.datasets import NAMED, open_source
from rankshap.datasets.collection import Collection
from rankshap.datasets.folder import Files
from rankshap.datasets.lucene import LuceneIndex
from rankshap.datasets.source import Source
from rankshap.datasets.texts import read_listed
from rankshap.datasets.trec import Qrels, read_qrels, read_run
from rankshap.errors import InputError
from rankshap.features.given import read_documents
from rankshap.limits import LIMITS
from rankshap.rankers.base import Ranker
from rankshap.rankers.lexical.bm25 import BM25
from rankshap.registry import MOST_QUERIES_NAMED, unknown

_GIVEN_QUERY = "query"
_ROUNDING_IN_A_RUN = 2e-3  # BM25 scores that are this close may stand in either order


class QueryInput(NamedTuple):
    """One query with its candidates, and their grades if those are the relevance."""

    query: str
    documents: dict[str, str]
    relevance: dict[str, float] | None


class Inputs:
    """What the arguments name: one query with its documents, or the queries of a collection.

    Without `needs_queries`, a file of documents is a collection on its own, and there may be no collection at all.
    """

    def __init__(self, arguments: argparse.Namespace, needs_queries: bool = True) -> None:
        self._arguments = arguments
        self.collection: Collection | None = None
        self.size: int | None = arguments.size
        names_queries = any([arguments.dataset, arguments.queries, arguments.run, arguments.qrels])
        if not (needs_queries or names_queries):
            self.collection = arguments.docs and Collection(_OnlyDocuments(arguments), arguments.index)
        elif arguments.query is None:
            run = read_run(arguments.run) if arguments.run and arguments.dataset else None
            self.collection = Collection(_source(arguments), arguments.index, run)
            self.size = arguments.size or DEFAULT_SIZE
        if arguments.depth and self.size and arguments.depth < self.size and arguments.size:
            raise InputError(f"--size {arguments.size} needs a --depth of at least that, not {arguments.depth}")

    @cached_property
    def qrels(self) -> Qrels:
        """All of a collection's judgments: those of --qrels, or else its own."""
        path = self._arguments.qrels
        if self.collection is None:
            return {}
        return self.collection.checked(read_qrels(path), str(path)) if path else self.collection.qrels

    def lists(self, query_ids: list[str]) -> dict[str, QueryInput]:
        """By query id. Without ids, all the queries."""
        arguments = self._arguments
        collection = self.collection
        if collection is None:
            queries = {_GIVEN_QUERY: arguments.query}
            candidates = {_GIVEN_QUERY: _given_documents(arguments)}
        else:
            queries = collection.queries
            depth = arguments.depth or max(DEFAULT_DEPTH, self.size or 0)
            included = self._included(collection)
            found = collection.candidates(query_ids or queries, depth)
            candidates = {query_id: documents | included for query_id, documents in found.items()}
        if not candidates:
            raise InputError("BM25 finds no document for any of these queries")
        qrels = self._judgments(candidates)
        return {
            query_id: QueryInput(queries[query_id], documents, _grades(qrels, query_id, documents))
            for query_id, documents in candidates.items()
        }

    def _included(self, collection: Collection) -> dict[str, str]:
        wanted = self._arguments.include
        found = collection.source.documents(set(wanted)) if wanted else {}
        if missing := [doc_id for doc_id in wanted if doc_id not in found]:
            raise InputError(f"--include: the collection has no document '{missing[0]}'")
        return found

    def _judgments(self, candidates: dict[str, dict[str, str]]) -> Qrels | None:
        arguments = self._arguments
        if arguments.qrels and arguments.relevance == "scores":
            raise InputError("--qrels makes judgments the relevance, so it does not go with --relevance scores")
        if not arguments.qrels and arguments.relevance != "judgments":
            return None
        if self.collection is None:
            return _judgments_of_one_query(arguments, candidates[_GIVEN_QUERY])
        if not any(query_id in self.qrels for query_id in candidates):
            raise InputError("there are no judgments for these queries: give --qrels")
        return self.qrels

    def ready(self, ranker: Ranker) -> Ranker:
        if self.collection is not None:
            return self.collection.ready(ranker)
        if self._arguments.index:
            return ranker.with_collection(lambda: LuceneIndex(self._arguments.index))
        return ranker

    def check_that_bm25_made_the_run(self, lists: dict[str, QueryInput]) -> None:
        """Without --ranker, BM25 is explained. That must not pass for an explanation of another system's run."""
        if self.collection is None or self.collection.run is None:
            return
        bm25 = self.ready(BM25())
        for query_id, listed in lists.items():
            hits = [hit for hit in self.collection.run[query_id] if hit.doc_id in listed.documents]
            theirs = np.array([hit.score for hit in hits])
            ours = bm25.rank(listed.query, read_documents([listed.documents[hit.doc_id] for hit in hits]))
            is_above_in_the_run = theirs[:, None] > theirs
            is_below_by_bm25 = ours[:, None] < ours - _ROUNDING_IN_A_RUN
            if np.any(is_above_in_the_run & is_below_by_bm25):
                raise InputError(
                    f"the run does not have BM25's order for query '{query_id}', so say which ranker to explain: "
                    "--ranker with the one that made the run, or --ranker bm25 to reorder its candidates"
                )


class _OnlyDocuments(Files):
    def __init__(self, arguments: argparse.Namespace) -> None:
        super().__init__(arguments.docs, "", id_column=arguments.id_column, text_columns=arguments.text_columns)

    def queries(self) -> dict[str, str]:
        return {}


def _grades(qrels: Qrels | None, query_id: str, documents: dict[str, str]) -> dict[str, float] | None:
    return None if qrels is None else {doc_id: qrels.get(query_id, {}).get(doc_id, 0) for doc_id in documents}


def _judgments_of_one_query(arguments: argparse.Namespace, documents: dict[str, str]) -> Qrels:
    if not arguments.qrels:
        raise InputError("--relevance judgments needs --qrels")
    qrels = read_qrels(arguments.qrels)
    query_ids = arguments.query_id or list(qrels)
    if len(query_ids) > 1:
        raise InputError(f"{arguments.qrels} judges several queries: say which this is with --query-id")
    if query_ids[0] not in qrels:
        raise unknown("query id", query_ids[0], list(qrels)[:MOST_QUERIES_NAMED])
    grades = qrels[query_ids[0]]
    if grades.keys().isdisjoint(documents):
        examples = f"compare '{next(iter(grades))}' with '{next(iter(documents))}'"
        raise InputError(f"{arguments.qrels} and the documents share no id: {examples}")
    return {_GIVEN_QUERY: grades}


def _columns(arguments: argparse.Namespace) -> dict[str, object]:
    return {name: getattr(arguments, name) for name in ("id_column", "text_columns") if getattr(arguments, name)}


def _source(arguments: argparse.Namespace) -> Source:
    name = arguments.dataset
    if name is None and arguments.docs and arguments.queries:
        return Files(
            arguments.docs,
            arguments.queries,
            arguments.run,
            id_column=arguments.id_column,
            text_columns=arguments.text_columns,
        )
    if name is None or arguments.docs or arguments.queries or arguments.doc:
        raise InputError("give --query with --docs or --doc; or --queries with --docs and perhaps --run; or --dataset")
    return named_source(name, **_columns(arguments))


def named_source(name: str, **columns: object) -> Source:
    if Path(name).exists():
        return open_source({"path": name, **columns})
    if columns:
        raise InputError("--id-column and --text-columns go with your own files")
    return open_source({"name": name} if name in NAMED else {"ir_datasets": name})


def _given_documents(arguments: argparse.Namespace) -> dict[str, str]:
    if bool(arguments.doc) == bool(arguments.docs) or arguments.run or arguments.dataset or arguments.queries:
        raise InputError("--query goes with either --docs or --doc; to pick a query of a run, use --query-id")
    most = LIMITS["documents"]
    read = most + 1  # the one more shows that there are too many
    if arguments.depth and not arguments.include:
        read = arguments.depth
    documents: dict[str, str] = {str(number): text for number, text in enumerate(arguments.doc, 1)}
    if arguments.docs:
        documents = dict(read_listed(arguments.docs, read, arguments.id_column, arguments.text_columns))
    depth = arguments.depth or len(documents)
    documents = {
        key: text for at, (key, text) in enumerate(documents.items()) if at < depth or key in arguments.include
    }
    if len(documents) > most:
        raise InputError(f"there are over {most:,} documents, which is the limit; for a collection use --queries")
    return documents
