"""What a list of scores says about order: discounts under ties, and Kendall's tau."""

import numpy as np
from numba import njit


@njit(cache=True, inline="always")
def compare(first: float, second: float) -> int:
    """The sign of their difference."""
    return int(first > second) - int(first < second)


@njit(cache=True, inline="always")
def shared_discount(cumulative: np.ndarray, above: int, tied: int) -> float:
    """The mean discount of the `tied` positions that follow the first `above`."""
    return (cumulative[above + tied] - cumulative[above]) / tied


@njit(cache=True)
def standing(scores: np.ndarray, document: int) -> tuple[int, int]:
    """How many documents score higher, and how many the same (itself included)."""
    above = 0
    tied = 0
    for other in range(len(scores)):
        above += scores[other] > scores[document]
        tied += scores[other] == scores[document]
    return above, tied


def cumulative(discounts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0.0], np.cumsum(discounts)])


def document_discounts(scores: np.ndarray, discounts: np.ndarray) -> np.ndarray:
    """For each row of scores, each document's discount. Tied documents share the mean of their positions."""
    return _document_discounts(np.ascontiguousarray(scores, dtype=float), cumulative(discounts))


def tau(scores: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Tau-a between each row of scores and the reference: a tied pair counts 0."""
    return _tau(np.ascontiguousarray(np.atleast_2d(scores), dtype=float), np.array(reference, dtype=float))


def mid_ranks(scores: np.ndarray) -> np.ndarray:
    """For each row, ranks from 1 for the highest score; ties share their mean rank."""
    return document_discounts(np.atleast_2d(scores), np.arange(1.0, scores.shape[-1] + 1))


@njit(cache=True)
def _document_discounts(scores: np.ndarray, cumulative: np.ndarray) -> np.ndarray:
    discounts = np.empty_like(scores)
    for row in range(len(scores)):
        for document in range(scores.shape[1]):
            above, tied = standing(scores[row], document)
            discounts[row, document] = shared_discount(cumulative, above, tied)
    return discounts


@njit(cache=True)
def _tau(scores: np.ndarray, reference: np.ndarray) -> np.ndarray:
    n_documents = len(reference)
    taus = np.zeros(len(scores))
    for row in range(len(scores)):
        agreement = 0
        for first in range(n_documents):
            for second in range(first):
                agreement += compare(scores[row, first], scores[row, second]) * compare(
                    reference[first], reference[second]
                )
        taus[row] = agreement / max(n_documents * (n_documents - 1) // 2, 1)
    return taus
