"""A run that is ready to be ranked: queries, their candidates, a ranker and judgments."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from ir_measures.util import QrelsConverter

from rankshap.datasets import NAMED, open_source
from rankshap.datasets.collection import Collection
from rankshap.datasets.source import Source, check_shared_ids
from rankshap.datasets.trec import Qrels, read_qrels
from rankshap.edits.ranked_list import RankedList
from rankshap.errors import InputError
from rankshap.features.documents import Document
from rankshap.features.given import Documents, read_documents
from rankshap.limits import check_whole_number
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker
from rankshap.rankers.lexical.index import Index, MemoryIndex
from rankshap.registry import MOST_QUERIES_NAMED, unknown
from rankshap.storage import PathLike

DEFAULT_DEPTH = 100
_PYTERRIER_COLUMNS = {"qid": "query_id", "docno": "doc_id", "label": "relevance"}

Lists: TypeAlias = Mapping[str, tuple[str, Documents]] | Mapping[int, tuple[str, Documents]]
Grades: TypeAlias = Mapping[str, float] | Mapping[int, float]
Dataset: TypeAlias = PathLike | Source | Collection | Lists
Judgments: TypeAlias = (
    PathLike | Mapping[str, Grades] | Mapping[int, Grades] | pd.DataFrame | Iterable[tuple[object, ...]]
)


@dataclass(frozen=True)
class JudgedRun:
    """Nothing has been scored yet. `qrels` holds the queries that have judgments, and may be empty."""

    lists: dict[str, RankedList]
    qrels: Qrels
    ranker: Ranker
    name: str | None  # of the dataset
    open_index: Callable[[], Index]  # of the collection


def open_run(
    dataset: Dataset,
    ranker: object,
    judgments: Judgments | None = None,
    depth: int | None = None,
    query_ids: Iterable[object] = (),
) -> JudgedRun:
    """The arguments are those of `rankshap.diagnose`."""
    if depth is not None:
        check_whole_number("the depth", depth)
    wanted = [str(query_id) for query_id in ([query_ids] if isinstance(query_ids, str | int) else query_ids)]
    given = None if judgments is None else _read_judgments(judgments)
    if isinstance(dataset, Mapping):
        found = _given_lists(dataset, wanted, depth)
        qrels = _checked(given or {}, found)
        open_index = cache(lambda: _index_of(documents for _, documents in found.values()))
    else:
        collection = _collection(dataset)
        candidates = collection.candidates(wanted or collection.queries, depth or DEFAULT_DEPTH)
        found = {key: (collection.queries[key], read_documents(texts)) for key, texts in candidates.items()}
        qrels = collection.qrels if given is None else collection.checked(given)
        open_index = cache(lambda: collection.index)
    if not found:
        raise InputError("there is no query with any candidate")
    judged = {query_id: qrels[query_id] for query_id in found if qrels.get(query_id)}
    if given and not judged:
        raise InputError("there are no judgments for these queries")
    built = make_ranker(ranker).with_collection(open_index)
    lists = {query_id: RankedList(query, documents, built) for query_id, (query, documents) in found.items()}
    name = dataset_name(dataset) if isinstance(dataset, str | os.PathLike) else None
    return JudgedRun(lists, judged, built, name, open_index)


def dataset_name(dataset: PathLike) -> str:
    """A folder goes by its last name, since its whole path has no place in pages that are passed around."""
    return Path(dataset).resolve().name if Path(dataset).exists() else str(dataset)


def _collection(dataset: PathLike | Source | Collection) -> Collection:
    if isinstance(dataset, Collection):
        return dataset
    if isinstance(dataset, Source):
        return Collection(dataset)
    if not isinstance(dataset, str | os.PathLike):
        raise InputError(
            "a dataset is a name, a folder, or a mapping from query id to (query, documents), "
            f"not {type(dataset).__name__}"
        )
    if not isinstance(dataset, str) or Path(dataset).exists():
        return Collection(open_source({"path": dataset}))
    return Collection(open_source({"name": dataset} if dataset in NAMED else {"ir_datasets": dataset}))


def _given_lists(dataset: Lists, wanted: list[str], depth: int | None) -> dict[str, tuple[str, list[Document]]]:
    by_id = {str(query_id): listed for query_id, listed in dataset.items()}
    found = {}
    for query_id in wanted or by_id:
        if query_id not in by_id:
            raise unknown("query id", query_id, list(by_id)[:MOST_QUERIES_NAMED])
        listed = by_id[query_id]
        if not (isinstance(listed, tuple | list) and len(listed) == 2 and isinstance(listed[0], str)):
            raise InputError(f"query '{query_id}' must be given as (query, documents), not as {listed!r:.60}")
        try:
            found[query_id] = (listed[0], read_documents(listed[1])[:depth])
        except InputError as error:
            raise InputError(f"query '{query_id}': {error}") from error
    return found


def _index_of(lists: Iterable[list[Document]]) -> Index:
    """A document that several queries retrieve counts once."""
    distinct = dict.fromkeys((str(document.id), str(document)) for documents in lists for document in documents)
    return MemoryIndex(distinct)


def _read_judgments(judgments: Judgments) -> Qrels:
    if isinstance(judgments, str | os.PathLike):
        return read_qrels(judgments)
    if isinstance(judgments, pd.DataFrame):
        judgments = judgments.rename(columns=_PYTERRIER_COLUMNS)
    try:
        by_query = judgments if isinstance(judgments, Mapping) else QrelsConverter(judgments).as_dict_of_dict()
        return {
            str(query_id): {str(doc_id): float(grade) for doc_id, grade in grades.items() if not pd.isna(grade)}
            for query_id, grades in by_query.items()
        }
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"judgments are a file, a table, or grades by query id and document id: {error}") from error


def _checked(qrels: Qrels, lists: Mapping[str, tuple[str, list[Document]]]) -> Qrels:
    check_shared_ids("the judgments", qrels, {query_id: query for query_id, (query, _) in lists.items()})
    judged = [doc_id for grades in qrels.values() for doc_id in grades]
    retrieved = [str(document.id) for _, documents in lists.values() for document in documents]
    if judged and set(judged).isdisjoint(retrieved):
        raise InputError(f"the judgments and the documents share no id: compare '{judged[0]}' with '{retrieved[0]}'")
    return qrels
