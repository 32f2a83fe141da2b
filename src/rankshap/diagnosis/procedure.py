"""A diagnosis from start to end: rank, explain the costliest pairs, suspect, confirm."""

import time
from dataclasses import dataclass, replace
from math import ceil, inf
from numbers import Real

import numpy as np

from rankshap import __version__
from rankshap.datasets.trec import Qrels
from rankshap.diagnosis.comparison_records import PairRecord, QueryRecord, RunRecord, record_query
from rankshap.diagnosis.confirming import Verdicts, confirm
from rankshap.diagnosis.journal import Journal
from rankshap.diagnosis.losses import CostlyPair, values_of
from rankshap.diagnosis.pairs import PairMethod, explain_pair, pairs_to_explain, shapley
from rankshap.diagnosis.ranking import Scoring, list_key, measured
from rankshap.diagnosis.result import Diagnosis, ExplainedPair
from rankshap.diagnosis.runs import JudgedRun
from rankshap.diagnosis.saved import read_pair, stored_pair
from rankshap.diagnosis.split_run import Report, SplitRun, counted, hold_out
from rankshap.diagnosis.suspects import find_suspects
from rankshap.errors import InputError
from rankshap.evaluation.judged import Metric
from rankshap.limits import check_whole_number
from rankshap.storage import JsonObject, digest

_HIGH_GRADE = 4
_PAIRS_OF_A_QUERY = 2
_WORST_SHARE = 0.25
_FEWEST_WORST = 10
_FEW_HELD_OUT_QUERIES = 20


@dataclass(frozen=True)
class Plan:
    """The attributes are arguments of `rankshap.diagnose`, but for `method`, which explains the words of a pair."""

    metric: Metric
    seed: int = 0
    worst: int | None = None
    effort: float = 1
    method: PairMethod = shapley

    def __post_init__(self) -> None:
        good, poor = values_of([["good"], ["poor"]], {"good": _HIGH_GRADE, "poor": 0}, self.metric)
        if good <= poor:
            raise InputError(f"{self.metric.name} does not reward relevant documents, so it has no loss to diagnose")
        check_whole_number("the seed", self.seed, least=0)
        if self.worst is not None:
            check_whole_number("worst", self.worst, least=0)
        if not (isinstance(self.effort, Real) and 0 < float(self.effort) < inf):
            raise InputError(f"the effort must be a number above 0, not {self.effort!r}")


def diagnosed(run: JudgedRun, plan: Plan, journal: Journal, report: Report | None = None) -> Diagnosis:
    started = time.perf_counter()
    _check_judgments(run.qrels, plan.metric)
    split = _ranked(run, plan, journal, report)
    diagnosis = Diagnosis(plan.metric.name, split.queries)
    _explain_pairs(split, diagnosis, plan, report)
    suspects = find_suspects(split, report)
    verdicts = confirm(split, suspects, plan.effort, report)
    diagnosis.findings = verdicts.findings
    diagnosis.unconfirmed = verdicts.unconfirmed
    diagnosis.notes = _notes(split, verdicts)
    diagnosis.record = _record(split, diagnosis, report)
    diagnosis.provenance = {
        "rankshap": __version__,
        "ranker": run.ranker.describe(),
        "dataset": run.name,
        "depth": max(len(ranked.documents) for ranked in run.lists.values()),
        "seed": int(plan.seed),
        "effort": float(plan.effort),
        "suspects": len(suspects),
        "ranker_calls": split.all_calls(),
        "seconds": round(time.perf_counter() - started, 3),
    }
    return diagnosis


def _check_judgments(qrels: Qrels, metric: Metric) -> None:
    """Before any ranking. Ranked by their own grades, the judged documents must be worth something."""
    if qrels and not metric.by_query(qrels, qrels).any():
        raise InputError(f"the judgments hold no document that {metric.name} counts as relevant")


