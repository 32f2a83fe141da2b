"""Intervals over queries."""

import numpy as np
import pytest

from rankshap.evaluation.significance import bootstrap


@pytest.mark.parametrize("queries", [2, 6, 14])
def test_an_interval_over_a_few_queries_holds_the_true_mean_as_often_as_it_says(queries):
    samples = np.random.default_rng(0).normal(size=(600, queries))
    covered = [low <= 0 <= high for _, low, high in map(bootstrap, samples)]
    assert 0.92 <= np.mean(covered) <= 0.98
