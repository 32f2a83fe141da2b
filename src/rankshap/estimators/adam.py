"""Adam (Kingma and Ba 2015) in float32. One step serves whole arrays in Python and single weights in compiled code."""

from typing import NamedTuple, TypeVar

import numpy as np
from numba.extending import register_jitable

Floats = TypeVar("Floats", np.ndarray, np.float32)


class Adam(NamedTuple):
    """Its settings.

    Attributes:
        mean_memory: the share of the gradient's running mean that a step keeps. The paper's beta 1.
        square_memory: the same for its running square. The paper's beta 2.
        epsilon: added to the root of that square.
        least_square: added to the square at each step, where it would otherwise fade into slow denormal numbers.
    """

    mean_memory: float
    square_memory: float
    epsilon: float
    least_square: float = 0.0


def bias_correction(adam: Adam, step: np.ndarray) -> np.ndarray:
    """For steps from 1, the factor on the learning rate that makes up for the moments' start at zero."""
    return (1 - adam.square_memory**step) ** 0.5 / (1 - adam.mean_memory**step)


@register_jitable(inline="always")
def adam_step(
    adam: Adam, gradient: Floats, mean: Floats, square: Floats, rate: np.float32
) -> tuple[Floats, Floats, Floats]:
    """What to subtract from the weights, and the two new moments. `rate` includes the bias correction."""
    mean = np.float32(adam.mean_memory) * mean + np.float32(1 - adam.mean_memory) * gradient
    fresh_square = np.float32(1 - adam.square_memory) * (gradient * gradient)
    square = np.float32(adam.square_memory) * square + fresh_square + np.float32(adam.least_square)
    return rate * mean / (np.sqrt(square) + np.float32(adam.epsilon)), mean, square
