"""Two diagnosed runs side by side: the metric's change, who won and lost, and whose weight changed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from rankshap.diagnosis.comparison_queries import (
    QueryChange,
    document_table,
    flipped_pair,
    weight_changes,
    weight_table,
)
from rankshap.diagnosis.comparison_records import QueryRecord, RunRecord
from rankshap.errors import InputError
from rankshap.evaluation.judged import Change, Metric, paired_change
from rankshap.registry import MOST_QUERIES_NAMED, unknown
from rankshap.storage import JsonObject

LISTED_QUERIES = 5  # of those that lost, and of those that won
ROUNDING = 1e-12  # a smaller change in a metric is none


@dataclass(frozen=True, eq=False, repr=False)
class RunComparison:
    """What differs between two diagnosed runs. Every change is the second run minus the first.

    Attributes:
        metric: The metric's name.
        names: The names of the two runs.
        runs: What each diagnosis recorded of its run.
        change: The change in the metric's mean. It has the means `before` and `after`, their difference `effect`, its
            95% interval from `ci_low` to `ci_high`, the `p_value` of a paired t-test, and the number of `queries`.
        by_query: A row for each query, largest loss first, with the columns `query`, `before`, `after` and `change`.
        max_drop: The most that the metric may fall, or None if there is no limit.
        notes: Sentences on what else differs between the runs.
    """

    metric: str
    names: tuple[str, str]
    runs: tuple[RunRecord, RunRecord]
    change: Change
    by_query: pd.DataFrame
    max_drop: float | None
    notes: list[str]

    @property
    def rankers(self) -> tuple[JsonObject, JsonObject]:
        """What each run's ranker says of itself: its `name`, and its settings."""
        return self.runs[0].ranker, self.runs[1].ranker

    @property
    def passed(self) -> bool:
        """Whether the mean fell by no more than `max_drop`. The interval plays no part."""
        return self.max_drop is None or self.change.effect >= -self.max_drop - ROUNDING

    @property
    def losers(self) -> list[str]:
        """The ids of all the queries that lost, the largest loss first."""
        return self.by_query.index[self.by_query["change"] < -ROUNDING].tolist()

    @property
    def winners(self) -> list[str]:
        """The ids of all the queries that won, the largest gain first."""
        return self.by_query.index[self.by_query["change"] > ROUNDING].tolist()[::-1]

    @cached_property
    def lost(self) -> list[QueryChange]:
        """The details of the five queries that lost most."""
        return list(map(self.query, self.losers[:LISTED_QUERIES]))

    @cached_property
    def won(self) -> list[QueryChange]:
        """The details of the five queries that won most."""
        return list(map(self.query, self.winners[:LISTED_QUERIES]))

    def query(self, query_id: str | int) -> QueryChange:
        """Look at one query in detail.

        Args:
            query_id: The id of any of the compared queries.

        Returns:
            Its documents' ranks and its weights in both runs.
        """
        query_id = str(query_id)
        if query_id not in self.by_query.index:
            raise unknown("query id", query_id, self.by_query.index[:MOST_QUERIES_NAMED])
        first, second = (run.queries[query_id] for run in self.runs)
        row = self.by_query.loc[query_id]
        documents = document_table(first, second)
        weights = weight_table(first, second, self._signals_of(query_id))
        worse, better = self.runs[::-1] if row["change"] < 0 else self.runs
        pair = flipped_pair(worse.pairs.get(query_id, []), better.queries[query_id].scores)
        return QueryChange(query_id, row["query"], float(row["before"]), float(row["after"]), documents, weights, pair)

    @property
    def settings(self) -> dict[str, tuple[object, object]]:
        """The settings that both rankers state and that differ, with both values. A signal's are `signal.setting`."""
        first, second = map(_settings, self.rankers)
        return {name: (value, second[name]) for name, value in first.items() if second.get(name, value) != value}

    @cached_property
    def signals(self) -> pd.DataFrame:
        """Each signal's mean weight over the compared queries. Empty unless a ranker is a stack."""
        by_query = [self._signals_of(query_id) for query_id in self.by_query.index]
        before = pd.DataFrame([first for first, _ in by_query], dtype=float).mean()
        after = pd.DataFrame([second for _, second in by_query], dtype=float).mean()
        return weight_changes(before.to_dict(), after.to_dict()).rename_axis("signal")

    def _signals_of(self, query_id: str) -> tuple[dict[str, float], dict[str, float]]:
        first, second = (run.queries[query_id].signals for run in self.runs)
        if bool(first) == bool(second):
            return first, second
        first_ranker, second_ranker = self.rankers
        if first:
            return first, _as_signal(second_ranker, first_ranker)
        return _as_signal(first_ranker, second_ranker), second

    @property
    def new_findings(self) -> list[JsonObject]:
        """The harmful findings that only the second diagnosis has, each with its `kind`, `subject` and `effect`."""
        return _findings_only_in(self.runs[1], self.runs[0])

    @property
    def gone_findings(self) -> list[JsonObject]:
        """The harmful findings that only the first diagnosis has."""
        return _findings_only_in(self.runs[0], self.runs[1])


