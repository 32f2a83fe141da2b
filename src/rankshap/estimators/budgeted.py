"""Spending a budget on coalitions so that no masked pair is paid for twice."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numba import njit

from rankshap.games.game import Game
from rankshap.limits import LIMITS
from rankshap.rankers.scorers import PairScorer, Scorer, batches

SAMPLE_LIMIT = "budget x features, for a kernel sample"
MOST_OVERDRAW = 4  # coalitions for each one of the budget, which bounds a sample's memory

# The search for the largest sample. These were chosen, not tuned, and decide only how much of a budget is left over.
_SIZES_TRIED = 6
_LEAST_SHARE_SPENT = 0.98
_SHARE_AIMED_AT = (1 + _LEAST_SHARE_SPENT) / 2
_GROWTH_POWER = 1.15  # repeats grow faster than the sample does


class BudgetedGame:
    """A game that says what coalitions would cost, and keeps count of what is left.

    Prices follow from the coalitions alone, never from what a cache happens to hold. So a seed gives one answer.

    Where the ranker scores pairs, a coalition costs only the pairs that are new. Elsewhere it costs a whole list.

    Attributes:
        left: the pairs that may still be scored. The unmasked ones are paid for already.
        pointwise: whether a document's score depends on its own pair alone.
    """

    def __init__(self, game: Game, budget: int) -> None:
        instance = game.instance
        scorer = game.scorer
        self.left = (budget - 1) * instance.n_documents
        self.pointwise = isinstance(scorer, PairScorer)
        self._game = game
        self._priced_by_pair = self.pointwise or (scorer.by_pair and all(part.caches for part in scorer.metered()))
        rng = np.random.default_rng(0)
        self._feature_keys = rng.integers(2**64, size=instance.n_features, dtype=np.uint64)
        self._document_keys = rng.integers(2**64, size=instance.n_documents, dtype=np.uint64)
        everything = np.ones((1, instance.n_features), bool)
        self._paid = self._keys(everything, self._priced_by_pair)[0]
        self._known = self._keys(everything, self.pointwise)[0]
        self._known_scores = np.tile(game.payoff.unmasked, (len(game.scorers), 1))

    def prices(self, coalitions: np.ndarray) -> np.ndarray:
        """What each coalition would cost after those before it, in pairs."""
        keys = self._keys(coalitions, self._priced_by_pair)
        return _first_seen(keys, self._paid).sum(1)

    def largest_sample(self, draw: Callable[[int], np.ndarray], size: int) -> tuple[int, np.ndarray]:
        """From a size that the budget can surely pay for, find about the largest that it can, and its coalitions."""
        coalitions = draw(size)
        best = size, coalitions
        most = min(MOST_OVERDRAW * size, LIMITS[SAMPLE_LIMIT] // coalitions.shape[1])
        for _ in range(_SIZES_TRIED):
            share = max(self.prices(coalitions).sum(), 1) / self.left
            if share <= 1 and size > best[0]:
                best = size, coalitions
            growth = (_SHARE_AIMED_AT / share) ** _GROWTH_POWER
            size = min(int(size * growth), most)
            if _LEAST_SHARE_SPENT <= share <= 1 or size <= best[0]:
                break
            coalitions = draw(size)
        return best

    def scores(self, coalitions: np.ndarray) -> np.ndarray:
        """By background, coalition and document."""
        keys = self._keys(coalitions, self.pointwise)
        is_new = _first_seen(keys, self._known)
        if self.pointwise:
            bought = keys[is_new]
        else:
            priced = self._keys(coalitions, self._priced_by_pair)
            bought = priced[_first_seen(priced, self._paid)]
        self.left -= len(bought)
        self._paid = np.concatenate([self._paid, bought])
        if is_new.any():
            fresh = np.stack([self._ask(scorer, coalitions, is_new) for scorer in self._game.scorers])
            self._known = np.concatenate([self._known, keys[is_new]])
            self._known_scores = np.hstack([self._known_scores, fresh])
        places = pd.Index(self._known).get_indexer(keys.ravel())
        return self._known_scores[:, places.reshape(keys.shape)]

    def _ask(self, scorer: Scorer, coalitions: np.ndarray, is_new: np.ndarray) -> np.ndarray:
        instance = self._game.instance
        if not isinstance(scorer, PairScorer):
            return scorer.score_coalitions(instance, coalitions[is_new[:, 0]]).ravel()
        rows, documents = np.divmod(np.flatnonzero(is_new), instance.n_documents)
        scores = []
        for part in batches(len(rows), instance.width):
            masks = instance.pair_masks(coalitions, rows[part], documents[part])
            scores.append(scorer.score(documents[part], masks))
        return np.concatenate(scores)

    def _keys(self, coalitions: np.ndarray, by_pair: bool) -> np.ndarray:
        """By coalition and document, a 64-bit hash of the kept features that its score can depend on."""
        instance = self._game.instance
        if by_pair:
            starts = instance.postings.starts
            groups = instance.postings.documents
        else:  # the whole list is one group
            starts = np.arange(instance.n_features + 1)
            groups = np.zeros(instance.n_features, np.int64)
        whole = np.zeros(instance.n_documents if by_pair else 1, np.uint64)
        np.add.at(whole, groups, np.repeat(self._feature_keys, np.diff(starts)))
        return _hashes(coalitions, starts, groups, self._feature_keys, whole) + self._document_keys


def _first_seen(keys: np.ndarray, seen: np.ndarray) -> np.ndarray:
    is_repeat = pd.Index(np.concatenate([seen, keys.ravel()])).duplicated()
    return ~is_repeat[len(seen) :].reshape(keys.shape)


@njit(cache=True)
def _hashes(
    coalitions: np.ndarray, starts: np.ndarray, groups: np.ndarray, feature_keys: np.ndarray, whole: np.ndarray
) -> np.ndarray:
    """For each group, the sum of its kept features' keys. It is reached from nothing or from `whole`, the nearer."""
    hashes = np.zeros((len(coalitions), len(whole)), np.uint64)
    for row, kept in enumerate(coalitions):
        keeps_most = 2 * kept.sum() > len(kept)
        for feature in range(len(kept)):
            if kept[feature] != keeps_most:
                for posting in range(starts[feature], starts[feature + 1]):
                    hashes[row, groups[posting]] += feature_keys[feature]
        if keeps_most:
            hashes[row] = whole - hashes[row]
    return hashes
