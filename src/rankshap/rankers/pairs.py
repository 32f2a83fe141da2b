"""Rankers that score each (query, document) pair on its own."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from rankshap.features.documents import Document
from rankshap.features.instance import Instance
from rankshap.features.masking import MaskableTexts, Pieces
from rankshap.rankers.base import Pair, Ranker, Traits, checked_scores
from rankshap.rankers.scorers import PairScorer, Scorer, batches


class PairRanker(Ranker):
    """Subclasses give `score_encoded`; the rest has defaults that suit a ranker of plain text."""

    traits = Traits(pointwise=True)

    @abstractmethod
    def score_encoded(self, inputs: list[Any], rounded: bool) -> object:
        """Scores of what `encode` gave. It calls `progress.advance` after each batch, which also lets it be stopped."""

    def encode(self, pairs: list[Pair]) -> Sequence[Hashable]:
        return pairs

    def is_rounded(self, draft: bool) -> bool:
        """Whether masked pairs are scored in lower precision."""
        return False

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        query, texts = self.cut(query, [str(document) for document in documents])
        return self._score_whole([(query, text) for text in texts])

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return CachingScorer(self, query, documents)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Score whole pairs, in full precision."""
        return self._score_whole([(query, cut[0]) for query, cut in (self.cut(query, [text]) for query, text in pairs)])

    def _score_whole(self, pairs: list[Pair]) -> np.ndarray:
        inputs = self.encode(pairs)
        distinct = dict(zip(inputs, pairs))
        returned = self.score_encoded(list(distinct), False)
        scores = checked_scores(self.name, returned, len(distinct), lambda i: list(distinct.values())[i])
        score_of = dict(zip(distinct, scores))
        return np.array([score_of[encoded] for encoded in inputs])


class CachingScorer(PairScorer):
    """Scores each distinct model input once, so that equal pairs tie whatever batch they fall in."""

    caches = True

    def __init__(self, ranker: PairRanker, query: Pieces, documents: Sequence[Pieces]) -> None:
        self.ranker = ranker
        self.cost = ranker.traits.cost
        self._query = MaskableTexts([query])
        self._documents = MaskableTexts(documents)
        self._caches: dict[bool, dict[int, float]] = {False: {}, True: {}}

    def pairs(self, documents: np.ndarray, masks: np.ndarray) -> list[Pair]:
        return list(zip(self._query.masked(np.zeros_like(documents), masks), self._documents.masked(documents, masks)))

    def inputs(self, documents: np.ndarray, masks: np.ndarray) -> Sequence[Hashable]:
        return self.ranker.encode(self.pairs(documents, masks))

    def keys(self, documents: np.ndarray, inputs: Sequence[Hashable]) -> list[int]:
        """Hashes, since holding the texts themselves would grow with the budget."""
        return list(map(hash, inputs))

    def score(self, documents: np.ndarray, masks: np.ndarray, draft: bool = False) -> np.ndarray:
        return self._score(documents, masks, self.ranker.is_rounded(draft))

    def score_unmasked(self, instance: Instance) -> np.ndarray:
        scores = self._score(*instance.full_masks(), rounded=False)
        self.pin_unmasked(instance, scores)
        return scores

    def pin_unmasked(self, instance: Instance, scores: np.ndarray) -> None:
        documents, masks = instance.full_masks()
        keys = self.keys(documents, self.inputs(documents, masks))
        for cache in self._caches.values():
            cache.update(zip(keys, scores.tolist()))

    def _score(self, documents: np.ndarray, masks: np.ndarray, rounded: bool) -> np.ndarray:
        cache = self._caches[rounded]
        scores = np.empty(len(documents))
        for part in batches(len(documents), masks.shape[1]):
            inputs = self.inputs(documents[part], masks[part])
            keys = self.keys(documents[part], inputs)
            rows = list({key: row for row, key in enumerate(keys) if key not in cache}.values())
            if rows:
                self.spend(len(rows))
                returned = self.ranker.score_encoded([inputs[row] for row in rows], rounded)
                fresh = checked_scores(self.ranker.name, returned, len(rows), self._namer(documents, masks, part, rows))
                cache.update(zip((keys[row] for row in rows), fresh.tolist()))
            scores[part] = [cache[key] for key in keys]
        return scores

    def _namer(self, documents: np.ndarray, masks: np.ndarray, part: slice, rows: list[int]) -> Callable[[int], Pair]:
        return lambda i: self.pairs(documents[part][[rows[i]]], masks[part][[rows[i]]])[0]
