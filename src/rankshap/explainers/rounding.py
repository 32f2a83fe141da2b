"""Float noise must neither pass for an effect nor settle a tie."""

import numpy as np

SMALLEST_EFFECT = 1e-13  # on a list's value, which is about 1: a few hundred times float64's precision
TIE_DECIMALS = 9  # merits that agree so far are equal, so the seed chooses between them on any hardware


def without_noise(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < SMALLEST_EFFECT, 0.0, values)
