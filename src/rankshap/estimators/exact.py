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
    n_features = coalitions.shape[1]
    others = coalitions.sum(1, keepdims=True) - coalitions
    # A size has the weight 1 / n, which its coalitions share.
    divisors = n_features * comb(n_features - 1, np.arange(n_features))
    return (np.where(coalitions, 1, -1) / divisors[others]).T


def exact(game: Game, budget: int, seed: int = 0) -> Estimate:
    n_features = game.instance.n_features
    if not is_exact_within(n_features, budget):
        raise InputError(f"exact values for {n_features} features need a budget of 2^{n_features}, not {budget:,}")
    values = np.zeros((n_features, game.payoff.width))
    full = 2**n_features - 1  # its number. Its payoff is known, as is that of the empty coalition, number 0.
    for start in range(1, full, _COALITIONS_AT_ONCE):
        numbers = np.arange(start, min(start + _COALITIONS_AT_ONCE, full))
        coalitions = coalitions_numbered(numbers, n_features)
        values += shapley_weights(coalitions) @ (game.payoffs(coalitions) - game.empty_payoff)
    values += (game.full_payoff - game.empty_payoff) / max(n_features, 1)
    return Estimate(values, np.zeros_like(values), "exact")
