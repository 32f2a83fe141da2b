"""All the games that one order pays out in. They share their ranker calls, so they are estimated together."""

from functools import cached_property

import numpy as np
from numba import njit

from rankshap.features.instance import Instance, Postings
from rankshap.measures.orders import compare, cumulative, document_discounts, shared_discount, standing, tau

GREM_COLUMN = 0
TAU_COLUMN = 1
_FIRST_DOCUMENT = 2  # the column
_NOBODY = np.zeros(0, np.int64)


class Payoff:
    """What an order is worth, in several games at once. Each game is a column.

    The columns are the GREM (`GREM_COLUMN`), tau against the unmasked order (`TAU_COLUMN`), each document's discount,
    and then the sign of the gap between each two contenders.

    Attributes:
        unmasked: by document, the ranker's scores with nothing deleted.
        gains: by document.
        discounts: by position, from the top.
        contenders: the documents that get pairwise values.
        pairs: each two of those, in the order of their columns.
        document_columns: where the documents' discounts stand.
        pair_columns: where the pairs stand.
        width: the number of columns.
    """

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
        """What each of several lists of scores is worth.

        Args:
            scores: by list and document.

        Returns:
            Payoffs by list and column.
        """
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
        n_documents = len(self.unmasked)
        postings = instance.postings
        stride = 0
        if steps.ndim == 3:
            everyone = np.tile(np.arange(n_documents), instance.n_features)
            postings = Postings(n_documents * np.arange(instance.n_features + 1), everyone, everyone)
            stride = n_documents
        totals = np.zeros((instance.n_features, self.width))
        steps = steps.reshape(len(orders), -1)
        _accumulate(totals, orders, empty, steps, stride, *postings, *self._fixed_arguments)
        totals[:, TAU_COLUMN] /= max(n_documents * (n_documents - 1) // 2, 1)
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
    """Add to `totals` what each step changes. A document's standing is updated, and never sorted for again."""
    n_documents = len(empty)
    above = np.empty(n_documents, np.int64)
    tied = np.empty(n_documents, np.int64)
    discount = np.empty(n_documents)
    for walk in range(len(orders)):
        scores = empty.copy()
        for document in range(n_documents):
            above[document], tied[document] = standing(scores, document)
            discount[document] = shared_discount(cumulative, above[document], tied[document])
        for step, term in enumerate(orders[walk]):
            reordered = False
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                document = posting_documents[posting]
                old = scores[document]
                new = steps[walk, step * stride + posting_entries[posting]]
                if old == new:
                    continue
                low = min(old, new)
                high = max(old, new)
                in_between = 0
                for other in range(n_documents):
                    in_between += (scores[other] >= low) & (scores[other] <= high)
                scores[document] = new
                if in_between == 1:  # most steps overtake nobody
                    continue
                reordered = True
                agreement = 0
                for other in range(n_documents):
                    above[other] += int(new > scores[other]) - int(old > scores[other])
                    tied[other] += int(new == scores[other]) - int(old == scores[other])
                    swing = compare(new, scores[other]) - compare(old, scores[other])
                    agreement += swing * compare(unmasked[document], unmasked[other])
                above[document], tied[document] = standing(scores, document)
                totals[term, TAU_COLUMN] += agreement
                own = contender_of[document]
                if own >= 0:
                    for contender in range(len(contenders)):
                        rival = scores[contenders[contender]]
                        swing = compare(new, rival) - compare(old, rival)
                        totals[term, pair_column[own, contender]] += swing * compare(contender, own)
            if reordered:
                for document in range(n_documents):
                    now = shared_discount(cumulative, above[document], tied[document])
                    totals[term, _FIRST_DOCUMENT + document] += now - discount[document]
                    discount[document] = now
