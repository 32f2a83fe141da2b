"""Whether two scorings of the same pairs agree."""

import numpy as np

_SHARE_OF_SPREAD = 1e-3  # a smaller difference is float noise
_FLOAT32_NOISE = 1e-6


def differ(first: np.ndarray, second: np.ndarray, unmasked: np.ndarray) -> bool:
    """Whether two scorings differ by more than float noise, on the scale of the unmasked scores."""
    allowed = _SHARE_OF_SPREAD * np.ptp(unmasked) or _FLOAT32_NOISE * np.abs(unmasked).max()
    return bool(np.any(np.abs(first - second) > allowed))
