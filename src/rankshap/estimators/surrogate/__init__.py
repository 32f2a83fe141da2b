"""Shapley values of the list game on networks that stand in for the ranker."""

from rankshap.errors import InputError, Unsupported
from rankshap.estimators.game import Estimate, Game
from rankshap.estimators.surrogate.of_lists import surrogate_of_lists
from rankshap.estimators.surrogate.of_pairs import surrogate_of_pairs

_SMALLEST_BUDGET = 3
_SMALLEST_CALIBRATED_BUDGET = 100


def surrogate(game: Game, budget: int, seed: int) -> Estimate:
    if game.instance.unit != "word":
        raise Unsupported(
            f"the surrogate estimator is for words; use 'permutation' or 'kernel' for {game.instance.unit}s"
        )
    if budget < _SMALLEST_BUDGET:
        raise InputError(f"the budget must leave at least {_SMALLEST_BUDGET} coalitions to score, not {budget}")
    route = surrogate_of_pairs if game.worlds[0].by_pair else surrogate_of_lists
    found = route(game, budget, seed)
    if budget + game.probing_coalitions < _SMALLEST_CALIBRATED_BUDGET:
        found.notes = (f"Below a budget of {_SMALLEST_CALIBRATED_BUDGET}, the errors are a rough guide only.",)
    return found
