"""Storing the answers of a ranker that sees whole lists."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rankshap import progress
from rankshap.features.documents import Document
from rankshap.features.instance import Instance
from rankshap.features.masking import Pieces
from rankshap.rankers.base import Ranker
from rankshap.rankers.lists import ListRanker, ListScorer
from rankshap.rankers.scorers import Scorer
from rankshap.rankers.store.database import StoredScores
from rankshap.rankers.store.instances import stored_scores_of
from rankshap.storage import digest

if TYPE_CHECKING:
    from rankshap.rankers.lexical.index import Index


class StoringListScorer(ListScorer):
    """The unmasked list always goes to the ranker, so the probes see its noise and the store sees it change."""

    def __init__(self, ranker: ListRanker, query: Pieces, documents: Sequence[Pieces], stores: bool) -> None:
        super().__init__(ranker, query, documents)
        self._stores = stores
        self._stored: StoredScores | None = None

    def ask(self, instance: Instance, coalition: np.ndarray, members: np.ndarray) -> np.ndarray:
        ask_ranker = partial(super().ask, instance, coalition, members)
        if self._stores and self._stored is None and coalition.all():
            context = [members.tolist(), self.ranker.surroundings]
            self._stored = stored_scores_of(self.ranker, self.query, self.documents.pieces, ask_ranker, context)
            return self._stored.unmasked
        if self._stored is None or coalition.all():
            return ask_ranker()
        key = digest([instance.terms[term] for term in np.flatnonzero(coalition)], members.tolist())
        if stored := self._stored.get([key]):
            self.spend(len(members))
            progress.advance(len(members))
            return stored[key]
        scores = ask_ranker()
        self._stored.put({key: scores})
        return scores


class StoredListRanker(ListRanker):
    def __init__(self, ranker: ListRanker) -> None:
        self.ranker = ranker
        self.name = ranker.name
        self.traits = ranker.traits

    def score_list(self, query: str, documents: list[Document]) -> np.ndarray:
        return self.ranker.score_list(query, documents)

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        return self.ranker.cut(query, documents)

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return StoringListScorer(self, query, documents, stores=True)

    def with_collection(self, open_index: Callable[[], "Index"]) -> Ranker:
        ready = self.ranker.with_collection(open_index)
        assert isinstance(ready, ListRanker)
        return StoredListRanker(ready)

    def describe(self) -> dict[str, object]:
        return self.ranker.describe()

    def notes(self, query: str, documents: Sequence[str]) -> list[str]:
        return self.ranker.notes(query, documents)
