"""Errors for a ranker that gives other scores each time it is asked."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankshap.estimators.game import Estimate
from rankshap.features.instance import Instance
from rankshap.games.build import variant
from rankshap.games.game import Game
from rankshap.rankers.scorers import Scorer

_DRAWS = 8  # each repeats the whole estimate, so they are few
_WIDENING = 1.25  # about Student's t over the normal quantile, for so few draws


class _Noisier(Scorer):
    def __init__(self, scorer: Scorer, noise: float, rng: np.random.Generator) -> None:
        self._scorer = scorer
        self._noise = noise
        self._rng = rng

    def score_coalitions(self, instance: Instance, coalitions: np.ndarray) -> np.ndarray:
        return self._rng.normal(self._scorer.score_coalitions(instance, coalitions), self._noise)


def with_noise_in_errors(game: Game, found: Estimate, run: Callable[[Game], Estimate], seed: int) -> Estimate:
    """As much noise again is added to the cached scores. How far that moves the values shows how far the first did."""
    rng = np.random.default_rng([seed, _DRAWS])
    squares = np.zeros_like(found.values)
    for _ in range(_DRAWS):
        payoff = game.payoff_of(rng.normal(game.payoff.unmasked, game.noise))
        noisier = variant(game, game.instance, [_Noisier(scorer, game.noise, rng) for scorer in game.scorers], payoff)
        squares += (run(noisier).values - found.values) ** 2
    # Noise also smooths the game, which shrinks every value alike, so each takes a share of the mean shift too.
    variance = (squares + squares.mean(0)) / _DRAWS
    note = f"The ranker's scores vary by about {game.noise:.2g} from call to call. The errors include that."
    errors = np.sqrt(found.errors**2 + _WIDENING**2 * variance)
    return replace(found, errors=errors, notes=(*found.notes, note))
