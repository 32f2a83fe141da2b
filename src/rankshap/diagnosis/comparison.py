"""Two diagnosed runs side by side: the metric's change, who won and lost, and whose weight changed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rankshap.diagnosis.comparison_records import PairRecord, QueryRecord, RunRecord
from rankshap.edits.texts import phrase_terms
from rankshap.errors import InputError
from rankshap.evaluation.judged import Change, Metric, best_first, paired_change
from rankshap.registry import unknown

LISTED_QUERIES = 5  # of those that lost, and of those that won
ROUNDING = 1e-12  # a smaller change in a metric is none
_MOST_IDS_NAMED = 20


@dataclass(frozen=True, eq=False)
class QueryChange:
    """How one query's ranking differs between two runs.

    Attributes:
        query_id: The query's id.
        query: Its text.
        before: Its metric in the first run.
        after: Its metric in the second run.
        documents: A row for each document near the top of either run. `rank_before` and `rank_after` are missing
            where it was no candidate, `grade` is NaN if it is unjudged, and `text` is how it begins.
        weights: A row for each signal and each query word, largest change first, with the columns `kind`, `name`,
            `before`, `after` and `change`. In each run the signals' weights add up to 1, and so do the words'.
        pair: Two documents that only the worse run has in the wrong order, if its diagnosis explained such a pair.
    """

    query_id: str
    query: str
    before: float
    after: float
    documents: pd.DataFrame
    weights: pd.DataFrame
    pair: PairRecord | None = None

    @property
    def change(self) -> float:
        """The metric in the second run minus that in the first."""
        return self.after - self.before

    @property
    def decisive(self) -> pd.DataFrame:
        """Two rows of `documents`: the relevant one whose move weighs most, and a worse one that went the other way."""
        table = self.documents
        discounts = 1 / np.log2(1 + table[["rank_before", "rank_after"]].astype(float).fillna(np.inf))
        along = (discounts["rank_after"] - discounts["rank_before"]) * np.sign(self.change)
        grades = table["grade"].fillna(0).clip(lower=0)
        effects = grades * along
        if not effects.max() > 0:
            return table.iloc[:0]
        shortfalls = (grades[effects.idxmax()] - grades).clip(lower=0) * -along
        return table.loc[[effects.idxmax(), shortfalls.idxmax()] if shortfalls.max() > 0 else [effects.idxmax()]]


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
    def rankers(self) -> tuple[dict[str, Any], dict[str, Any]]:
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
            raise unknown("query id", query_id, self.by_query.index[:_MOST_IDS_NAMED])
        first, second = (run.queries[query_id] for run in self.runs)
        row = self.by_query.loc[query_id]
        tables = _documents(first, second), _weights(first, second, self._signals_of(query_id))
        worse, better = self.runs[::-1] if row["change"] < 0 else self.runs
        pair = _flipped(worse.pairs.get(query_id, []), better.queries[query_id].scores)
        return QueryChange(query_id, row["query"], float(row["before"]), float(row["after"]), *tables, pair)

    @property
    def settings(self) -> dict[str, tuple[object, object]]:
        """The settings that both rankers state and that differ, with both values. A signal's are `signal.setting`."""
        first, second = map(_settings, self.rankers)
        return {name: (value, second[name]) for name, value in first.items() if second.get(name, value) != value}

    @cached_property
    def signals(self) -> pd.DataFrame:
        """Each signal's mean weight over the compared queries. Empty unless a ranker is a stack."""
        weights = zip(*map(self._signals_of, self.by_query.index))
        return _changes(*(pd.DataFrame(list(rows), dtype=float).mean().to_dict() for rows in weights)).rename_axis(
            "signal"
        )

    def _signals_of(self, query_id: str) -> tuple[dict[str, float], dict[str, float]]:
        first, second = (run.queries[query_id].signals for run in self.runs)
        if bool(first) == bool(second):
            return first, second
        return first or _as_signal(*self.rankers), second or _as_signal(*self.rankers[::-1])

    @property
    def new_findings(self) -> list[dict[str, Any]]:
        """The harmful findings that only the second diagnosis has, each with its `kind`, `subject` and `effect`."""
        return _findings_only_in(self.runs[1], self.runs[0])

    @property
    def gone_findings(self) -> list[dict[str, Any]]:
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
        raise unknown("judged query", min(nowhere), sorted(first & second)[:_MOST_IDS_NAMED])
    odd = wanted - (first & second)
    if odd and not shared:
        having, lacking = names if min(odd) in first else names[::-1]
        raise InputError(
            f"the runs differ in {len(odd):,} of their judged queries: {having} has '{min(odd)}', and {lacking} does "
            "not. Diagnose both on the same queries, or compare only those that they share (--shared-queries)"
        )
    return sorted(wanted - odd), [f"Queries that only one run has are left out: {len(odd):,}."] if odd else []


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


