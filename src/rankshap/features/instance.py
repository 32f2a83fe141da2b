"""What every estimator needs to know about a ranked list: which features each pair depends on."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap.errors import InputError
from rankshap.limits import check_limit

_MOST_BITS = 60  # far past any budget, and short of overflow


class Postings(NamedTuple):
    """An inverted index. Feature `f` has the postings from `starts[f]` up to `starts[f + 1]`, one for each pair."""

    starts: np.ndarray
    documents: np.ndarray
    entries: np.ndarray


class Instance:
    """The features of one ranked list, and which of them each (query, document) pair holds.

    A *coalition* has one bit for each feature of the list. A *mask* has one bit for each feature of one pair.

    Attributes:
        terms: each feature's name.
        doc_ids: the documents, in the order that every array by document has. It is not the ranker's order.
        shared: the first so many features belong to every pair, as the query's terms do.
        values: by document and feature, a term's frequency or a table's cell.
        sizes: by document, how many features its pair holds.
        width: the largest of `sizes`, which is the length of a mask.
        starts: by document, its pair's first entry. An *entry* is one feature of one pair, numbered pair by pair.
        entry_terms: by entry, its feature.
        entry_documents: by entry, its document.
    """

    unit = "feature"  # what a reader calls one

    def __init__(
        self,
        terms: list[str],
        doc_ids: list[str],
        shared: int,
        pair_terms: Sequence[Sequence[int]],
        values: np.ndarray,
    ) -> None:
        self.terms = terms
        self.doc_ids = doc_ids
        self.shared = shared
        self.values = values
        self.sizes = np.array([len(held) for held in pair_terms], dtype=np.int64)
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self.entry_terms = np.concatenate([np.asarray(held, dtype=np.int64) for held in pair_terms])
        self.entry_documents = np.repeat(np.arange(len(doc_ids)), self.sizes)
        self.width = int(self.sizes.max())

    @property
    def n_features(self) -> int:
        return len(self.terms)

    @property
    def n_documents(self) -> int:
        return len(self.doc_ids)

    @cached_property
    def words(self) -> list[str]:
        """Each feature as a reader knows it."""
        return self.terms

    @cached_property
    def presence(self) -> np.ndarray:
        """By document and feature, what a linear ranker sees: whether the document holds a word, or a table's cell."""
        return np.nan_to_num(self.values)

    def terms_of(self, document: int) -> np.ndarray:
        """The features of this document's pair, in the order of its mask's bits."""
        return self.entry_terms[self.starts[document] : self.starts[document + 1]]

    @cached_property
    def postings(self) -> Postings:
        entries = np.argsort(self.entry_terms, kind="stable")
        counts = np.bincount(self.entry_terms, minlength=self.n_features)
        return Postings(np.concatenate([[0], np.cumsum(counts)]), self.entry_documents[entries], entries)

    def coalition_masks(self, coalitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The documents and masks of every pair under each coalition, coalition by coalition."""
        rows = np.repeat(np.arange(len(coalitions)), self.n_documents)
        documents = np.tile(np.arange(self.n_documents), len(coalitions))
        return documents, self.pair_masks(coalitions, rows, documents)

    def pair_masks(self, coalitions: np.ndarray, rows: np.ndarray, documents: np.ndarray) -> np.ndarray:
        """The mask of each of these documents, under the coalition in its row."""
        return _restrict(np.ascontiguousarray(coalitions), rows, documents, self.starts, self.entry_terms, self.width)

    def end_coalitions(self) -> np.ndarray:
        """The empty coalition and the full one, on which every walk begins and ends."""
        return np.repeat([[False], [True]], self.n_features, axis=1)

    def full_masks(self) -> tuple[np.ndarray, np.ndarray]:
        return self.coalition_masks(np.ones((1, self.n_features), bool))

    def walk_masks(self, orders: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pair of each step just after its feature entered. Steps number the entries of all the walks."""
        walks, entries = np.divmod(steps, len(self.entry_terms))
        documents = self.entry_documents[entries]
        times = np.argsort(orders, axis=1)
        return documents, _arrived(times, walks, entries, documents, self.starts, self.entry_terms, self.width)


def count_of_masked_pairs(sizes: np.ndarray) -> float:
    """How many distinct masks there are, over pairs with so many features."""
    return np.exp2(sizes.clip(max=_MOST_BITS)).sum()


def check_documents(doc_ids: Sequence[str]) -> None:
    if not doc_ids:
        raise InputError("there are no documents to explain")
    check_limit("documents", len(doc_ids))
    if len(set(doc_ids)) < len(doc_ids):
        twice = next(doc_id for doc_id in doc_ids if doc_ids.count(doc_id) > 1)
        raise InputError(f"the document id '{twice}' is used twice")


def check_features(n_documents: int, n_features: int) -> None:
    check_limit("features", n_features)
    check_limit("documents x features", n_documents * n_features)


@njit(cache=True)
def _restrict(
    coalitions: np.ndarray,
    rows: np.ndarray,
    documents: np.ndarray,
    starts: np.ndarray,
    entry_terms: np.ndarray,
    width: int,
) -> np.ndarray:
    masks = np.zeros((len(rows), width), np.bool_)
    for pair in range(len(rows)):
        row = rows[pair]
        first = starts[documents[pair]]
        for bit in range(starts[documents[pair] + 1] - first):
            masks[pair, bit] = coalitions[row, entry_terms[first + bit]]
    return masks


@njit(cache=True)
def _arrived(
    times: np.ndarray,
    walks: np.ndarray,
    entries: np.ndarray,
    documents: np.ndarray,
    starts: np.ndarray,
    entry_terms: np.ndarray,
    width: int,
) -> np.ndarray:
    masks = np.zeros((len(walks), width), np.bool_)
    for row in range(len(walks)):
        time = times[walks[row]]
        document = documents[row]
        now = time[entry_terms[entries[row]]]
        for bit in range(starts[document + 1] - starts[document]):
            masks[row, bit] = time[entry_terms[starts[document] + bit]] <= now
    return masks
