"""Antithetic permutation walks. A step rescores only the pairs that hold the entering feature."""

import sys
from math import ceil

import numpy as np

from rankshap import progress
from rankshap.errors import InputError
from rankshap.estimators.game import Estimate, Game, Moments
from rankshap.estimators.student import student_widening
from rankshap.rankers.scorers import PairScorer, Walker

# These two bound memory, and the time between two chances to cancel.
_STEPS_AT_ONCE = 1_000_000
_LIST_CELLS_AT_ONCE = 250_000

_SECONDS_FOR_A_RULE = 10  # at its stated speed: the clock plays no part
_FEWEST_PAIRS_FOR_A_RULE = 32
_REPLICATES = 24  # chosen, not tuned: more give steadier errors, and fewer spread the arrival times better
_FEWEST_TRUSTED_REPLICATES = 16
_BORROWED_PAIRS = 4  # chosen for BM25: with four pairs of walks, unwidened 95% intervals held 55% of its true values


def pairs_per_walk(game: Game) -> int:
    """How many (query, document) pairs one walk scores."""
    instance = game.instance
    return len(instance.entry_terms) if game.scorer.by_pair else instance.n_features * instance.n_documents


def affordable_pairs(game: Game, budget: int) -> int:
    """How many walks, each with its reverse, the budget pays for."""
    return (budget - 2) * game.instance.n_documents // max(2 * pairs_per_walk(game), 1)


def antithetic_orders(n_features: int, pairs: int, rng: np.random.Generator) -> np.ndarray:
    """Uniformly random orders and their reverses. Each feature's arrival times are spread evenly over the walks."""
    strata = rng.permuted(np.tile(np.arange(pairs), (n_features, 1)), axis=1).T
    early = (strata + rng.random(strata.shape)) / (2 * pairs)
    orders = np.argsort(np.where(rng.random(strata.shape) < 0.5, early, 1 - early), axis=1)
    return np.ascontiguousarray(np.concatenate([orders, orders[:, ::-1]]))


def mean_contributions(game: Game, scorer: Walker, empty: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """By feature and payoff column, the mean marginal contribution along these walks."""
    instance = game.instance
    if isinstance(game.scorer, PairScorer):
        at_once = max(1, _STEPS_AT_ONCE // len(instance.entry_terms))
    else:
        at_once = max(1, _LIST_CELLS_AT_ONCE // (instance.n_features * instance.n_documents))
    total = np.zeros(())
    for start in range(0, len(orders), at_once):
        progress.check_cancelled()
        part = orders[start : start + at_once]
        total = total + game.payoff.along_walks(instance, part, empty, scorer.score_walks(instance, part))
    return total / len(orders)


def replicate_sizes(pairs: int, scorers: int = 1) -> tuple[int, int]:
    """Split the pairs into equal replicates, whose spread gives the errors: (replicates, pairs in each)."""
    each = max(pairs // max(_REPLICATES // scorers, 1), 1)
    return pairs // each, each


def permutation(game: Game, budget: int, seed: int) -> Estimate:
    pairs = affordable_pairs(game, budget)
    if not pairs:
        needed = 2 + ceil(2 * pairs_per_walk(game) / game.instance.n_documents) + game.probing_coalitions
        raise InputError(
            f"one walk and its reverse need a budget of {needed:,} here, not {budget + game.probing_coalitions:,}"
        )
    return walks(game, min(pairs, pairs_within_the_rules_time(game)), seed)


def pairs_within_the_rules_time(game: Game) -> int:
    """A stack's rule can be slower than its signals: a Python function takes a thousand times as long as fusion."""
    lists = _SECONDS_FOR_A_RULE * game.scorer.lists_per_second
    pairs = min(lists / (2 * game.instance.n_features), sys.maxsize)  # infinite where there is no rule
    return max(int(pairs), _FEWEST_PAIRS_FOR_A_RULE)


def walks(game: Game, pairs: int, seed: int) -> Estimate:
    """The mean over so many walks, each with its reverse."""
    instance = game.instance
    rng = np.random.default_rng(seed)
    moments = Moments()
    replicates, each = replicate_sizes(pairs, len(game.scorers))
    for scorer, empty in zip(game.scorers, game.empty_scores):
        for _ in range(replicates):
            orders = antithetic_orders(instance.n_features, each, rng)
            moments.add(mean_contributions(game, scorer, empty, orders))
    few = f"The errors rest on only {moments.count} pairs of walks and are a rough guide."
    notes = (few,) if moments.count < _FEWEST_TRUSTED_REPLICATES else ()
    return Estimate(moments.mean, _standard_errors(moments, moments.count * each), "permutation", notes)


def _standard_errors(moments: Moments, pairs: int) -> np.ndarray:
    """Most terms act through rare jumps that a few walks miss, so each borrows a few pairs of the average variance."""
    variance = moments.variance + _BORROWED_PAIRS / pairs * moments.variance.mean(0)
    return student_widening(moments.count) * np.sqrt(variance / moments.count)
