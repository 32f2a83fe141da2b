"""Where one query loses its metric, and the pairs of documents that cost most."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rankshap.diagnosis.result import Loss
from rankshap.evaluation.judged import Metric

Grades = Mapping[str, float]  # one query's judgments, by document id
FIRST_PAGE = 10  # the places that matter most, for a metric without a cutoff
_NO_COST = 1e-12


class CostlyPair(NamedTuple):
    """`lower` is the better document. `cost` is what the metric would gain if they swapped places."""

    upper: str
    lower: str
    cost: float


def values_of(orders: Sequence[Sequence[str]], grades: Grades, metric: Metric) -> np.ndarray:
    """The metric of several orders of one query, each given as document ids, best first."""
    run = {str(number): {doc_id: -place for place, doc_id in enumerate(order)} for number, order in enumerate(orders)}
    return metric.by_query(run, dict.fromkeys(run, grades)).to_numpy()


def split_loss(order: Sequence[str], grades: Grades, metric: Metric, passed: Collection[str] | None = None) -> Loss:
    """Mend the list one fault after another, and note what the metric gains each time.

    `passed` holds the documents that reached a stack's last stage.
    """

    def by_grade(doc_ids: Collection[str]) -> list[str]:
        return sorted(doc_ids, key=lambda doc_id: -grades[doc_id])

    judged = [doc_id for doc_id in order if doc_id in grades]
    seen = [doc_id for doc_id in judged if passed is None or doc_id in passed]
    unseen = [doc_id for doc_id in judged if passed is not None and doc_id not in passed]
    # The last stage can lift only what it saw, so its unjudged documents stay above the rest.
    floor = [doc_id for doc_id in order if doc_id not in grades and passed is not None and doc_id in passed]
    mended = [order, seen + floor + unseen, by_grade(seen) + floor + unseen, by_grade(judged), by_grade(grades)]
    unjudged, misranked, not_passed_on, not_retrieved = np.diff(values_of(mended, grades, metric)).tolist()
    return Loss(not_retrieved, not_passed_on, misranked, unjudged)


def costliest_pairs(order: Sequence[str], grades: Grades, metric: Metric, count: int = 1) -> list[CostlyPair]:
    """The swaps that would gain most, no two of which share a document.

    In the first pair the upper document is judged irrelevant if any such swap gains, or else judged worse, or else
    unjudged. Further pairs go by cost alone.
    """
    swaps = _swaps(order, grades, metric.cutoff or FIRST_PAGE, count)
    if not swaps:
        return []
    before, *after = values_of([order, *(_swapped(order, *swap) for swap in swaps)], grades, metric).tolist()
    pairs = [CostlyPair(order[high], order[low], value - before) for (high, low), value in zip(swaps, after)]
    pairs = sorted((pair for pair in pairs if pair.cost > _NO_COST), key=lambda pair: -round(pair.cost, 12))
    if not pairs:
        return []
    chosen = [min(pairs, key=lambda pair: (pair.upper not in grades, grades.get(pair.upper, 0) > 0))]
    for pair in pairs:
        if len(chosen) < count and all({pair.upper, pair.lower}.isdisjoint(each[:2]) for each in chosen):
            chosen.append(pair)
    return chosen


def _swaps(order: Sequence[str], grades: Grades, page: int, count: int) -> list[tuple[int, int]]:
    """Places. Among documents of one grade the extremes gain most, and past the cutoff all gain the same."""
    shallow: dict[float | None, list[int]] = defaultdict(list)
    deep: dict[float | None, list[int]] = defaultdict(list)
    for place, doc_id in enumerate(order):
        (shallow if place < page else deep)[grades.get(doc_id)].append(place)
    uppers = sorted(place for places in shallow.values() for place in places[:count])
    lowers = [place for places in shallow.values() for place in places[-count:]]
    lowers = sorted([*lowers, *(place for places in deep.values() for place in places[:count])])
    gains = [max(grades.get(doc_id, 0), 0) for doc_id in order]
    return [(high, low) for high in uppers for low in lowers if high < low and gains[high] < gains[low]]


def _swapped(order: Sequence[str], high: int, low: int) -> list[str]:
    swapped = list(order)
    swapped[high] = order[low]
    swapped[low] = order[high]
    return swapped
