"""Which features to try first, where the budget does not pay for trying them all."""

import numpy as np

from rankshap.explainers.rounding import TIE_DECIMALS
from rankshap.games.game import Game
from rankshap.measures.orders import mid_ranks

_CELLS_AT_ONCE = 20_000_000  # of the coalitions in memory


def in_batches(features: np.ndarray, n_features: int) -> list[np.ndarray]:
    """Parts that are small enough to hold a coalition for each of their features."""
    return np.array_split(features, 1 + len(features) * n_features // _CELLS_AT_ONCE)


def in_query(game: Game) -> np.ndarray:
    return np.isin(np.arange(game.instance.n_features), getattr(game.instance, "query_features", []))


def promising_first(game: Game, seed: int) -> np.ndarray:
    """The query's terms, then the features whose presence goes most with or against the order. Ties go by seed."""
    ranks = mid_ranks(game.payoff.unmasked)[0]
    presence = game.instance.presence
    spread = np.ptp(presence, axis=0)
    link = np.abs((ranks - ranks.mean()) @ presence) / np.where(spread > 0, spread, 1)
    chance = np.random.default_rng(seed).random(game.instance.n_features)
    return np.lexsort([chance, -link.round(TIE_DECIMALS), ~in_query(game)])
