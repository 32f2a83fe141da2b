"""Paired tests between explainers, within one collection, ranker, size and metric."""

from collections.abc import Collection
from itertools import combinations

import pandas as pd

from rankshap.evaluation.significance import holm, paired_p

LEVEL = 0.05
COLUMNS = ["first", "second", "difference", "queries", "p", "p_holm"]


def paired_tests(scores: pd.DataFrame) -> pd.DataFrame:
    """`scores` is by query and explainer. Every two are tested on the queries that both have.

    Holm's correction is over all the pairs, because which explainer leads is not known beforehand.
    """
    rows = []
    for first, second in combinations(scores.columns, 2):
        differences = (scores[first] - scores[second]).dropna()
        if len(differences):
            rows.append((first, second, differences.mean(), len(differences), paired_p(differences)))
    tests = pd.DataFrame(rows, columns=COLUMNS[:-1])
    return tests.assign(p_holm=holm(tests["p"]))


def against(tests: pd.DataFrame, explainer: str) -> pd.DataFrame:
    """The tests of one explainer, turned so that it comes first."""
    turned = tests.rename(columns={"first": "second", "second": "first"}).assign(difference=-tests["difference"])
    both = pd.concat([tests, turned])
    return both[both["first"] == explainer]


def leaders(means: pd.Series, tests: pd.DataFrame, lower_is_better: bool, controls: Collection[str]) -> set[str]:
    """The method with the best mean, and those that the tests cannot tell from it."""
    methods = means.drop(list(controls), errors="ignore").dropna()
    if methods.empty:
        return set()
    best = methods.idxmin() if lower_is_better else methods.idxmax()
    of_best = against(tests, best)
    return set(methods.index) - set(of_best["second"][of_best["p_holm"] < LEVEL])
