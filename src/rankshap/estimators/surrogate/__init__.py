"""Shapley values of the list game on networks that stand in for the ranker."""

from rankshap.errors import InputError, Unsupported
from rankshap.estimators.game import Estimate, Game
from rankshap.estimators.surrogate.of_lists import surrogate_of_lists
from rankshap.estimators.surrogate.of_pairs import surrogate_of_pairs
from rankshap.games.budget import SMALLEST_CALIBRATED_BUDGET

_SMALLEST_BUDGET = 3  # the empty and the full coalition, and one to learn from
_SMALLEST_CALIBRATED_FOR_LISTS = 100


def surrogate(game: Game, budget: int, seed: int) -> Estimate:
    if game.instance.unit != "word":
        raise Unsupported(
            f"the surrogate estimator is for words; use 'permutation' or 'kernel' for {game.instance.unit}s"
        )
    if budget < _SMALLEST_BUDGET:
        raise InputError(f"the budget must leave at least {_SMALLEST_BUDGET} coalitions to score, not {budget}")
    if game.scorer.by_pair:
        found = surrogate_of_pairs(game, budget, seed)
        smallest = SMALLEST_CALIBRATED_BUDGET
    else:
        found = surrogate_of_lists(game, budget, seed)
        smallest = _SMALLEST_CALIBRATED_FOR_LISTS
    if budget + game.probing_coalitions < smallest:
        found.notes = (f"Below a budget of {smallest}, the errors are a rough guide only.",)
    return found
