"""Rules that turn signals into one score. Each takes many lists at once, since a walk has a list for every step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from rankshap.errors import InputError, RankerError
from rankshap.features.documents import DocId
from rankshap.rankers.base import checked_scores
from rankshap.registry import choose, unknown

RRF_CONSTANT = 60  # from Cormack, Clarke and Buettcher 2009
_TIE_DECIMALS = 14  # sums of the same reciprocals must tie, whichever signal each came from
_CHECKED_LISTS = 6  # of each batch, which a function also gets one at a time
_SAME_SCORE = 1e-9  # relative


class Table(NamedTuple):
    """The signals of many lists of the same documents, and of the other candidates, which every list shares."""

    signals: Sequence[np.ndarray]  # for each signal: by list and document
    others: np.ndarray  # by other candidate and signal
    doc_ids: Sequence[DocId]  # of the documents, and then of the other candidates


class Rule(ABC):
    name: str
    lists_per_second = 10_000_000  # roughly, for ten documents: it sets how many walks a surrogate takes

    @abstractmethod
    def __call__(self, table: Table) -> np.ndarray:
        """Scores by list and document."""


class ReciprocalRank(Rule):
    """Tied documents share their mean rank."""

    name = "rrf"

    def __init__(self, constant: float) -> None:
        self.constant = float(constant)

    def __call__(self, table: Table) -> np.ndarray:
        fused = np.zeros(table.signals[0].shape)
        for scores, others in zip(table.signals, table.others.T):
            _add_reciprocal_ranks(fused, np.ascontiguousarray(scores), np.sort(others), self.constant)
        return fused.round(_TIE_DECIMALS) if len(table.signals) > 2 else fused


@njit(cache=True, nogil=True)
def _add_reciprocal_ranks(fused: np.ndarray, scores: np.ndarray, others: np.ndarray, constant: float) -> None:
    """Ranks are carried from list to list, so that a walk's step costs only as much as it changes."""
    n_documents = scores.shape[1]
    now = np.full(n_documents, -np.inf)
    among_shown = np.full(n_documents, (n_documents + 1) / 2)
    among_others = np.zeros(n_documents)
    for row in range(len(scores)):
        for document in range(n_documents):
            old = now[document]
            new = scores[row, document]
            if old == new:
                continue
            now[document] = new
            above = 0.0
            for other in range(n_documents):
                score = now[other]
                among_shown[other] += 0.5 * ((new > score) + (new >= score) - (old > score) - (old >= score))
                above += 0.5 * ((score > new) + (score >= new))
            among_shown[document] = above + 0.5
            if len(others):
                lower = np.searchsorted(others, new, "left") + np.searchsorted(others, new, "right")
                among_others[document] = len(others) - lower / 2
        for document in range(n_documents):
            fused[row, document] += 1 / (constant + among_shown[document] + among_others[document])


