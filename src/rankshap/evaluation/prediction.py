"""Whether an explanation foresees what the ranker does under masks that its explainer never saw."""

from typing import NamedTuple

import numpy as np

from rankshap.games.game import Game
from rankshap.measures.orders import mid_ranks, tau

CHANCES = (0.2, 0.5, 0.9)  # that a term is kept
MASKS_PER_CHANCE = 100
_MASK_STREAM = 2**63 - 25  # far from any seed that an explainer is likely to get
_DIGITS = 10


class PlayedMasks(NamedTuple):
    kept: np.ndarray  # by mask and feature
    scores: np.ndarray  # by background row, mask and document
    payoffs: np.ndarray  # by mask and payoff column


def play_masks(game: Game) -> dict[float, PlayedMasks]:
    """By chance. The masks depend on the number of features alone, so all explainers of a query share them."""
    features = game.instance.n_features
    draws = np.random.default_rng([_MASK_STREAM, features]).random((len(CHANCES), MASKS_PER_CHANCE, features))
    kept = draws < np.array(CHANCES)[:, None, None]
    stored = game.cached("prediction-masks", lambda: {"scores": game.scores(np.concatenate(kept))})
    by_chance = zip(CHANCES, kept, np.split(stored["scores"], len(CHANCES), axis=1))
    return {chance: PlayedMasks(masks, scores, game.mean_payoff(scores)) for chance, masks, scores in by_chance}


def value_prediction(played: PlayedMasks, values: np.ndarray, column: int) -> float:
    """Spearman's rho between the kept terms' summed attributions and the list's value; 0 if either never varies."""
    ranks = mid_ranks(np.stack([with_ties(played.kept @ values), with_ties(played.payoffs[:, column])]))
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else 0.0


def order_prediction(played: PlayedMasks, by_document: np.ndarray, intercepts: np.ndarray | None) -> float:
    """The mean tau between the masked order and the order by each document's summed values of the kept terms."""
    predicted = with_ties(played.kept @ by_document.astype(float) + (0 if intercepts is None else intercepts))
    return float(np.mean([tau(played.scores[:, mask], scores) for mask, scores in enumerate(predicted)]))


def with_ties(sums: np.ndarray, scale: float | None = None) -> np.ndarray:
    """Sums that are equal must tie, whatever order they were added in. `scale` is by default that of the largest."""
    return (sums / ((np.abs(sums).max() if scale is None else scale) or 1)).round(_DIGITS)
