"""Scores as normal quantiles, which keep every order and suit a regression whatever the ranker's scale."""

import numpy as np
from scipy.special import ndtri

_KNOTS = 256  # few, so that float noise that swaps two neighbours moves no target by a whole rank
_CELLS = 1 << 14  # of the table that turns a prediction back into a score, which is quicker than interpolating


class QuantileTransform:
    def __init__(self, scores: np.ndarray) -> None:
        values, counts = np.unique(scores, return_counts=True)
        quantiles = ndtri((np.cumsum(counts) - counts / 2) / len(scores))
        knots = np.unique(np.searchsorted(quantiles, np.linspace(quantiles[0], quantiles[-1], _KNOTS)))
        knots = np.union1d(knots, np.flatnonzero(counts > len(scores) / _KNOTS))
        self._values = values[knots]
        self._quantiles = quantiles[knots]
        seen = self.of_scores(values)
        self._low = seen[0]
        self._step = (np.ptp(seen) or 1.0) / (_CELLS - 1)
        grid = self._low + self._step * np.arange(_CELLS)
        nearest = np.searchsorted((seen[1:] + seen[:-1]) / 2, grid)
        self._scores = np.where(counts[nearest] > 1, values[nearest], np.interp(grid, self._quantiles, self._values))

    def of_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self._values, self._quantiles)

    def to_scores(self, predictions: np.ndarray) -> np.ndarray:
        """A prediction that is nearest to a score seen more than once becomes that score, so that ties stay ties."""
        cells = (predictions - np.float32(self._low)) / np.float32(self._step) + np.float32(0.5)
        return self._scores.take(cells.astype(np.int32), mode="clip")
