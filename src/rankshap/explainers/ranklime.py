"""RankLIME (Chowdhury, Rahimi and Allan 2023): a linear ranker fitted to the ranker's order under each coalition."""

from collections.abc import Callable

import numpy as np
import scipy.sparse

from rankshap.estimators.adam import Adam, adam_step, bias_correction
from rankshap.estimators.kernel import scored_sample
from rankshap.explainers.listwise import LOSSES
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import ExplainerTraits, states
from rankshap.games.game import Game
from rankshap.registry import choose

Gradient = Callable[[np.ndarray, np.ndarray], np.ndarray]

# Chosen on DL 2019 for the best agreement with the ranker on held-out coalitions.
STEPS = 300
RATE = 0.15
PENALTY = 0.01

_ADAM = Adam(mean_memory=0.9, square_memory=0.99, epsilon=1e-5)
# A loss compares every two documents of a list, so long lists come in smaller batches to keep a step's time level.
_PAIRS_PER_STEP = 160_000
_LARGEST_BATCH = 128


@states(ExplainerTraits(design="kernel"))
def ranklime(game: Game, settings: Settings, loss: str = "neuralndcg") -> Attribution:
    """The weights of a linear ranker that orders the masked lists as the ranker does.

    Args:
        game: the list and its ranker.
        settings: the budget and the seed.
        loss: "neuralndcg", "approxndcg", "listnet" or "ranknet".
    """
    return fit_linear_ranker(game, settings, choose("RankLIME loss", loss, LOSSES))


def fit_linear_ranker(game: Game, settings: Settings, gradient_of: Gradient) -> Attribution:
    """Adam on batches of coalitions, drawn by their kernel weight."""
    sample, by_background, _ = scored_sample(game, settings.budget, settings.seed)
    n_documents = game.instance.n_documents
    features = game.instance.presence
    units = _units(features)
    matrix = scipy.sparse.csr_array((features / units).astype(np.float32))
    transposed = matrix.T.tocsr()
    scores = by_background.reshape(-1, n_documents)
    spreads = np.ptp(scores, axis=1)
    chances = np.tile(sample.weights, len(by_background)) * (spreads > 0)  # a list that ties throughout has no order
    if not chances.any():
        return Attribution(np.zeros(game.instance.n_features))

    batch = int(np.clip(_PAIRS_PER_STEP // n_documents**2, 1, _LARGEST_BATCH))
    draws = np.random.default_rng(settings.seed).choice(len(chances), (STEPS, batch), p=chances / chances.sum())
    weights = np.zeros(game.instance.n_features, np.float32)
    mean = np.zeros_like(weights)
    square = np.zeros_like(weights)
    for rows, rate in zip(draws, _learning_rates()):
        kept = sample.coalitions[rows % len(sample.coalitions)]
        relevance = (scores[rows] - scores[rows].min(1, keepdims=True)) / spreads[rows, None]
        predicted = np.ascontiguousarray((matrix @ (kept * weights).T).T)
        by_score = gradient_of(predicted, relevance.astype(np.float32))
        gradient = ((transposed @ by_score.T).T * kept).mean(0) + PENALTY * weights
        change, mean, square = adam_step(_ADAM, gradient, mean, square, rate)
        weights = weights - change
    values = weights / units
    return Attribution(values, by_document=values[:, None] * features.T)


def _units(features: np.ndarray) -> np.ndarray:
    """Each column's range, so that one rate and one penalty suit a table's columns as they suit words."""
    if np.all(features == features.astype(bool)):
        return np.ones(features.shape[1])
    ranges = np.ptp(features, axis=0)
    return np.where(ranges > 0, ranges, 1.0)


def _learning_rates() -> np.ndarray:
    """They fall in a straight line to 0."""
    step = np.arange(1, STEPS + 1)
    return (RATE * (1 - step / STEPS) * bias_correction(_ADAM, step)).astype(np.float32)
