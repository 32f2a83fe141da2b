"""Scores of one explanation. A metric is a function `(Trial) -> float`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankshap.errors import InputError
from rankshap.games.game import Game
from rankshap.measures.orders import mid_ranks, tau
from rankshap.registry import resolve

TOP_TERMS = 7
CURVE = (1, 3, 5, 7, 10)


def fidelity(reconstructed_scores: Any, ranker_scores: Any) -> float:
    """Kendall's tau-a between two lists of scores: a tied pair counts 0."""
    return float(tau(*_paired(reconstructed_scores, ranker_scores))[0])


def weighted_fidelity(reconstructed_scores: Any, ranker_scores: Any) -> float:
    """Each pair weighted by its distance in the reconstructed order; ties are broken at random, in expectation."""
    ranks = mid_ranks(np.stack(_paired(reconstructed_scores, ranker_scores)))
    k = ranks.shape[1]
    return float(12 * np.prod(ranks - (k + 1) / 2, axis=0).sum() / max(k**3 - k, 1))


def _paired(reconstructed_scores: Any, ranker_scores: Any) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.asarray(reconstructed_scores, dtype=float), np.asarray(ranker_scores, dtype=float)
    if first.ndim != 1 or first.shape != second.shape or not len(first):
        raise InputError(f"expected two lists of scores of one length, not of shapes {first.shape} and {second.shape}")
    if np.isnan(first).any() or np.isnan(second).any():
        raise InputError("a score is NaN, so the list has no order")
    return first, second


def top_terms(values: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The features of largest absolute attribution: never a zero, and ties by seed."""
    shuffled = np.random.default_rng([seed, len(values)]).permutation(len(values))
    best = shuffled[np.argsort(-np.abs(values[shuffled]), kind="stable")[:count]]
    return best[values[best] != 0]


@dataclass
class Trial:
    """An explanation to score. `repeat` is the same explainer's under the next seed."""

    game: Game
    values: np.ndarray
    seed: int = 0
    repeat: np.ndarray | None = None

    def top(self, count: int = TOP_TERMS) -> np.ndarray:
        return top_terms(self.values, count, self.seed)

    def reconstruct(self, count: int = TOP_TERMS, features: np.ndarray | None = None) -> np.ndarray:
        top = self.top(count)
        parts = (self.game.instance.presence if features is None else features)[:, top] * self.values[top]
        # Sums that are equal must tie, whatever order they were added in.
        return (parts.sum(1) / (np.abs(parts).max(initial=0) or 1)).round(10)

    @cached_property
    def reconstructed(self) -> np.ndarray:
        return self.reconstruct()

    def agreement(self, count: int, keep: bool) -> float:
        """Tau between the unmasked order and the ranker's order with only, or without, the top terms."""
        coalition = np.full((1, len(self.values)), not keep)
        coalition[0, self.top(count)] = keep
        return float(tau(self.game.scores(coalition)[:, 0], self.game.payoff.unmasked).mean())


def shared_top_terms(first: np.ndarray, second: np.ndarray, seed: int) -> float:
    ours, theirs = set(top_terms(first, TOP_TERMS, seed)), set(top_terms(second, TOP_TERMS, seed + 1))
    return len(ours & theirs) / max(len(ours), len(theirs)) if ours or theirs else 1.0


def stability(trial: Trial) -> float:
    assert trial.repeat is not None
    return shared_top_terms(trial.values, trial.repeat, trial.seed)


Metric = Callable[[Trial], float]
METRICS: dict[str, Metric] = {
    "fidelity": lambda trial: fidelity(trial.reconstructed, trial.game.payoff.unmasked),
    "weighted_fidelity": lambda trial: weighted_fidelity(trial.reconstructed, trial.game.payoff.unmasked),
    "preservation": lambda trial: trial.agreement(TOP_TERMS, keep=True),
    "deletion": lambda trial: trial.agreement(TOP_TERMS, keep=False),
    "stability": stability,
}
LOWER_IS_BETTER = ("deletion",)


def find_metric(name: str) -> Metric:
    return METRICS[name] if name in METRICS else resolve("metric", name, dict.fromkeys(METRICS, ""))


def evaluate(trial: Trial, metrics: Sequence[str]) -> dict[str, float]:
    """Preservation and deletion come with their curves, named like `preservation@3`."""
    scores = {name: float(find_metric(name)(trial)) for name in metrics}
    for name, keep in [("preservation", True), ("deletion", False)]:
        if name in metrics:
            scores |= {f"{name}@{count}": trial.agreement(count, keep) for count in CURVE}
    return scores
