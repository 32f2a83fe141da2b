"""Any Python function from a list of (query, document) pairs to their scores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankshap.rankers.base import Pair, Ranker, checked_scores


class FunctionRanker(Ranker):
    def __init__(self, function: Callable[[list[Pair]], Any], batch_size: int = 1024) -> None:
        self.function, self.batch_size = function, batch_size
        self.name = getattr(function, "__name__", type(function).__name__)

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> np.ndarray:
        parts = [inputs[start : start + self.batch_size] for start in range(0, len(inputs), self.batch_size)]
        scores = [checked_scores(self.name, self.function(part), len(part), part.__getitem__) for part in parts]
        return np.concatenate(scores)