def _documents(first: QueryRecord, second: QueryRecord) -> pd.DataFrame:
    texts = first.excerpts | second.excerpts
    columns = {
        "rank_before": _ranks(first),
        "rank_after": _ranks(second),
        "grade": pd.Series(first.grades, dtype=float),
        "text": pd.Series(texts, dtype=object),
    }
    table = pd.DataFrame(columns, pd.Index(list(texts), name="doc_id", dtype=object))
    return table.sort_values(["rank_after", "rank_before"])


def _as_signal(plain: Mapping[str, Any], stack: Mapping[str, Any]) -> dict[str, float]:
    """Beside a stack, a plain ranker is one signal with all the weight, under the name that the stack has for it."""
    names = [name for name, signal in stack.get("signals", {}).items() if signal["name"] == plain["name"]]
    return {names[0] if names else plain["name"]: 1.0}


def _flipped(pairs: list[PairRecord], scores: Mapping[str, float]) -> PairRecord | None:
    return next((pair for pair in pairs if scores.get(pair.lower, -np.inf) > scores.get(pair.upper, -np.inf)), None)


def _settings(described: Mapping[str, Any], path: str = "") -> dict[str, object]:
    """Without a stack's name and rule, which the name of the whole ranker shows."""
    found: dict[str, object] = {}
    for name, value in described.items():
        if isinstance(value, Mapping):
            found |= _settings(value, path if name == "signals" else f"{path}{name}.")
        elif path or name not in ("name", "combine"):
            found[f"{path}{name}"] = value
    return found


def _ranks(record: QueryRecord) -> pd.Series:
    return pd.Series(range(1, len(record.scores) + 1), best_first(record.scores), dtype="Int64")


def _weights(first: QueryRecord, second: QueryRecord, signals: tuple[dict[str, float], ...]) -> pd.DataFrame:
    """A word that the two runs write differently goes by its spelling in the second."""
    spellings = {phrase_terms(word): word for word in second.words}
    first_words = {spellings.get(phrase_terms(word), word): weight for word, weight in first.words.items()}
    tables = {"signal": _changes(*signals), "word": _changes(first_words, second.words)}
    table = pd.concat(tables, names=["kind", "name"]).reset_index()
    return table.sort_values("change", key=abs, ascending=False, kind="stable", ignore_index=True)


def _changes(before: Mapping[str, float], after: Mapping[str, float]) -> pd.DataFrame:
    """What one run lacks has no weight there."""
    names = pd.Index(list({**before, **after}), dtype=object)
    table = pd.DataFrame({"before": dict(before), "after": dict(after)}, names, dtype=float).fillna(0.0)
    return table.assign(change=table["after"] - table["before"])


def _findings_only_in(run: RunRecord, other: RunRecord) -> list[dict[str, Any]]:
    shared = [(finding["kind"], finding["subject"]) for finding in other.findings]
    return [finding for finding in run.findings if (finding["kind"], finding["subject"]) not in shared]
