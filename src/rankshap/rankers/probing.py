"""Rankers that take pairs, but whose insides are hidden: a score may depend on the other pairs of its call.

Calling one once for each coalition is always right. A few probes show whether pairs can be batched freely instead.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from rankshap.features.documents import Document
from rankshap.features.instance import Instance
from rankshap.features.masked_documents import MaskableDocuments
from rankshap.features.masking import Pieces
from rankshap.rankers.agreement import differ
from rankshap.rankers.base import Pair, Traits, checked_scores
from rankshap.rankers.lists import ListRanker
from rankshap.rankers.pairs import CachingScorer, PairRanker
from rankshap.rankers.scorers import Scorer
from rankshap.rankers.store.lists import StoringListScorer
from rankshap.storage import digest

_MOST_PROBED_DOCUMENTS = 12  # so that probing a long list costs about what a top 10 does
_MASKED_COMPANIONS = 4  # near copies of the best documents, which go in the same call
_DOCUMENT_STRIDE = 3  # a companion lacks every third term of its document...
_QUERY_STRIDE = 2  # ...and every second term of the query
MOST_PROBED_PAIRS = _MOST_PROBED_DOCUMENTS + _MASKED_COMPANIONS  # in that call


class OpaqueRanker(ListRanker, PairRanker):
    """Subclasses give `score_encoded`."""

    traits = Traits()

    def score_list(self, query: str, documents: list[Document]) -> np.ndarray:
        return self.score_call([(query, document) for document in documents])

    def score_call(self, pairs: list[Pair]) -> np.ndarray:
        """These pairs in one call, none merged with an equal one."""
        returned = self.score_encoded(list(self.encode(pairs)), False)
        return checked_scores(self.name, returned, len(pairs), pairs.__getitem__)

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return Unprobed(self, query, documents, self.stores)


class Unprobed(StoringListScorer):
    """One call for each coalition, until the probes allow better."""

    ranker: OpaqueRanker
    probes_mask_the_query = True

    def probed(self, instance: Instance) -> Scorer:
        unmasked = self.score_unmasked(instance)
        if self._depends_on_its_call(instance, unmasked):
            return self.as_lists(instance)
        scorer = self.as_pairs()
        scorer.spend(self.calls)
        scorer.pin_unmasked(instance, unmasked)
        return scorer

    def as_lists(self, instance: Instance) -> Scorer:
        return super().probed(instance)

    def as_pairs(self) -> CachingScorer:
        return _PairsOfDocuments(self.ranker, self.query, self.documents)

    def _depends_on_its_call(self, instance: Instance, unmasked: np.ndarray) -> bool:
        """Rescore whole pairs among other queries and near copies, in another order; then the worst one alone."""
        best_first = np.argsort(-unmasked, kind="stable")
        whole = best_first[:_MOST_PROBED_DOCUMENTS][::-1]
        companions = best_first[: min(_MASKED_COMPANIONS, len(best_first) - 1)]
        partial = np.ones((len(companions), instance.width), bool)
        partial[:, instance.shared :: _DOCUMENT_STRIDE] = False
        if self.probes_mask_the_query:
            partial[:, : instance.shared : _QUERY_STRIDE] = False
            partial[0, : instance.shared] = False
        before = (len(companions) + 1) // 2
        rows = np.insert(companions, before, whole)
        masks = np.insert(partial, before, np.ones((len(whole), instance.width), bool), axis=0)
        among_others = self._score_pairs(rows, masks)[before : before + len(whole)]
        if differ(among_others, unmasked[whole], unmasked):
            return True
        worst = best_first[-1:]
        alone = self._score_pairs(worst, np.ones((1, instance.width), bool))
        return differ(alone, unmasked[worst], unmasked)

    def _score_pairs(self, rows: np.ndarray, masks: np.ndarray) -> np.ndarray:
        self.spend(len(rows))
        queries = map(self.query.masked, masks)
        return self.ranker.score_call(list(zip(queries, self.documents.masked(rows, masks))))


class _PairsOfDocuments(CachingScorer):
    """Equal texts share one score, unless the ranker has been seen to read ids or fields."""

    def __init__(self, ranker: OpaqueRanker, query: Pieces, documents: MaskableDocuments) -> None:
        super().__init__(ranker, query, documents.pieces)
        self._maskable = documents
        self._by_identity = documents.identity_was_read

    def pairs(self, documents: np.ndarray, masks: np.ndarray) -> list[Pair]:
        return list(zip(self._masked_queries(masks), self._maskable.masked(documents, masks)))

    def keys(self, documents: np.ndarray, inputs: Sequence[Hashable]) -> list[int]:
        if self._by_identity:
            return list(map(hash, zip(documents.tolist(), inputs)))
        return super().keys(documents, inputs)

    def stored_key(self, document: int, encoded: Hashable, rounded: bool) -> bytes:
        """By document too, since stored scores give the ranker no chance to show that it reads ids."""
        return digest(document, encoded)

    def score(self, documents: np.ndarray, masks: np.ndarray, for_training: bool = False) -> np.ndarray:
        scores = super().score(documents, masks, for_training)
        if self._maskable.identity_was_read and not self._by_identity:  # it looks only at some masked documents
            self._by_identity = True
            return super().score(documents, masks, for_training)
        return scores
