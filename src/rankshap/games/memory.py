"""Work that several explainers share, within one process or through the workflow's files."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass
class Memory:
    """Takes from `stored` what has been computed before, and counts its calls and seconds as borrowed."""

    stored: Mapping[str, np.ndarray] = field(default_factory=dict)
    prefix: str = ""
    computed: Arrays = field(default_factory=dict)
    borrowed_calls: int = 0
    borrowed_seconds: float = 0.0

    def cached(self, name: str, compute: Callable[[], Arrays], count_calls: Callable[[], int]) -> Arrays:
        key = f"{self.prefix}/{name}"
        if f"{key}/cost" in self.computed:
            return _parts(self.computed, key)
        if f"{key}/cost" in self.stored:
            calls, seconds = self.stored[f"{key}/cost"]
            self.borrowed_calls += int(calls)
            self.borrowed_seconds += float(seconds)
            return _parts(self.stored, key)
        calls_before = count_calls()
        started = time.process_time()
        arrays = compute()
        cost = np.array([count_calls() - calls_before, time.process_time() - started])
        parts = {**arrays, "cost": cost, "parts": np.array([*arrays])}
        self.computed |= {f"{key}/{part}": array for part, array in parts.items()}
        return arrays


def _parts(source: Mapping[str, np.ndarray], key: str) -> Arrays:
    return {str(part): source[f"{key}/{part}"] for part in source[f"{key}/parts"]}