def compare_runs(
    runs: tuple[RunRecord, RunRecord],
    names: tuple[str, str] = ("first", "second"),
    metric: str | None = None,
    query_ids: Collection[str] | None = None,
    shared_queries: bool = False,
    max_drop: float | None = None,
) -> RunComparison:
    """The arguments are those of `rankshap.compare`."""
    if max_drop is not None and not (isinstance(max_drop, Real) and 0 <= max_drop < np.inf):
        raise InputError(f"the largest drop allowed must be a number of at least 0, such as 0.01, not {max_drop!r}")
    if metric is None and runs[0].metric != runs[1].metric:
        raise InputError(
            f"{names[0]} was measured by {runs[0].metric} and {names[1]} by {runs[1].metric}: name the metric to "
            "compare them by (--metric)"
        )
    measure = Metric(metric or runs[0].metric)
    compared, notes = _compared_queries(runs, names, query_ids, shared_queries)
    pairs = {query_id: (runs[0].queries[query_id], runs[1].queries[query_id]) for query_id in compared}
    _check_judgments(pairs, names)
    qrels = {query_id: first.grades for query_id, (first, _) in pairs.items()}
    before, after = (measure.by_query({key: run.queries[key].scores for key in compared}, qrels) for run in runs)
    queries = pd.Series([pairs[query_id][1].query for query_id in compared], before.index, object)
    table = pd.DataFrame({"query": queries, "before": before, "after": after, "change": after - before})
    table = table.sort_values("change", kind="stable")
    notes += _other_differences(pairs)
    return RunComparison(measure.name, names, runs, paired_change(before, after), table, max_drop, notes)


def _compared_queries(
    runs: tuple[RunRecord, RunRecord], names: tuple[str, str], asked: Collection[str] | None, shared: bool
) -> tuple[list[str], list[str]]:
    """The ids of the judged queries, and notes. One that a run lacks is never left out in silence."""
    first, second = ({key for key, record in run.queries.items() if record.grades} for run in runs)
    for name, judged in zip(names, (first, second)):
        if not judged:
            raise InputError(f"{name} has no judgments, so there is no metric to compare: diagnose it with --qrels")
    if first.isdisjoint(second):
        raise InputError(f"{names[0]} and {names[1]} share no query: compare '{min(first)}' with '{min(second)}'")
    wanted = first | second if asked is None else set(asked)
    if not wanted:
        raise InputError("there are no queries to compare")
    if nowhere := wanted - first - second:
        raise unknown("judged query", min(nowhere), sorted(first & second)[:MOST_QUERIES_NAMED])
    odd = wanted - (first & second)
    if odd and not shared:
        having, lacking = names if min(odd) in first else names[::-1]
        raise InputError(
            f"the runs differ in {len(odd):,} of their judged queries: {having} has '{min(odd)}', and {lacking} does "
            "not. Diagnose both on the same queries, or compare only those that they share (--shared-queries)"
        )
    notes = [f"Queries that only one run has are left out: {len(odd):,}."] if odd else []
    return sorted(wanted - odd), notes


def _check_judgments(pairs: Mapping[str, tuple[QueryRecord, QueryRecord]], names: tuple[str, str]) -> None:
    for query_id, (first, second) in pairs.items():
        if odd := first.grades.items() ^ second.grades.items():
            doc_id, _ = min(odd)
            grades = [f"{each.grades[doc_id]:g}" if doc_id in each.grades else "none" for each in (first, second)]
            raise InputError(
                f"the runs have different judgments, so their metrics cannot be compared: for query '{query_id}', "
                f"document '{doc_id}' has the grade {grades[0]} in {names[0]} and {grades[1]} in {names[1]}"
            )


def _other_differences(pairs: Mapping[str, tuple[QueryRecord, QueryRecord]]) -> list[str]:
    counts = {
        "text": sum(first.query != second.query for first, second in pairs.values()),
        "candidates": sum(first.scores.keys() != second.scores.keys() for first, second in pairs.values()),
    }
    return [f"The runs differ in the {what} of {n:,} of the {len(pairs):,} queries." for what, n in counts.items() if n]


def _as_signal(plain: JsonObject, stack: JsonObject) -> dict[str, float]:
    """Beside a stack, a plain ranker is one signal with all the weight, under the name that the stack has for it."""
    names = [name for name, signal in stack.get("signals", {}).items() if signal["name"] == plain["name"]]
    return {names[0] if names else plain["name"]: 1.0}


def _settings(described: Mapping[str, object], path: str = "") -> dict[str, object]:
    """Without a stack's name and rule, which the name of the whole ranker shows."""
    found: dict[str, object] = {}
    for name, value in described.items():
        if isinstance(value, Mapping):
            found |= _settings(value, path if name == "signals" else f"{path}{name}.")
        elif path or name not in ("name", "combine"):
            found[f"{path}{name}"] = value
    return found


def _findings_only_in(run: RunRecord, other: RunRecord) -> list[JsonObject]:
    shared = [(finding["kind"], finding["subject"]) for finding in other.findings]
    return [finding for finding in run.findings if (finding["kind"], finding["subject"]) not in shared]
