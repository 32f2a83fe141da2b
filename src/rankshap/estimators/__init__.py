"""Game -> Shapley values. An estimator is a function `(game, budget, seed) -> Estimate`."""

from dataclasses import replace

import numpy as np

from rankshap.estimators.exact import exact
from rankshap.estimators.game import Estimate, Estimator, Game
from rankshap.estimators.kernel import kernel
from rankshap.estimators.noise import with_noise_in_errors
from rankshap.estimators.permutation import affordable_pairs, permutation, walks
from rankshap.features.instance import count_of_masked_pairs
from rankshap.games.budget import LARGEST_TRAINING_BUDGET, is_exact_within
from rankshap.games.memory import Arrays
from rankshap.registry import resolve

ESTIMATORS = {
    "auto": f"{__name__}:auto",
    "exact": f"{__name__}.exact:exact",
    "kernel": f"{__name__}.kernel:kernel",
    "permutation": f"{__name__}.permutation:permutation",
    "surrogate": f"{__name__}.surrogate:surrogate",
}

# These choose a route, and were set by judgment, not tuned.
_FEWEST_WALK_PAIRS = 4  # with fewer, a cheap ranker gets a surrogate too
_LARGEST_QUICK_FIT = 1000  # past this budget, fitting takes a thousand times as long as a cheap ranker's walks
_MOST_FEATURES_FROM_CACHE = 14  # 16,384 coalitions, which cost lookups and no calls
_WALK_PAIRS_FROM_CACHE = 2400  # they cost no calls either, so time is the only limit

# So were these. A first try for a tolerance must be large enough for its errors to size the next.
_FIRST_BUDGET_FOR_TOLERANCE = 125
_WALKS_IN_FIRST_TRY = 32
_EQUATIONS_PER_FEATURE_IN_FIRST_TRY = 4
_LEAST_GROWTH = 2  # from one try to the next
_MOST_GROWTH = 16
_SPARE_GROWTH = 1.2  # so that a try does not fall just short


def auto(game: Game, budget: int, seed: int) -> Estimate:
    """The estimator that suits this game and budget."""
    run = _route(game, budget)
    return run(game, budget, seed)


def _route(game: Game, budget: int) -> Estimator:
    """It depends on the budget, the sizes and the kind of ranker, so a seed gives one answer."""
    instance = game.instance
    if instance.unit != "word":
        return permutation if game.scorer.by_pair else kernel
    if not game.scorer.by_pair:
        # With few features, unbiased regression is about as good as a surrogate that sees only orders.
        return kernel if budget >= instance.n_features**2 else _find("surrogate")
    fewest_pairs = _FEWEST_WALK_PAIRS if budget <= _LARGEST_QUICK_FIT else 1
    if game.cheap and affordable_pairs(game, budget) >= fewest_pairs:
        return permutation
    if _caches(game) and count_of_masked_pairs(instance.sizes) <= budget * instance.n_documents:
        return _from_cache
    return _find("surrogate")


def _from_cache(game: Game, budget: int, seed: int) -> Estimate:
    """Every masked pair there is fits in the budget, and the cache serves all repeats."""
    if game.instance.n_features <= _MOST_FEATURES_FROM_CACHE:
        return exact(game, 2**game.instance.n_features)
    return walks(game, max(_WALK_PAIRS_FROM_CACHE, affordable_pairs(game, budget)), seed)


def _caches(game: Game) -> bool:
    return all(part.caches for part in game.scorer.metered())


def can_be_refined(game: Game, estimator: str, budget: int) -> bool:
    """Whether an estimate with a smaller budget can take its calls from this one's, which then gets them for free."""
    if is_exact_within(game.instance.n_features, budget) or budget > LARGEST_TRAINING_BUDGET:
        return False
    run = _route(game, budget) if estimator == "auto" else _find(estimator)
    return run is _find("surrogate") and game.scorer.by_pair and _caches(game)


def _find(estimator: str) -> Estimator:
    return resolve("estimator", estimator, ESTIMATORS)


def estimate(game: Game, estimator: str, budget: int, seed: int) -> Estimate:
    """Run the named estimator, or the exact one where all coalitions fit in the budget.

    Args:
        game: the one that an explainer is given.
        estimator: a name in `ESTIMATORS`, or an import path.
        budget: the coalitions that it may score, of which the unmasked list is one.
        seed: one seed gives one answer.

    Returns:
        Shapley values and their errors, in every column of the game's payoff.
    """
    run = exact if is_exact_within(game.instance.n_features, budget) else _find(estimator)

    def compute() -> Arrays:
        found = run(game, budget, seed)
        if game.noise:
            found = with_noise_in_errors(game, found, lambda noisier: run(noisier, budget, seed), seed)
        return {name: np.asarray(value) for name, value in vars(found).items()}

    found = game.cached(f"{estimator}-{budget}-{seed}", compute)
    return Estimate(found["values"], found["errors"], str(found["estimator"]), tuple(map(str, found["notes"])))


def estimate_to_tolerance(
    game: Game, estimator: str, budget: int, seed: int, column: int, tolerance: float
) -> Estimate:
    """Try growing budgets, at most `budget` in all, until no standard error in `column` is over `tolerance`."""
    left = budget
    trial = max(_FIRST_BUDGET_FOR_TOLERANCE, _least_useful_budget(game, estimator, budget))
    while True:
        if trial + _LEAST_GROWTH * trial > left:  # a later, larger try would not be possible
            trial = left
        found = estimate(game, estimator, trial, seed)
        left -= trial
        worst = found.errors[:, column].max()
        if worst <= tolerance:
            return found
        if not left:
            note = f"The budget ran out with a largest standard error of {worst:.2g}, over the tolerance."
            return replace(found, notes=(*found.notes, note))
        trial = int(trial * _growth(worst, tolerance))


def _growth(error: float, tolerance: float) -> float:
    """How many times larger the next try is. A standard error falls with the root of the budget."""
    if np.isnan(error):
        return _LEAST_GROWTH
    return np.clip(_SPARE_GROWTH * (error / tolerance) ** 2, _LEAST_GROWTH, _MOST_GROWTH)


def _least_useful_budget(game: Game, estimator: str, budget: int) -> int:
    if estimator == "exact":
        return budget
    if estimator == "kernel":
        return _EQUATIONS_PER_FEATURE_IN_FIRST_TRY * game.instance.n_features
    if estimator == "permutation" or (estimator == "auto" and game.cheap):
        return _WALKS_IN_FIRST_TRY * (game.instance.width if game.scorer.by_pair else game.instance.n_features)
    return 0
