"""BM25 of masked pairs, from counts that are updated term by term."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap import progress
from rankshap.features.instance import Instance
from rankshap.features.masking import ALWAYS
from rankshap.rankers.scorers import Cost, PairScorer

OwnedTokens = Sequence[tuple[str, int]]  # a token, and the bit of the feature that it belongs to

# Lucene stores a length in one byte: exactly up to this, and the excess to so many significant bits.
_LONGEST_EXACT_LENGTH = 24
_SIGNIFICANT_BITS = 4


def length_factor(length: int, k1: float, b: float, mean_length: float) -> float:
    """What BM25 adds to a term's frequency in its denominator (Robertson and Zaragoza 2009)."""
    return k1 * (1 - b + b * _as_lucene_stores(length) / mean_length)


def _as_lucene_stores(length: int) -> int:
    excess = max(length - _LONGEST_EXACT_LENGTH, 0)
    dropped_bits = max(excess.bit_length() - _SIGNIFICANT_BITS, 0)
    return min(length, _LONGEST_EXACT_LENGTH) + (excess >> dropped_bits << dropped_bits)


@njit(cache=True)
def saturation(frequency: int, factor: float) -> float:
    return frequency / (frequency + factor) if frequency else 0.0


class _Counts(NamedTuple):
    """What each bit of each document adds. The last bit stands for text that always stays."""

    lengths: np.ndarray  # by document and bit
    starts: np.ndarray  # by document, into the two arrays below: one item for each token that the query has
    bits: np.ndarray
    cells: np.ndarray  # the query token's number if the item is in the query; after those, if it is in the document
    idfs: np.ndarray
    factors: np.ndarray  # by length


class MaskedBM25(PairScorer):
    cost = Cost.COMPUTED

    def __init__(
        self,
        query: OwnedTokens,
        documents: Sequence[OwnedTokens],
        idfs: Mapping[str, float],
        parameters: tuple[float, float, float],
    ) -> None:
        column = {token: number for number, token in enumerate(idfs)}
        in_query = [(bit, column[token]) for token, bit in query]
        items = [
            in_query + [(bit, len(idfs) + column[token]) for token, bit in owned if token in column]
            for owned in documents
        ]
        bits, cells = np.array([item for each in items for item in each], dtype=np.int64).reshape(-1, 2).T
        held = [np.array([bit for _, bit in owned], dtype=np.int64) for owned in documents]
        last_bit = int(max(each.max(initial=-1) for each in [bits, *held]))
        width = last_bit + 2  # one more for ALWAYS, which is -1 and so wraps round to the end
        self._counts = _Counts(
            np.array([np.bincount(each % width, minlength=width) for each in held], dtype=np.int32),
            np.cumsum([0, *map(len, items)]),
            bits.copy(),
            cells.copy(),
            np.array(list(idfs.values()), dtype=float),
            length_factors(max(map(len, documents)), *parameters),
        )

    def score(self, documents: np.ndarray, masks: np.ndarray, for_training: bool = False) -> np.ndarray:
        self.spend(len(documents))
        progress.advance(len(documents))
        return _score(documents, masks.view(np.uint8), *self._counts)

    def score_walks(self, instance: Instance, orders: np.ndarray) -> np.ndarray:
        pairs = len(orders) * len(instance.entry_terms)
        self.spend(pairs)
        progress.advance(pairs)
        return _walk(orders, *instance.postings, instance.starts, *self._counts)


def length_factors(longest: int, k1: float, b: float, mean_length: float) -> np.ndarray:
    return np.array([length_factor(length, k1, b, mean_length) for length in range(longest + 1)])


@njit(cache=True)
def _total(counts: np.ndarray, idfs: np.ndarray, factor: float) -> float:
    """The score. `counts` holds each query token's count in the query, and then each one's in the document."""
    total = 0.0
    for token in range(len(idfs)):
        total += counts[token] * idfs[token] * saturation(counts[len(idfs) + token], factor)
    return total


@njit(cache=True)
def _score(
    documents: np.ndarray,
    masks: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
    bits: np.ndarray,
    cells: np.ndarray,
    idfs: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    scores = np.empty(len(documents))
    counts = np.empty(2 * len(idfs), np.int64)
    for pair, document in enumerate(documents):
        length = lengths[document, -1]
        counts[:] = 0
        for bit in range(lengths.shape[1] - 1):
            length += lengths[document, bit] * masks[pair, bit]
        for item in range(starts[document], starts[document + 1]):
            counts[cells[item]] += 1 if bits[item] == ALWAYS else masks[pair, bits[item]]
        scores[pair] = _total(counts, idfs, factors[length])
    return scores


@njit(cache=True)
def _walk(
    orders: np.ndarray,
    posting_starts: np.ndarray,
    posting_documents: np.ndarray,
    posting_entries: np.ndarray,
    entry_starts: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
    bits: np.ndarray,
    cells: np.ndarray,
    idfs: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    n_documents = lengths.shape[0]
    last = lengths.shape[1] - 1
    steps = np.empty((len(orders), entry_starts[-1]))
    has_items = np.zeros(lengths.shape, np.bool_)
    fixed = np.zeros((n_documents, 2 * len(idfs)), np.int64)
    for document in range(n_documents):
        for item in range(starts[document], starts[document + 1]):
            has_items[document, bits[item]] = True
            fixed[document, cells[item]] += bits[item] == ALWAYS
    for walk in range(len(orders)):
        counts = fixed.copy()
        length = lengths[:, last].copy()
        for term in orders[walk]:
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                document = posting_documents[posting]
                entry = posting_entries[posting]
                bit = entry - entry_starts[document]
                if bit < last:
                    length[document] += lengths[document, bit]
                    if has_items[document, bit]:
                        for item in range(starts[document], starts[document + 1]):
                            counts[document, cells[item]] += bits[item] == bit
                steps[walk, entry] = _total(counts[document], idfs, factors[length[document]])
    return steps
