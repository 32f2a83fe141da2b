"""The first step of a diagnosis: every query is ranked and measured."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rankshap.diagnosis.journal import Journal
from rankshap.diagnosis.losses import Grades, split_loss, values_of
from rankshap.diagnosis.result import RankedQuery
from rankshap.edits.caching import fingerprint
from rankshap.edits.ranked_list import Known, RankedList
from rankshap.evaluation.judged import Metric
from rankshap.features.documents import Document
from rankshap.rankers.agreement import differ
from rankshap.rankers.stacks.stack import Stack
from rankshap.storage import digest


class Scoring:
    """Ranks lists, and takes a model's or a service's scores from the journal once it has repeated one list's.

    Any other ranker ranks every list again: the user's own code may have changed for only a few documents. If any
    score differs, the ranker is not the one that the journal was written for, and the journal is emptied.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._has_repeated_itself = False

    def scored(self, ranked: RankedList) -> RankedList:
        key = ("scores", list_key(ranked))
        stored = self._journal.get(key)
        if stored and self._has_repeated_itself:
            fixed = [name for name, part in ranked.parts.items() if part.traits.neural or part.traits.paid]
            ranked = RankedList(ranked.query, ranked.documents, ranked.ranker, {name: stored[name] for name in fixed})
        if stored and _agree(stored, ranked.known):
            self._has_repeated_itself = True
            return ranked
        if stored:
            self._journal.clear()
        self._journal.put(key, ranked.known)
        return ranked


def list_key(ranked: RankedList) -> str:
    """Equal for the same query, documents and ranker."""
    documents = [(document.id, document.text_fields, fingerprint(document)) for document in ranked.documents]
    return digest(ranked.ranker.describe(), ranked.query, documents).hex()


def _agree(stored: Known, now: Known) -> bool:
    def same(old: Mapping[str, float], new: Mapping[str, float]) -> bool:
        if old.keys() != new.keys():
            return False
        before = np.array(list(old.values()))
        return not differ(before, np.array([new[doc_id] for doc_id in old]), before)

    return stored.keys() == now.keys() and all(same(stored[name], now[name]) for name in stored)


def measured(query_id: str, ranked: RankedList, grades: Grades, metric: Metric, journal: Journal) -> RankedQuery:
    documents = [each if isinstance(each.id, str) else _with_text_id(each) for each in ranked.documents]
    query = RankedQuery(query_id, ranked.query, documents, ranked.scores, dict(grades))
    query.read = journal.cached(("read", list_key(ranked)), lambda: _characters_read(ranked))
    if isinstance(ranked.ranker, Stack):
        query.signals = ranked.signals
    if grades:
        query.value = float(values_of([query.order], grades, metric)[0])
        query.loss = split_loss(query.order, grades, metric, _reached_the_last_stage(query.signals))
    return query


def _with_text_id(document: Document) -> Document:
    return Document.of(str(document.id), document.fields, document.text_fields, document.position)


def _characters_read(ranked: RankedList) -> dict[str, int]:
    _, starts = ranked.ranker.cut(ranked.query, list(map(str, ranked.documents)))
    listed = zip(ranked.doc_ids, ranked.documents, starts)
    return {doc_id: len(start) for doc_id, document, start in listed if len(start) < len(document.rstrip())}


def _reached_the_last_stage(signals: pd.DataFrame) -> set[str] | None:
    return None if signals.empty else set(signals.dropna().index)