def _min_max(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    lowest = scores.min(1, keepdims=True, initial=others.min(initial=np.inf))
    spread = scores.max(1, keepdims=True, initial=others.max(initial=-np.inf)) - lowest
    return (scores - lowest) / np.where(spread > 0, spread, 1)


def _z_score(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    shifted = scores - scores[:, :1]  # exactly 0 throughout a list that ties
    rest = others - scores[:, :1]
    count = scores.shape[1] + len(others)
    mean = (shifted.sum(1, keepdims=True) + rest.sum(1, keepdims=True)) / count
    squares = ((shifted - mean) ** 2).sum(1, keepdims=True) + ((rest - mean) ** 2).sum(1, keepdims=True)
    return (shifted - mean) / np.where(squares > 0, np.sqrt(squares / count), 1)


NORMALISERS = {"none": lambda scores, others: scores, "minmax": _min_max, "zscore": _z_score}


class Weighted(Rule):
    name = "weights"

    def __init__(self, weights: Mapping[str, object], signals: list[str], normalise: str) -> None:
        for name, weight in weights.items():
            if name not in signals:
                raise unknown("signal", name, signals)
            if not isinstance(weight, Real) or not np.isfinite(float(weight)):
                raise InputError(f"the weight of the signal '{name}' must be a number, not {weight!r}")
        if unweighted := [name for name in signals if name not in weights]:
            raise InputError(f"the signal '{unweighted[0]}' has no weight")
        self.weights = np.array([weights[name] for name in signals], dtype=float)
        self.normalise = choose("way to normalise", normalise, NORMALISERS)
        terms = " + ".join(f"{weight:g} {name}" for name, weight in zip(signals, self.weights))
        self.name = terms if normalise == "none" else f"{terms}, each by {normalise}"

    def __call__(self, table: Table) -> np.ndarray:
        total = np.zeros(table.signals[0].shape)
        for weight, scores, others in zip(self.weights, table.signals, table.others.T):
            total += weight * self.normalise(scores, others)
        return total


class RowByRow(Rule):
    """A model that scores each document from its own signals. Only rows that differ from the list before are sent."""

    lists_per_second = 300_000

    def __init__(self, name: str, predict: Callable[[pd.DataFrame], object], signals: list[str]) -> None:
        self.name = name
        self.predict = predict
        self.signals = signals

    def __call__(self, table: Table) -> np.ndarray:
        cells = np.stack(table.signals, axis=-1)
        changed = np.ones(cells.shape[:2], bool)
        changed[1:] = (cells[1:] != cells[:-1]).any(-1)
        doc_ids = np.array(table.doc_ids, dtype=object)[np.nonzero(changed)[1]]
        scores = np.zeros(changed.shape)
        scores[changed] = self.score_rows(cells[changed], doc_ids)
        latest = np.maximum.accumulate(changed * np.arange(len(changed))[:, None])
        return np.take_along_axis(scores, latest, axis=0)

    def score_rows(self, rows: np.ndarray, doc_ids: Sequence[DocId] | np.ndarray) -> np.ndarray:
        frame = pd.DataFrame(rows, pd.Index(doc_ids, name="doc_id"), self.signals)
        returned = self.predict(frame)
        if isinstance(returned, pd.Series) and frame.index.is_unique and set(returned.index) == set(frame.index):
            returned = returned.reindex(frame.index).to_numpy()
        if np.shape(returned) not in [(len(rows),), (len(rows), 1)]:  # type: ignore[call-overload]
            raise RankerError(
                f"the stack's rule '{self.name}' must return one score for each of {len(rows)} documents, "
                f"not something of shape {np.shape(returned)}"  # type: ignore[call-overload]
            )
        return checked_scores(self.name, returned, len(rows), lambda row: frame.iloc[row].to_dict())


class OfTable(RowByRow):
    """A function of one list's table. Many lists share a call for as long as that is seen to change nothing."""

    _LISTS_PER_SECOND_APART = 3000  # with a DataFrame and a call for each

    def __call__(self, table: Table) -> np.ndarray:
        count = len(table.signals[0])
        if self.lists_per_second != self._LISTS_PER_SECOND_APART:
            checked = np.unique(np.geomspace(1, count, _CHECKED_LISTS).astype(int)) - 1
            apart = self._apart(table, checked)
            together = self._together(table) if self._keeps_its_scores_alone(table, apart[0]) else None
            if together is not None and np.allclose(together[checked], apart, rtol=_SAME_SCORE, atol=0):
                return together
            self.lists_per_second = self._LISTS_PER_SECOND_APART
        return self._apart(table, np.arange(count))

    def _together(self, table: Table) -> np.ndarray | None:
        try:
            return super().__call__(table)
        except (ValueError, KeyError, IndexError):  # it counts on one row for each document
            return None

    def _keeps_its_scores_alone(self, table: Table, scores: np.ndarray) -> bool:
        """Whether the first list's best and worst documents each get the same score in a table of their own."""
        ends = [int(scores.argmin()), int(scores.argmax())]
        rows = np.stack([signal[0, ends] for signal in table.signals], axis=-1)
        try:
            with np.errstate(all="ignore"):
                alone = [self.score_rows(row[None], [table.doc_ids[at]])[0] for row, at in zip(rows, ends)]
        except (ValueError, KeyError, IndexError, ZeroDivisionError):  # one row has no spread to divide by
            return False
        return np.allclose(alone, scores[ends], rtol=_SAME_SCORE, atol=0)

    def _apart(self, table: Table, lists: np.ndarray) -> np.ndarray:
        cells = np.stack([signal[lists] for signal in table.signals], axis=-1)
        scores = []
        for rows in cells:
            of_all = self.score_rows(np.vstack([rows, table.others]), table.doc_ids)
            scores.append(of_all[: len(rows)])
        return np.stack(scores)
