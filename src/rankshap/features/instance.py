"""What every estimator needs to know about a ranked list: which features each pair depends on."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap.errors import InputError
from rankshap.limits import check_limit


class Postings(NamedTuple):
    """The pairs that hold each feature. An *entry* is one feature of one pair, numbered pair by pair."""

    starts: np.ndarray
    documents: np.ndarray
    entries: np.ndarray


class Instance:
    """Features `0..shared-1` belong to every pair. A *mask* has one bit for each feature of one pair."""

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
        self.values = values  # document by feature: a term's frequency, or a table's cell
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
        """The x_i(d) of a linear ranker over the features."""
        return np.nan_to_num(self.values)

    def terms_of(self, document: int) -> np.ndarray:
        return self.entry_terms[self.starts[document] : self.starts[document + 1]]

    @cached_property
    def postings(self) -> Postings:
        entries = np.argsort(self.entry_terms, kind="stable")
        counts = np.bincount(self.entry_terms, minlength=self.n_features)
        return Postings(np.concatenate([[0], np.cumsum(counts)]), self.entry_documents[entries], entries)

    def coalition_masks(self, coalitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The documents and masks of every pair under each coalition, coalition by coalition."""
        documents = np.tile(np.arange(self.n_documents), len(coalitions))
        return documents, _restrict(np.ascontiguousarray(coalitions), self.starts, self.entry_terms, self.width)

    def full_masks(self) -> tuple[np.ndarray, np.ndarray]:
        return self.coalition_masks(np.ones((1, self.n_features), bool))

    def walk_masks(self, orders: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pair of each step just after its feature entered. Steps number the entries of all the walks."""
        walks, entries = np.divmod(steps, len(self.entry_terms))
        documents = self.entry_documents[entries]
        times = np.argsort(orders, axis=1)
        return documents, _arrived(times, walks, entries, documents, self.starts, self.entry_terms, self.width)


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
def _restrict(coalitions: np.ndarray, starts: np.ndarray, entry_terms: np.ndarray, width: int) -> np.ndarray:
    k = len(starts) - 1
    masks = np.zeros((len(coalitions) * k, width), np.bool_)
    for c in range(len(coalitions)):
        for d in range(k):
            for bit in range(starts[d + 1] - starts[d]):
                masks[c * k + d, bit] = coalitions[c, entry_terms[starts[d] + bit]]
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
        d = documents[row]
        now = time[entry_terms[entries[row]]]
        for bit in range(starts[d + 1] - starts[d]):
            masks[row, bit] = time[entry_terms[starts[d] + bit]] <= now
    return masks
