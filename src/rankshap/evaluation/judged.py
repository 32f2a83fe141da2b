"""A run's metric against judgments, through ir_measures, and the change in it from one run to another."""

from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple

import ir_measures
import numpy as np
import pandas as pd
import scipy.stats
from numpy.typing import ArrayLike

from rankshap.errors import InputError

DEFAULT_METRIC = "nDCG@10"
_CONFIDENCE = 0.95
_NO_SPREAD = 1e-12

ByQuery = Mapping[str, Mapping[str, float]]  # scores or grades, by query id and document id


def best_first(scores: Mapping[str, float]) -> list[str]:
    """Document ids as trec_eval orders them: by score, and then by id descending."""
    return sorted(scores, key=lambda doc_id: (scores[doc_id], doc_id), reverse=True)


class Metric:
    """A measure as ir_measures names it, such as `nDCG@10`, `RR@10` or `AP(rel=2)`."""

    def __init__(self, name: str = DEFAULT_METRIC) -> None:
        try:
            self._measure = ir_measures.parse_measure(_usual_case(str(name)))
            self._measure.validate_params()
            self.name = str(self._measure)
            if self.cutoff is not None and self.cutoff < 1:  # trec_eval would crash
                raise ValueError("its cutoff is below 1")
            self.by_query({"query": {"document": 1.0}}, {"query": {"document": 1}})
        except (NameError, ValueError, AssertionError, KeyError, TypeError, ZeroDivisionError) as error:
            raise InputError(
                f"cannot compute the metric '{name}' ({error}): name one as ir_measures does, such as nDCG@10 or RR@10"
            ) from error

    @property
    def cutoff(self) -> int | None:
        return self._measure.params.get("cutoff")

    def by_query(self, scores: ByQuery, qrels: ByQuery) -> pd.Series:
        """The metric of each query that has both scores and judgments."""
        judged = {query_id: _whole_grades(query_id, qrels[query_id]) for query_id in scores if qrels.get(query_id)}
        run = {query_id: _strict_order(scores[query_id]) for query_id in judged}
        found = {each.query_id: each.value for each in self._measure.iter_calc(judged, run)} if judged else {}
        values = [found.get(query_id, 0.0) for query_id in judged]
        return pd.Series(values, pd.Index(list(judged), name="query_id", dtype=object), float, self.name)


def _usual_case(name: str) -> str:
    """`ndcg@10`, as `explain` names its measure, is `nDCG@10`."""
    known = ir_measures.measures.registry
    family = "".join(takewhile(str.isalnum, name))
    spellings = [each for each in known if each.lower() == family.lower()]
    return name if family in known or not spellings else spellings[0] + name.removeprefix(family)


def _strict_order(scores: Mapping[str, float]) -> dict[str, float]:
    """ir_measures' providers break ties in different ways, and trec_eval rounds scores to float32, which makes more."""
    return {doc_id: float(len(scores) - place) for place, doc_id in enumerate(best_first(scores))}


def _whole_grades(query_id: str, grades: Mapping[str, float]) -> dict[str, int]:
    for doc_id, grade in grades.items():
        if not float(grade).is_integer():
            raise InputError(
                f"a metric needs whole grades, and document '{doc_id}' has {grade:g} for query '{query_id}'"
            )
    return {doc_id: int(grade) for doc_id, grade in grades.items()}


class Change(NamedTuple):
    """Two means over the same queries, and `after` minus `before` with its 95% interval and two-sided p-value."""

    before: float
    after: float
    effect: float
    ci_low: float
    ci_high: float
    p_value: float
    queries: int

    def sentence(self, metric: str) -> str:
        means = f"{metric} goes from {self.before:.4f} to {self.after:.4f}: {self.effect:+.4f}"
        if self.queries == 1:
            return f"{means}, on one query."
        interval = f"95% interval {self.ci_low:+.4f} to {self.ci_high:+.4f}"
        return f"{means} ({interval}, p = {self.p_value:.2g}, {self.queries:,} queries)."


def paired_change(before: ArrayLike, after: ArrayLike) -> Change:
    """Student's paired t-test. One query gives no interval and a p-value of 1."""
    before = np.asarray(before, dtype=float)
    after = np.asarray(after, dtype=float)
    differences = after - before
    count = len(differences)
    if not count:
        raise InputError("there are no queries to compare")
    effect = float(differences.mean())
    if count == 1:
        interval = (np.nan, np.nan)
        p_value = 1.0
    elif np.ptp(differences) < _NO_SPREAD:  # t is undefined, so the sign test answers
        interval = (effect, effect)
        p_value = 1.0 if abs(effect) < _NO_SPREAD else 0.5 ** (count - 1)
    else:
        test = scipy.stats.ttest_rel(after, before)
        interval = test.confidence_interval(_CONFIDENCE)
        p_value = float(test.pvalue)
    low, high = map(float, interval)
    return Change(float(before.mean()), float(after.mean()), effect, low, high, p_value, count)
