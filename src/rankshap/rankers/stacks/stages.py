"""A reranking stage: which documents reach it, and the scores of the list that it leaves."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def passing(scores: np.ndarray, depth: int) -> np.ndarray:
    """By list and document. Documents that tie at the cut all pass, since their input order would leak the answer."""
    passed = np.zeros(scores.shape, np.bool_)
    for row in range(len(scores)):
        if row and _same(scores[row], scores[row - 1]):
            passed[row] = passed[row - 1]
        elif depth:
            passed[row] = scores[row] >= np.sort(scores[row])[max(scores.shape[1] - depth, 0)]
    return passed


@njit(cache=True, nogil=True)
def reranked(before: np.ndarray, passed: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Those that passed get the stage's scores. The rest follow in their old order, at the same mean spacing."""
    k = before.shape[1]
    after = scores.copy()
    ranks = np.empty(k)
    for row in range(len(before)):
        if not row or not _same(before[row], before[row - 1]):
            for d in range(k):
                above = 0
                for other in range(k):
                    above += int(before[row, other] > before[row, d]) + int(before[row, other] >= before[row, d])
                ranks[d] = (above + 1) / 2
        count = 0
        lowest = np.inf
        highest = -np.inf
        for d in range(k):
            if passed[row, d]:
                count += 1
                lowest = min(lowest, scores[row, d])
                highest = max(highest, scores[row, d])
        spacing = (highest - lowest) / (count - 1) if highest > lowest else 1.0
        for d in range(k):
            if not passed[row, d]:
                after[row, d] = (lowest if count else 0.0) - spacing * (ranks[d] - count)
    return after


@njit(cache=True, inline="always")
def _same(first: np.ndarray, second: np.ndarray) -> bool:
    differences = 0
    for i in range(len(first)):
        differences += first[i] != second[i]
    return differences == 0