def _ranked(run: JudgedRun, plan: Plan, journal: Journal, report: Report | None) -> SplitRun:
    scoring = Scoring(journal)
    lists = {}
    queries = {}
    for query_id in counted("ranking", run.lists, report):
        ranked = scoring.scored(run.lists[query_id])
        lists[query_id] = ranked
        queries[query_id] = measured(query_id, ranked, run.qrels.get(query_id, {}), plan.metric, journal)
    hold_out(queries.values(), int(plan.seed))
    sides = {query_id: (list_key(ranked), queries[query_id].held_out) for query_id, ranked in lists.items()}
    key = digest(sides, int(plan.seed))
    return SplitRun(replace(run, lists=lists), queries, plan.metric, int(plan.seed), journal, key.hex())


def _explain_pairs(split: SplitRun, diagnosis: Diagnosis, plan: Plan, report: Report | None) -> None:
    """The queries in which the ranker itself loses most get their costliest pair, and the suggesting ones get two."""
    worst = plan.worst
    if worst is None:
        worst = max(_FEWEST_WORST, ceil(_WORST_SHARE * len(split.queries))) if split.is_costly else len(split.queries)
    own_loss = {each.query_id: each.loss.total - each.loss.not_retrieved for each in diagnosis.judged if each.loss}
    by_own_loss = sorted(own_loss, key=lambda query_id: -own_loss[query_id]) or list(split.queries)
    counts = dict.fromkeys(by_own_loss[:worst], 1) | dict.fromkeys(split.suggesting, _PAIRS_OF_A_QUERY)
    pairs = [(key, pair) for key in counts for pair in pairs_to_explain(split.queries[key], plan.metric, counts[key])]
    for query_id, pair in counted("explaining pairs", pairs, report):
        split.queries[query_id].pairs.append(_explained(split, query_id, pair, plan.method))


def _explained(split: SplitRun, query_id: str, pair: CostlyPair, method: PairMethod) -> ExplainedPair:
    ranked = split.run.lists[query_id]

    def compute() -> JsonObject:
        explained, calls = explain_pair(ranked, pair, split.seed, method)
        split.calls += calls
        return stored_pair(explained)

    key = ("pair", list_key(ranked), pair.upper, pair.lower, split.seed, method.__name__)
    return read_pair(split.journal.cached(key, compute) | {"cost": pair.cost})


def _record(split: SplitRun, diagnosis: Diagnosis, report: Report | None) -> RunRecord:
    def of_query(query_id: str) -> QueryRecord:
        ranked = split.run.lists[query_id]
        grades = split.queries[query_id].grades
        key = ("record", list_key(ranked), grades, split.metric.name)
        return QueryRecord.from_dict(
            split.journal.cached(key, lambda: record_query(ranked, grades, split.metric).to_dict())
        )

    records = {query_id: of_query(query_id) for query_id in counted("weighing query words", split.queries, report)}
    harmful = [each for each in diagnosis.findings if each.harms]
    findings = [{"kind": each.kind, "subject": each.subject, "effect": each.effect.mean} for each in harmful]
    pairs = {
        query_id: [PairRecord.of(pair.upper, pair.lower, pair.terms) for pair in query.pairs]
        for query_id, query in split.queries.items()
        if query.pairs
    }
    return RunRecord(split.run.ranker.describe(), split.metric.name, records, findings, pairs)


def _notes(split: SplitRun, verdicts: Verdicts) -> list[str]:
    notes = []
    judged = len(split.run.qrels)
    if 0 < judged < len(split.queries):
        notes.append(f"{len(split.queries) - judged} of the {len(split.queries)} queries have no judgments.")
    if level := sum(len(query.scores) > 1 and not np.ptp(query.scores) for query in split.queries.values()):
        notes.append(f"In {level} queries the ranker gives every candidate the same score, so the ids set the order.")
    testing = [query_id for query_id in split.held_out if query_id in split.run.qrels or not judged]
    if len(testing) < _FEW_HELD_OUT_QUERIES:
        notes.append(f"With {len(testing)} held-out queries, only a very large effect can be confirmed.")
    if verdicts.unaffordable:
        subjects = "; ".join(suspect.subject for suspect in verdicts.unaffordable)
        notes.append(f"These looked less promising, and a higher effort would test them for harm too: {subjects}.")
    first = next(iter(split.run.lists.values()))
    return [*notes, *split.run.ranker.notes(first.query, first.documents)]
