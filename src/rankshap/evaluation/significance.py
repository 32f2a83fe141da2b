"""Intervals and tests over queries."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankshap.estimators.student import UPPER_QUANTILE, student_widening

_RESAMPLES = 10_000
_FLOAT_NOISE = 1e-12


class Interval(NamedTuple):
    mean: float
    ci_low: float
    ci_high: float


def resampled_means(values: ArrayLike, seed: int = 0) -> np.ndarray:
    """The mean of each bootstrap resample of the rows. One row says nothing of the spread, and gives NaN."""
    values = np.asarray(values, dtype=float)
    resamples = np.random.default_rng(seed).integers(len(values), size=(_RESAMPLES, len(values)))
    means = values[resamples].mean(1)
    if len(values) == 1:
        return np.full_like(means, np.nan)
    centre = values.mean(0)
    return centre + _widening(len(values)) * (means - centre)


def _widening(count: int) -> float:
    """Resamples of a few values vary too little. This factor gives their interval the width of Student's."""
    bessel = np.sqrt(count / (count - 1))
    return bessel * student_widening(count)


def percentiles(estimate: float, resampled: np.ndarray) -> Interval:
    return Interval(float(estimate), *np.quantile(resampled, [1 - UPPER_QUANTILE, UPPER_QUANTILE]).tolist())


def bootstrap(values: ArrayLike) -> Interval:
    """The mean and its 95% percentile interval, whose ends are NaN for a single value."""
    return percentiles(np.asarray(values, dtype=float).mean(), resampled_means(values))


@lru_cache(maxsize=4)
def _signs(count: int) -> np.ndarray:
    return np.random.default_rng(0).choice([-1.0, 1.0], (_RESAMPLES, count))


def paired_p(differences: ArrayLike) -> float:
    """Two-sided randomisation test that the differences' signs are arbitrary."""
    differences = np.asarray(differences, dtype=float)
    as_extreme = np.abs(_signs(len(differences)) @ differences) >= abs(differences.sum()) - _FLOAT_NOISE
    return float((1 + as_extreme.sum()) / (1 + _RESAMPLES))


def holm(p_values: ArrayLike) -> np.ndarray:
    """P-values corrected for multiple comparisons. NaN means that there was no test."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected
