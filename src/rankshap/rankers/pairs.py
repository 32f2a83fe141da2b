"""Rankers that score each (query, document) pair on its own."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rankshap import progress
from rankshap.features.documents import Document
from rankshap.features.instance import Instance
from rankshap.features.masking import MaskableTexts, Pieces
from rankshap.rankers.base import Pair, Ranker, Traits, checked_scores
from rankshap.rankers.scorers import PairLengths, PairScorer, Scorer, batches
from rankshap.rankers.store.database import StoredScores
from rankshap.rankers.store.instances import stored_scores_of
from rankshap.storage import digest

_PAIRS_BETWEEN_WRITES = 256  # to the store: at most so many are lost to an interruption


class PairRanker(Ranker):
    """A ranker that scores each (query, document) pair on its own, which lets the fast estimators serve it.

    Subclasses give `score_encoded`. The rest has defaults that suit a ranker of plain text.
    """

    traits = Traits(pointwise=True)
    stores = False  # whether its scorers keep masked pairs' scores on disk
    pairs_per_request: int | None = None  # as `PairScorer` states it
    training_lengths = PairLengths.SHORT  # likewise
    requests_for_cutting = 0  # of the list that it is bound to, stored ones included

    @abstractmethod
    def score_encoded(self, inputs: list[Any], rounded: bool) -> object:
        """Score distinct pairs. Call `progress.advance` after each batch, which also lets the work be stopped.

        Args:
            inputs: what `encode` gave, whose type is each subclass's own. By default, `(query, document)` strings.
            rounded: whether to use a lower precision. It is true only where `is_rounded` has said so.

        Returns:
            One number for each input, as a list, an array or a tensor.
        """

    def encode(self, pairs: list[Pair]) -> Sequence[Hashable]:
        """What the model reads of each pair. Pairs with equal inputs are scored once, and so tie.

        Args:
            pairs: `(query, document)` strings.
        """
        return pairs

    def is_rounded(self, for_training: bool) -> bool:
        """Whether masked pairs are scored in lower precision.

        Args:
            for_training: whether they are a surrogate's training pairs.
        """
        return False

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        query, texts = self.cut(query, [str(document) for document in documents])
        return self._score_whole([(query, text) for text in texts])

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return CachingScorer(self, query, documents)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Score unmasked pairs, in full precision.

        Args:
            pairs: `(query, document)` strings.

        Returns:
            A score for each.
        """
        read = []
        for query, text in pairs:
            read_query, (read_text,) = self.cut(query, [text])
            read.append((read_query, read_text))
        return self._score_whole(read)

    def _score_whole(self, pairs: list[Pair]) -> np.ndarray:
        inputs = self.encode(pairs)
        distinct = dict(zip(inputs, pairs))
        returned = self.score_encoded(list(distinct), False)
        scores = checked_scores(self.name, returned, len(distinct), lambda row: list(distinct.values())[row])
        score_of = dict(zip(distinct, scores))
        return np.array([score_of[encoded] for encoded in inputs])


