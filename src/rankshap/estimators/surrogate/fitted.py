"""Networks fitted to the ranker's scores, which stand in for it on walks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from rankshap.estimators.game import Game
from rankshap.estimators.surrogate.design import TrainingPairs, pairs_per_query, training_pairs, with_few_queries
from rankshap.estimators.surrogate.network import Layout, Weights, make_layout, predict_walks
from rankshap.estimators.surrogate.quantiles import QuantileTransform
from rankshap.estimators.surrogate.training import fit, make_examples
from rankshap.features.instance import Instance
from rankshap.rankers.pairs import CachingScorer
from rankshap.rankers.scorers import PairScorer

# In terms. Where the empty pairs' scores differ, masking leaves some text, and any length above 0 lets that show.
_FIXED_TEXT_LENGTH = 3.0


class TrainingSet:
    """One ranker's scores of the training pairs, the empty pairs and the unmasked pairs."""

    def __init__(self, game: Game, scorer: PairScorer, count: int, seed: int) -> None:
        instance = game.instance
        ends = instance.end_coalitions()
        if scorer is game.scorer:
            empty = game.empty_scores[0]
            unmasked = game.payoff.unmasked
        else:  # one signal of a stack
            empty, unmasked = scorer.score_coalitions(instance, ends)
        documents, masks, draws = _drawn_pairs(game, scorer, count, seed)
        training_scores = scorer.score(documents, masks, for_training=True)
        scores = np.concatenate([training_scores, empty, unmasked])
        is_single = masks.sum(1) == 1
        single_entries = instance.starts[documents[is_single]] + masks[is_single].argmax(1)
        self.singles = np.full(len(instance.entry_terms), np.nan)
        self.singles[single_entries] = training_scores[is_single]
        end_documents, end_masks = instance.coalition_masks(ends)
        self.instance = instance
        self.transform = QuantileTransform(scores)
        self.examples = make_examples(
            instance,
            np.concatenate([documents, end_documents]),
            np.concatenate([masks, end_masks]),
            self.transform.of_scores(scores),
            np.pad(draws, (0, len(end_documents)), constant_values=1),
        )
        self.unmasked = unmasked
        self.layout = layout_for(instance, empty, unmasked)

    def fit(self, rng: np.random.Generator) -> "Surrogate":
        weights = fit(self.instance, self.layout, self.examples, rng)
        return Surrogate(weights, self.layout, self.unmasked, self.transform.to_scores, self.singles)


def _drawn_pairs(game: Game, scorer: PairScorer, count: int, seed: int) -> TrainingPairs:
    instance = game.instance
    drawn = training_pairs(instance, game.payoff.gains, count + game.later_calls, seed, scorer.training_lengths)
    pairs = drawn.first(count)
    if not scorer.pairs_per_request:
        return pairs
    spent = scorer.requests_for_cutting if isinstance(scorer, CachingScorer) else 0
    group_size = pairs_per_query(count, instance.shared, scorer.pairs_per_request, spent)
    return with_few_queries(instance, *pairs, group_size, seed)


@dataclass
class Surrogate:
    """One fitted network, which takes the ranker's place on walks."""

    weights: Weights
    layout: Layout
    unmasked: np.ndarray
    to_scores: Callable[[np.ndarray], np.ndarray]
    singles: np.ndarray | None = None  # by entry, the real score of the pair with that term alone; NaN if not known

    def score_walks(self, instance: Instance, orders: np.ndarray) -> np.ndarray:
        steps = self.to_scores(predict_walks(self.weights, self.layout, orders, *instance.postings))
        if self.singles is not None:
            _begin_on(self.singles, len(self.unmasked), steps, orders, *instance.postings)
        _end_on(self.unmasked, steps, orders, *instance.postings)
        # A duplicate takes its original's steps, so that rounding cannot break their tie.
        originals = self.layout.document_rows - self.layout.document_rows[0]
        shifts = (instance.starts[originals] - instance.starts[:-1])[instance.entry_documents]
        return np.ascontiguousarray(steps[:, np.arange(len(shifts)) + shifts]) if shifts.any() else steps


def layout_for(instance: Instance, empty: np.ndarray, unmasked: np.ndarray) -> Layout:
    return make_layout(instance, _originals(instance, unmasked), _FIXED_TEXT_LENGTH if np.ptp(empty) else 0.0)


def _originals(instance: Instance, unmasked: np.ndarray) -> np.ndarray:
    """For each document, the first one with the same terms and score. Such documents must tie."""
    first: dict[tuple[bytes, float], int] = {}
    originals = []
    for document, score in enumerate(unmasked):
        key = (instance.terms_of(document).tobytes(), score)
        originals.append(first.setdefault(key, document))
    return np.array(originals)


@njit(cache=True, nogil=True)
def _begin_on(
    singles: np.ndarray,
    documents: int,
    steps: np.ndarray,
    orders: np.ndarray,
    posting_starts: np.ndarray,
    posting_documents: np.ndarray,
    posting_entries: np.ndarray,
) -> None:
    """Give each pair its real score for its first term, which moves it further than any other."""
    for walk in range(len(orders)):
        has_begun = np.zeros(documents, np.bool_)
        for term in orders[walk]:
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                entry = posting_entries[posting]
                if not has_begun[posting_documents[posting]] and not np.isnan(singles[entry]):
                    steps[walk, entry] = singles[entry]
                has_begun[posting_documents[posting]] = True


@njit(cache=True, nogil=True)
def _end_on(
    unmasked: np.ndarray,
    steps: np.ndarray,
    orders: np.ndarray,
    posting_starts: np.ndarray,
    posting_documents: np.ndarray,
    posting_entries: np.ndarray,
) -> None:
    """Give each pair its real score once it is whole, so that the values add up exactly."""
    last = np.full(len(unmasked), -1)
    for walk in range(len(orders)):
        for term in orders[walk]:
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                last[posting_documents[posting]] = posting_entries[posting]
        for document in range(len(unmasked)):
            if last[document] >= 0:
                steps[walk, last[document]] = unmasked[document]
