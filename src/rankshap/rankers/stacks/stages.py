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
    n_documents = before.shape[1]
    after = scores.copy()
    ranks = np.empty(n_documents)
    for row in range(len(before)):
        if not row or not _same(before[row], before[row - 1]):
            for document in range(n_documents):
                own = before[row, document]
                halves_above = 0  # a tie counts half, which gives tied documents their mean rank
                for other in range(n_documents):
                    halves_above += int(before[row, other] > own) + int(before[row, other] >= own)
                ranks[document] = (halves_above + 1) / 2
        count = 0
        lowest = np.inf
        highest = -np.inf
        for document in range(n_documents):
            if passed[row, document]:
                count += 1
                lowest = min(lowest, scores[row, document])
                highest = max(highest, scores[row, document])
        spacing = (highest - lowest) / (count - 1) if highest > lowest else 1.0
        for document in range(n_documents):
            if not passed[row, document]:
                after[row, document] = (lowest if count else 0.0) - spacing * (ranks[document] - count)
    return after


@njit(cache=True, inline="always")
def _same(first: np.ndarray, second: np.ndarray) -> bool:
    differences = 0
    for document in range(len(first)):
        differences += first[document] != second[document]
    return differences == 0