class CachingScorer(PairScorer):
    """Scores each distinct model input once, so that equal pairs tie whatever batch they fall in."""

    caches = True

    def __init__(self, ranker: PairRanker, query: Pieces, documents: Sequence[Pieces]) -> None:
        self.ranker = ranker
        self.cost = ranker.traits.cost
        self.pairs_per_request = ranker.pairs_per_request
        self.training_lengths = ranker.training_lengths
        self.requests_for_cutting = ranker.requests_for_cutting
        self._query = MaskableTexts([query])
        self._documents = MaskableTexts(documents)
        self._caches: dict[bool, dict[int, float]] = {False: {}, True: {}}
        self._pieces = (query, documents)
        self._stored: StoredScores | None = None

    def pairs(self, documents: np.ndarray, masks: np.ndarray) -> list[Pair]:
        return list(zip(self._masked_queries(masks), self._documents.masked(documents, masks)))

    def _masked_queries(self, masks: np.ndarray) -> list[str]:
        return self._query.masked(np.zeros(len(masks), np.int64), masks)

    def inputs(self, documents: np.ndarray, masks: np.ndarray) -> Sequence[Hashable]:
        return self.ranker.encode(self.pairs(documents, masks))

    def keys(self, documents: np.ndarray, inputs: Sequence[Hashable]) -> list[int]:
        """Hashes, since holding the texts themselves would grow with the budget."""
        return list(map(hash, inputs))

    def stored_key(self, document: int, encoded: Hashable, rounded: bool) -> bytes:
        return digest(encoded, rounded)

    def score(self, documents: np.ndarray, masks: np.ndarray, for_training: bool = False) -> np.ndarray:
        return self._score(documents, masks, self.ranker.is_rounded(for_training))

    def score_unmasked(self, instance: Instance) -> np.ndarray:
        scores = self._score(*instance.full_masks(), rounded=False)
        self.pin_unmasked(instance, scores)
        return scores

    def pin_unmasked(self, instance: Instance, scores: np.ndarray) -> None:
        documents, masks = instance.full_masks()
        keys = self.keys(documents, self.inputs(documents, masks))
        for cache in self._caches.values():
            cache.update(zip(keys, scores.tolist()))
        if self.ranker.stores and self._stored is None:
            self._stored = stored_scores_of(self.ranker, *self._pieces, lambda: scores)

    def _score(self, documents: np.ndarray, masks: np.ndarray, rounded: bool) -> np.ndarray:
        cache = self._caches[rounded]
        scores = np.empty(len(documents))
        for part in batches(len(documents), masks.shape[1]):
            inputs = self.inputs(documents[part], masks[part])
            keys = self.keys(documents[part], inputs)
            rows = list({key: row for row, key in enumerate(keys) if key not in cache}.values())
            if rows:
                self.spend(len(rows))
                new_inputs = [inputs[row] for row in rows]
                fresh = self._stored_or_asked(documents[part][rows], masks[part][rows], new_inputs, rounded)
                cache.update(zip((keys[row] for row in rows), fresh.tolist()))
            scores[part] = [cache[key] for key in keys]
        return scores

    def _stored_or_asked(
        self, documents: np.ndarray, masks: np.ndarray, inputs: list[Hashable], rounded: bool
    ) -> np.ndarray:
        """Stored scores use up the budget as fresh ones do, so the store never changes which pairs are drawn."""
        ask_all = partial(self._ask, documents, masks, inputs, rounded)
        if not self.ranker.stores:
            return ask_all()
        if self._stored is None:  # a game begins with its unmasked pairs
            self._stored = stored_scores_of(self.ranker, *self._pieces, ask_all, context=inputs)
            return self._stored.unmasked
        keys = [self.stored_key(document, encoded, rounded) for document, encoded in zip(documents.tolist(), inputs)]
        known = {key: float(value[0]) for key, value in self._stored.get(keys).items()}
        progress.advance(len(known))
        missing = [row for row, key in enumerate(keys) if key not in known]
        for start in range(0, len(missing), _PAIRS_BETWEEN_WRITES):
            rows = missing[start : start + _PAIRS_BETWEEN_WRITES]
            scores = self._ask(documents[rows], masks[rows], [inputs[row] for row in rows], rounded)
            fresh = dict(zip((keys[row] for row in rows), scores.tolist()))
            self._stored.put(fresh)
            known |= fresh
        return np.array([known[key] for key in keys])

    def _ask(self, documents: np.ndarray, masks: np.ndarray, inputs: list[Hashable], rounded: bool) -> np.ndarray:
        returned = self.ranker.score_encoded(inputs, rounded)
        return checked_scores(
            self.ranker.name, returned, len(inputs), lambda row: self.pairs(documents[[row]], masks[[row]])[0]
        )
