"""Trying one edit, or another setting of the ranker, on a whole run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.stats

from rankshap import progress
from rankshap.edits.edit import Edit
from rankshap.edits.ranked_list import RankedList
from rankshap.evaluation.judged import ByQuery, Change, Metric, paired_change
from rankshap.rankers.base import Ranker


@dataclass(frozen=True, eq=False, repr=False)
class TriedEdit:
    """What an edit does to a run.

    Attributes:
        name: of the edit.
        metric: its name.
        change: in the metric, over all the judged queries, touched or not. None without judgments.
        by_query: for each query its text; the metric `before` and `after`, and its `change`; whether the edit
            `touched` it; how many documents were `edited`; and by how many places those `moved` up on average.
        scores: by query, the candidates' scores after the edit.
        calls: the pairs that were scored again.
    """

    name: str
    metric: str
    change: Change | None
    by_query: pd.DataFrame
    scores: dict[str, np.ndarray]
    calls: int

    def __repr__(self) -> str:
        touched = f"It changes {self.by_query['touched'].sum()} of {len(self.by_query)} queries' input"
        lines = [self.name, f"{touched}, and took {self.calls:,} ranker calls."]
        if self.change is not None:
            lines.append(self.change.sentence(self.metric))
        if len(moved := self.by_query["moved"].dropna()):
            direction = "up" if moved.mean() >= 0 else "down"
            lines.append(f"The edited documents move {direction} by {abs(moved.mean()):.1f} places on average.")
        return "\n".join(lines)


class Outcome(NamedTuple):
    """One query after an edit. `edited` marks the documents that it changed, and `touched` any change at all."""

    scores: np.ndarray
    edited: np.ndarray
    touched: bool
    calls: int


def try_on_run(
    edit: Edit | Ranker, lists: Mapping[str, RankedList], qrels: ByQuery | None = None, metric: Metric | None = None
) -> TriedEdit:
    """Rank each query's candidates again after the edit, or with this other ranker. No query gets new candidates."""
    outcomes = {query_id: tried(edit, ranked) for query_id, ranked in lists.items()}
    return trial_of(edit.name, lists, outcomes, qrels, metric)


def tried(edit: Edit | Ranker, ranked: RankedList) -> Outcome:
    progress.check_cancelled()
    if isinstance(edit, Ranker):
        other = ranked.with_ranker(edit)
        return Outcome(other.scores, np.zeros(len(ranked.documents), bool), True, other.calls)
    scores = ranked.scores
    calls_before = ranked.calls
    query, documents = edit.apply(ranked.query, ranked.documents)
    edited = ranked.changed(documents)
    touched = query != ranked.query or bool(edited.any())
    if touched:
        scores = ranked.scores_of(query, documents)
    return Outcome(scores, edited, touched, ranked.calls - calls_before)


def trial_of(
    name: str,
    lists: Mapping[str, RankedList],
    outcomes: Mapping[str, Outcome],
    qrels: ByQuery | None = None,
    metric: Metric | None = None,
) -> TriedEdit:
    """Sum up the outcomes of some of the lists' queries."""
    metric = metric or Metric()

    def measured(scores: Mapping[str, np.ndarray]) -> pd.Series:
        run = {query_id: dict(zip(lists[query_id].doc_ids, scores[query_id].tolist())) for query_id in outcomes}
        return metric.by_query(run, qrels or {})

    scores = {query_id: outcome.scores for query_id, outcome in outcomes.items()}
    before = measured({query_id: lists[query_id].scores for query_id in outcomes})
    after = measured(scores)
    columns = {
        "query": pd.Series({query_id: lists[query_id].query for query_id in outcomes}, dtype=object),
        "before": before,
        "after": after,
        "change": after - before,
        "touched": [outcome.touched for outcome in outcomes.values()],
        "edited": [int(outcome.edited.sum()) for outcome in outcomes.values()],
        "moved": [_places_risen(lists[query_id].scores, outcome) for query_id, outcome in outcomes.items()],
    }
    table = pd.DataFrame(columns, pd.Index(list(outcomes), name="query_id", dtype=object))
    change = paired_change(before, after) if len(before) else None
    return TriedEdit(name, metric.name, change, table, scores, sum(outcome.calls for outcome in outcomes.values()))


def _places_risen(before: np.ndarray, outcome: Outcome) -> float:
    """Where every document is edited, their mean place cannot change, so there is nothing to measure."""
    if outcome.edited.all() or not outcome.edited.any():
        return np.nan
    return float((scipy.stats.rankdata(outcome.scores) - scipy.stats.rankdata(before))[outcome.edited].mean())
