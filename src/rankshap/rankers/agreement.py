"""Whether two scorings of the same pairs agree."""

import numpy as np

# Two float32 passes through a model, in other batches or runtimes, differ by less than this share of their scale.
FLOAT32_TOLERANCE = 1e-3
_SIZE_TOLERANCE = 1e-5  # relative, for scores whose range is small beside their size
_FLOAT32_ROUNDING = 1e-6  # relative: a few times float32's precision


def float32_noise(scores: np.ndarray) -> float:
    """How far rounding alone may move one of these scores."""
    return _FLOAT32_ROUNDING * np.abs(scores).max()


def reproduces(scores: np.ndarray, expected: np.ndarray) -> bool:
    """Whether these could be the expected scores, from another batch, runtime or machine. NaN never is."""
    return np.allclose(scores, expected, rtol=_SIZE_TOLERANCE, atol=FLOAT32_TOLERANCE * np.ptp(expected))


def differ(first: np.ndarray, second: np.ndarray, unmasked: np.ndarray) -> bool:
    """Whether two scorings differ by more than float noise, on the scale of the unmasked scores."""
    allowed = FLOAT32_TOLERANCE * np.ptp(unmasked) or float32_noise(unmasked)
    return bool(np.any(np.abs(first - second) > allowed))
