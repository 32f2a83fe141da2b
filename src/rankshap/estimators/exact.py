"""Shapley values from every coalition."""

import numpy as np
from scipy.special import comb

from rankshap.errors import InputError
from rankshap.estimators.game import Estimate, Game
from rankshap.games.budget import is_exact_within

_COALITIONS_AT_ONCE = 4096


def coalitions_numbered(numbers: np.ndarray, n_features: int) -> np.ndarray:
    return (numbers[:, None] >> np.arange(n_features)) & 1 == 1


def shapley_weights(coalitions: np.ndarray) -> np.ndarray:
    """By feature and coalition, the weight of the coalition's value in the feature's Shapley value."""
    m = coalitions.shape[1]
    others = coalitions.sum(1, keepdims=True) - coalitions
    return (np.where(coalitions, 1, -1) / (m * comb(m - 1, np.arange(m)))[others]).T


def exact(game: Game, budget: int, seed: int = 0) -> Estimate:
    m = game.instance.n_features
    if not is_exact_within(m, budget):
        raise InputError(f"exact values for {m} features need a budget of 2^{m}, not {budget:,}")
    values = np.zeros((m, game.payoff.width))
    for start in range(1, 2**m - 1, _COALITIONS_AT_ONCE):
        coalitions = coalitions_numbered(np.arange(start, min(start + _COALITIONS_AT_ONCE, 2**m - 1)), m)
        values += shapley_weights(coalitions) @ (game.payoffs(coalitions) - game.empty_payoff)
    values += (game.full_payoff - game.empty_payoff) / max(m, 1)
    return Estimate(values, np.zeros_like(values), "exact")
