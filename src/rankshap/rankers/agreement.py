"""Whether two scorings of the same pairs agree."""

import numpy as np

# Two float32 passes through a model, in other batches or runtimes, differ by less than this share of their scale.
FLOAT32_TOLERANCE = 1e-3
_FLOAT32_ROUNDING = 1e-6  # relative: a few times float32's precision


def float32_noise(scores: np.ndarray) -> float:
    """How far rounding alone may move one of these scores."""
    return _FLOAT32_ROUNDING * np.abs(scores).max()


def differ(first: np.ndarray, second: np.ndarray, unmasked: np.ndarray) -> bool:
    """Whether two scorings differ by more than float noise, on the scale of the unmasked scores."""
    allowed = FLOAT32_TOLERANCE * np.ptp(unmasked) or float32_noise(unmasked)
    return bool(np.any(np.abs(first - second) > allowed))
