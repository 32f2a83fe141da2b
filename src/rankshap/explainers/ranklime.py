"""RankLIME (Chowdhury, Rahimi and Allan 2023): a linear ranker fitted to the ranker's order under each coalition."""

from collections.abc import Callable

import numpy as np
import scipy.sparse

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
_PAIRS_PER_STEP = 160_000


@states(ExplainerTraits(design="kernel"))
def ranklime(game: Game, settings: Settings, loss: str = "neuralndcg") -> Attribution:
    return fit_linear_ranker(game, settings, choose("RankLIME loss", loss, LOSSES))


def fit_linear_ranker(game: Game, settings: Settings, gradient_of: Gradient) -> Attribution:
    """Adam on batches of coalitions, drawn by their kernel weight."""
    sample, by_background, _ = scored_sample(game, settings.budget, settings.seed)
    k = game.instance.n_documents
    features = game.instance.presence
    units = np.ptp(features, axis=0) if np.any(features != features.astype(bool)) else np.ones(features.shape[1])
    units = np.where(units > 0, units, 1.0)
    matrix = scipy.sparse.csr_array((features / units).astype(np.float32))
    transposed = matrix.T.tocsr()
    scores = by_background.reshape(-1, k)
    spreads = np.ptp(scores, axis=1)
    chances = np.tile(sample.weights, len(by_background)) * (spreads > 0)  # a list that ties throughout has no order
    weights, moment, scale = np.zeros((3, game.instance.n_features), np.float32)
    if not chances.any():
        return Attribution(weights.astype(float))
    batch = int(np.clip(_PAIRS_PER_STEP // k**2, 1, 128))
    draws = np.random.default_rng(settings.seed).choice(len(chances), (STEPS, batch), p=chances / chances.sum())
    for step, rows in enumerate(draws, 1):
        kept = sample.coalitions[rows % len(sample.coalitions)]
        relevance = ((scores[rows] - scores[rows].min(1, keepdims=True)) / spreads[rows, None]).astype(np.float32)
        by_score = gradient_of(np.ascontiguousarray((matrix @ (kept * weights).T).T), relevance)
        gradient = ((transposed @ by_score.T).T * kept).mean(0) + PENALTY * weights
        moment = 0.9 * moment + 0.1 * gradient
        scale = 0.99 * scale + 0.01 * gradient**2
        rate = RATE * (1 - step / STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights = weights - rate * moment / (np.sqrt(scale) + 1e-5)
    values = weights / units
    return Attribution(values, by_document=values[:, None] * features.T)
