"""Stated errors against true ones. These need no public data, unlike test_calibration.py."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_instance, split, tangled

import rankshap

SEEDS = range(4)


def true_over_stated(estimates, truth):
    """1 if the errors are right. Each estimate has an `attribution` and a `standard_error` by term."""
    true = [each["attribution"] - truth.reindex(each.index, fill_value=0) for each in estimates]
    stated = [each["standard_error"] for each in estimates]
    return np.linalg.norm(pd.concat(true)) / np.linalg.norm(pd.concat(stated))


def table(explanation):
    return pd.DataFrame({"attribution": explanation.attributions, "standard_error": explanation.standard_errors})


@pytest.mark.parametrize("estimator, budget", [("kernel", 600), ("permutation", 1500)])
def test_a_samplers_errors_are_neither_too_narrow_nor_too_wide(estimator, budget):
    def explain(**options):
        return rankshap.explain(*random_instance(4, 14, documents=5, length=14), tangled, analyzer=split, **options)

    exact = explain(estimator="exact", budget=2**15)
    found = [explain(estimator=estimator, budget=budget, seed=seed) for seed in SEEDS]
    assert 0.7 < true_over_stated(list(map(table, found)), exact.attributions) < 1.4
    pairs = [each.why_above(0, 1) for each in found]
    assert 0.7 < true_over_stated(pairs, exact.why_above(0, 1)["attribution"]) < 1.4


def test_the_surrogates_errors_are_within_a_factor_of_two_on_a_ranker_that_it_was_not_tuned_on():
    truth = rankshap.explain(*rankshap.example(), "bm25").attributions  # from thousands of real walks
    found = [rankshap.explain(*rankshap.example(), "bm25", estimator="surrogate", budget=60, seed=s) for s in SEEDS]
    assert 0.5 < true_over_stated(list(map(table, found)), truth) < 2


def test_the_errors_of_one_pair_alone():
    query, documents = rankshap.example()
    pair = list(documents)[:2]
    truth = rankshap.why_above(query, documents, "bm25", *pair)["attribution"]
    found = [rankshap.why_above(query, documents, "bm25", *pair, budget=4000, seed=seed) for seed in SEEDS]
    assert 0.5 < true_over_stated(found, truth) < 2
