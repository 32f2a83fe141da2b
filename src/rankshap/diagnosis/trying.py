"""Trying one edit, or another setting of the ranker, on a whole run."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.stats

from rankshap import progress
from rankshap.edits.edit import Edit
from rankshap.edits.ranked_list import RankedList
from rankshap.evaluation.judged import ByQuery, Change, Metric, paired_change
from rankshap.rankers.base import Ranker


@dataclass(frozen=True, eq=False, repr=False)
class Trial:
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


def try_on_run(
    edit: Edit | Ranker, lists: Mapping[str, RankedList], qrels: ByQuery | None = None, metric: Metric | None = None
) -> Trial:
    """Rank each query's candidates again after the edit, or with this other ranker. No query gets new candidates."""
    metric = metric or Metric()
    rows = {}
    scores = {}
    calls = 0
    for query_id, ranked in lists.items():
        progress.check_cancelled()
        scores[query_id], edited, touched, spent = _tried(edit, ranked)
        rose = scipy.stats.rankdata(scores[query_id]) - scipy.stats.rankdata(ranked.scores)
        moved = rose[edited].mean() if 0 < edited.sum() < len(edited) else np.nan
        rows[query_id] = (ranked.query, touched, int(edited.sum()), moved)
        calls += spent

    def measured(scores_by_query: Mapping[str, np.ndarray]) -> pd.Series:
        run = {key: dict(zip(lists[key].doc_ids, values.tolist())) for key, values in scores_by_query.items()}
        return metric.by_query(run, qrels or {})

    before = measured({query_id: ranked.scores for query_id, ranked in lists.items()})
    after = measured(scores)
    index = pd.Index(list(rows), name="query_id", dtype=object)
    table = pd.DataFrame(list(rows.values()), index, ["query", "touched", "edited", "moved"])
    table = table.assign(before=before, after=after, change=after - before)
    table = table[["query", "before", "after", "change", "touched", "edited", "moved"]]
    return Trial(edit.name, metric.name, paired_change(before, after) if len(before) else None, table, scores, calls)


def _tried(edit: Edit | Ranker, ranked: RankedList) -> tuple[np.ndarray, np.ndarray, bool, int]:
    """The new scores, which documents were edited, whether anything changed, and the calls that it took."""
    if isinstance(edit, Ranker):
        other = ranked.with_ranker(edit)
        return other.scores, np.zeros(len(ranked.documents), bool), True, other.calls
    scores = ranked.scores
    calls_before = ranked.calls
    query, documents = edit.apply(ranked.query, ranked.documents)
    edited = ranked.changed(documents)
    touched = query != ranked.query or bool(edited.any())
    if touched:
        scores = ranked.scores_of(query, documents)
    return scores, edited, touched, ranked.calls - calls_before
