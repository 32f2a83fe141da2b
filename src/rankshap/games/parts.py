"""Games whose features are a stack's signals, or the documents' fields."""

from collections import Counter
from collections.abc import Sequence
from numbers import Real

import numpy as np

from rankshap.features.documents import Document
from rankshap.features.given import ID_FIELDS, is_missing
from rankshap.features.instance import Instance
from rankshap.features.masking import Pieces
from rankshap.rankers.base import Ranker
from rankshap.rankers.pairs import PairRanker
from rankshap.rankers.scorers import Cost, Scorer
from rankshap.rankers.stacks.scorer import StackScorer
from rankshap.rankers.stacks.stack import Stack


class PartsInstance(Instance):
    """A few named features that every document has. `values` is by document and feature."""

    def __init__(self, unit: str, names: list[str], doc_ids: list[str], values: np.ndarray) -> None:
        super().__init__(names, doc_ids, len(names), [range(len(names))] * len(doc_ids), values)
        self.unit = unit


class SignalScorer(Scorer):
    """An absent signal takes its mean over the list. Only a stage that is a list ranker is ever called again."""

    def __init__(self, stack: StackScorer, texts: Instance) -> None:
        self._stack = stack
        self._texts = texts
        self._real = stack.part_scores(texts, np.ones((1, texts.n_features), bool))
        self.names = list(stack.parts)
        self.cost = Cost.CHEAP
        self.values = np.full((texts.n_documents, len(self.names)), np.nan)
        self._score(np.ones(len(self.names), bool), record=True)

    def score_coalitions(self, instance: Instance, coalitions: np.ndarray) -> np.ndarray:
        return np.stack([self._score(coalition) for coalition in coalitions])

    def score_unmasked_again(self, instance: Instance) -> np.ndarray:
        return self._stack.score_unmasked_again(self._texts)

    def _score(self, coalition: np.ndarray, record: bool = False) -> np.ndarray:
        signals = len(self._stack.plan.signals)
        others = self._stack.plan.others
        means = np.vstack([self.values[:, :signals], others]).mean(0)

        def scores_of(name: str, before: np.ndarray | None, passed: np.ndarray | None) -> np.ndarray:
            column = self.names.index(name)
            if not coalition[column]:
                mean = means[column] if column < signals else np.nanmean(self.values[:, column])
                return np.full((1, len(self.values)), mean)
            if record:
                self.values[:, column] = self._real(name, before, passed)[0]
            if column < signals or self._stack.parts[name].by_pair or record:
                return self.values[None, :, column]
            return self._real(name, before, passed)

        return self._stack.combine(scores_of, np.where(coalition[:signals], others, means), self.names)[0]

    @property
    def calls(self) -> int:
        return self._stack.calls


class FieldScorer(Scorer):
    """An absent text is empty, an absent number takes its mean over the list, and any other value the commonest."""

    def __init__(self, ranker: Ranker, query: str, candidates: Sequence[Document], shown: list[int]) -> None:
        self._ranker = _with_cache(ranker)
        self._query = query
        self._candidates = candidates
        self._shown = shown
        self._cache: dict[bytes, np.ndarray] = {}
        names = dict.fromkeys(name for document in candidates for name in document.fields if name not in ID_FIELDS)
        self._absent = {name: absent_value(name, candidates) for name in names}
        self.names = list(names)
        self.values = np.array([[_amount(candidates[at], name) for name in names] for at in shown], dtype=float)

    def score_coalitions(self, instance: Instance, coalitions: np.ndarray) -> np.ndarray:
        for coalition in coalitions:
            if coalition.tobytes() not in self._cache:
                self._cache[coalition.tobytes()] = self._ask(coalition)
        return np.stack([self._cache[coalition.tobytes()] for coalition in coalitions])

    def score_unmasked_again(self, instance: Instance) -> np.ndarray:
        return self._ask(np.ones(len(self.names), bool))

    def _ask(self, coalition: np.ndarray) -> np.ndarray:
        self.spend(len(self._shown))
        changes = {name: self._absent[name] for name, kept in zip(self.names, coalition) if not kept}
        edited = [document.edited(changes) for document in self._candidates]
        return self._ranker.rank(self._query, edited)[self._shown]


class _CachingRanker(Ranker):
    """Most coalitions of fields differ only in values that a ranker of text never sees."""

    def __init__(self, ranker: Ranker) -> None:
        self.name = ranker.name
        self._ranker = ranker
        self._scores: dict[tuple[str, ...], np.ndarray] = {}

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        texts = (query, *map(str, documents))
        if texts not in self._scores:
            self._scores[texts] = self._ranker.rank(query, documents)
        return self._scores[texts]

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return self._ranker.bind(query, documents)


def _with_cache(ranker: Ranker) -> Ranker:
    if isinstance(ranker, Stack):
        return ranker.with_each_part(_with_cache)
    return _CachingRanker(ranker) if isinstance(ranker, PairRanker) and ranker.traits.pointwise else ranker


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def absent_value(name: str, documents: Sequence[Document]) -> object:
    if any(name in document.text_fields for document in documents):
        return ""
    given = (document.fields.get(name) for document in documents)
    values = [value for value in given if not is_missing(value)]
    if values and all(map(_is_number, values)):
        return float(np.array(values, dtype=float).mean())
    if not values:
        return None
    written = Counter(sorted(map(repr, values)))  # sorted, so that the input order settles no tie
    commonest, _ = written.most_common(1)[0]
    return next(value for value in values if repr(value) == commonest)


def _amount(document: Document, name: str) -> object:
    """What a linear explainer takes as the field's size: a number itself, or else whether there is a value."""
    value = document.fields.get(name)
    if _is_number(value):
        return value
    return not is_missing(value) and str(value) != ""
