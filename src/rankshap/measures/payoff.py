"""All the games that one order pays out in. They share their ranker calls, so they are estimated together."""

from functools import cached_property

import numpy as np
from numba import njit

from rankshap.features.instance import Instance, Postings
from rankshap.measures.orders import compare, cumulative, document_discounts, shared_discount, standing, tau

GREM_COLUMN = 0
TAU_COLUMN = 1
_FIRST_DOCUMENT = 2
_NOBODY = np.zeros(0, np.int64)


class Payoff:
    """Columns: the GREM, tau, each document's discount, then the sign of the gap between each two contenders."""

    def __init__(
        self, unmasked: np.ndarray, gains: np.ndarray, discounts: np.ndarray, contenders: np.ndarray = _NOBODY
    ) -> None:
        self.unmasked = unmasked
        self.gains = gains
        self.discounts = discounts
        self.contenders = contenders
        self.pairs = self.contenders[np.column_stack(np.triu_indices(len(self.contenders), 1))]
        self.document_columns = slice(_FIRST_DOCUMENT, _FIRST_DOCUMENT + len(unmasked))
        self.pair_columns = slice(self.document_columns.stop, None)
        self.width = self.document_columns.stop + len(self.pairs)

    def of_scores(self, scores: np.ndarray) -> np.ndarray:
        """Payoffs by row of scores and column."""
        discounts = document_discounts(scores, self.discounts)
        pairwise = np.sign(scores[:, self.pairs[:, 0]] - scores[:, self.pairs[:, 1]])
        return np.column_stack([discounts @ self.gains, tau(scores, self.unmasked), discounts, pairwise])

    @cached_property
    def _fixed_arguments(self) -> tuple[np.ndarray, ...]:
        """What `_accumulate` takes that is the same for every walk."""
        count = len(self.contenders)
        contender_of = np.full(len(self.unmasked), -1)
        contender_of[self.contenders] = np.arange(count)
        pair_column = np.zeros((count, count), np.int64)
        pair_column[np.triu_indices(count, 1)] = np.arange(self.document_columns.stop, self.width)
        return cumulative(self.discounts), self.unmasked, self.contenders, contender_of, pair_column + pair_column.T

    def along_walks(self, instance: Instance, orders: np.ndarray, empty: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """By feature and column, the marginal contributions summed over walks.

        `steps` is by walk and entry; or by walk, step and document, where a step can change any score.
        """
        k = len(self.unmasked)
        postings = instance.postings
        stride = 0
        if steps.ndim == 3:
            everyone = np.tile(np.arange(k), instance.n_features)
            postings = Postings(k * np.arange(instance.n_features + 1), everyone, everyone)
            stride = k
        totals = np.zeros((instance.n_features, self.width))
        steps = steps.reshape(len(orders), -1)
        _accumulate(totals, orders, empty, steps, stride, *postings, *self._fixed_arguments)
        totals[:, TAU_COLUMN] /= max(k * (k - 1) // 2, 1)
        totals[:, GREM_COLUMN] = totals[:, self.document_columns] @ self.gains
        return totals


@njit(cache=True, nogil=True)
def _accumulate(
    totals: np.ndarray,
    orders: np.ndarray,
    empty: np.ndarray,
    steps: np.ndarray,
    stride: int,
    posting_starts: np.ndarray,
    posting_documents: np.ndarray,
    posting_entries: np.ndarray,
    cumulative: np.ndarray,
    unmasked: np.ndarray,
    contenders: np.ndarray,
    contender_of: np.ndarray,
    pair_column: np.ndarray,
) -> None:
    k = len(empty)
    above = np.empty(k, np.int64)
    tied = np.empty(k, np.int64)
    discount = np.empty(k)
    for walk in range(len(orders)):
        scores = empty.copy()
        for d in range(k):
            above[d], tied[d] = standing(scores, d)
            discount[d] = shared_discount(cumulative, above[d], tied[d])
        for step, term in enumerate(orders[walk]):
            reordered = False
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                d = posting_documents[posting]
                old = scores[d]
                new = steps[walk, step * stride + posting_entries[posting]]
                if old == new:
                    continue
                low = min(old, new)
                high = max(old, new)
                passed = 0
                for other in range(k):
                    passed += (scores[other] >= low) & (scores[other] <= high)
                scores[d] = new
                if passed == 1:  # most steps overtake nobody
                    continue
                reordered = True
                agreement = 0
                for other in range(k):
                    above[other] += int(new > scores[other]) - int(old > scores[other])
                    tied[other] += int(new == scores[other]) - int(old == scores[other])
                    swing = compare(new, scores[other]) - compare(old, scores[other])
                    agreement += swing * compare(unmasked[d], unmasked[other])
                above[d], tied[d] = standing(scores, d)
                totals[term, TAU_COLUMN] += agreement
                if contender_of[d] >= 0:
                    for contender in range(len(contenders)):
                        rival = scores[contenders[contender]]
                        swing = compare(new, rival) - compare(old, rival)
                        totals[term, pair_column[contender_of[d], contender]] += swing * compare(
                            contender, contender_of[d]
                        )
            if reordered:
                for d in range(k):
                    now = shared_discount(cumulative, above[d], tied[d])
                    totals[term, _FIRST_DOCUMENT + d] += now - discount[d]
                    discount[d] = now
