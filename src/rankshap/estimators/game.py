"""What an estimator takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankshap.games.game import Game


@dataclass
class Estimate:
    """What an estimator gives.

    Attributes:
        values: Shapley values, by feature and payoff column.
        errors: their standard errors, in the same shape. NaN where they are not known.
        estimator: the name of the one that ran, which `auto` chooses.
        notes: what a reader of the explanation should know.
    """

    values: np.ndarray
    errors: np.ndarray
    estimator: str
    notes: tuple[str, ...] = ()


Estimator = Callable[[Game, int, int], Estimate]  # the game, the budget and the seed


class Moments:
    """The running mean and variance of equally shaped replicates, by Welford's method."""

    def __init__(self) -> None:
        self.count = 0
        self.mean = np.zeros(())
        self._squares = np.zeros(())

    def add(self, replicate: np.ndarray) -> None:
        self.count += 1
        gap = replicate - self.mean
        self.mean = self.mean + gap / self.count
        self._squares = self._squares + gap * (replicate - self.mean)

    @property
    def variance(self) -> np.ndarray:
        return self._squares / (self.count - 1) if self.count > 1 else np.full_like(self.mean, np.nan)
