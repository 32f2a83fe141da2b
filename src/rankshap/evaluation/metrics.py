"""Scores of one explanation. A metric is a function `(Trial) -> float`, and may state its traits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rankshap.errors import InputError
from rankshap.evaluation.prediction import CHANCES, order_prediction, value_prediction
from rankshap.evaluation.trial import TOP_TERMS, Trial, top_terms
from rankshap.explainers.traits import states
from rankshap.measures.orders import mid_ranks, tau
from rankshap.measures.payoff import GREM_COLUMN, TAU_COLUMN
from rankshap.registry import resolve

CURVE = (1, 3, 5, 7, 10)

Metric = Callable[[Trial], float]


@dataclass(frozen=True)
class MetricTraits:
    """What a metric states about itself, with `@states(MetricTraits(...))`.

    Attributes:
        label: its name in tables and figures.
        needs_repeat: whether it reads `Trial.repeat`, which costs a second explanation.
        needs_masks: whether it reads `Trial.masks`, whose scores all explainers share.
        needs_by_document: whether it reads `Trial.by_document`. It is NaN for a method that has none.
        points: further scores that come with it, named like `preservation@3`.
    """

    label: str
    lower_is_better: bool = False
    needs_repeat: bool = False
    needs_masks: bool = False
    needs_by_document: bool = False
    points: Mapping[float, Metric] = field(default_factory=dict)


def fidelity(reconstructed_scores: ArrayLike, ranker_scores: ArrayLike) -> float:
    """Kendall's tau-a between two lists of scores: a tied pair counts 0."""
    return float(tau(*_paired(reconstructed_scores, ranker_scores))[0])


def weighted_fidelity(reconstructed_scores: ArrayLike, ranker_scores: ArrayLike) -> float:
    """Each pair weighted by its distance in the reconstructed order; ties are broken at random, in expectation."""
    ranks = mid_ranks(np.stack(_paired(reconstructed_scores, ranker_scores)))
    k = ranks.shape[1]
    return float(12 * np.prod(ranks - (k + 1) / 2, axis=0).sum() / max(k**3 - k, 1))


def _paired(reconstructed_scores: ArrayLike, ranker_scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    first = np.asarray(reconstructed_scores, dtype=float)
    second = np.asarray(ranker_scores, dtype=float)
    if first.ndim != 1 or first.shape != second.shape or not len(first):
        raise InputError(f"expected two lists of scores of one length, not of shapes {first.shape} and {second.shape}")
    if np.isnan(first).any() or np.isnan(second).any():
        raise InputError("a score is NaN, so the list has no order")
    return first, second


def shared_top_terms(first: np.ndarray, second: np.ndarray, seed: int) -> float:
    ours = set(top_terms(first, TOP_TERMS, seed))
    theirs = set(top_terms(second, TOP_TERMS, seed + 1))
    return len(ours & theirs) / max(len(ours), len(theirs)) if ours or theirs else 1.0


@states(MetricTraits("Stability", needs_repeat=True))
def stability(trial: Trial) -> float:
    assert trial.repeat is not None
    return shared_top_terms(trial.values, trial.repeat, trial.seed)


def _of_reconstruction(label: str, compare: Callable[[ArrayLike, ArrayLike], float]) -> Metric:
    return states(MetricTraits(label))(lambda trial: compare(trial.reconstructed, trial.game.payoff.unmasked))


def _agreement(label: str, keep: bool) -> Metric:
    points = {float(count): partial(Trial.agreement, count=count, keep=keep) for count in CURVE}
    traits = MetricTraits(label, lower_is_better=not keep, points=points)
    return states(traits)(lambda trial: trial.agreement(TOP_TERMS, keep))


def _area(label: str, keep: bool) -> Metric:
    @states(MetricTraits(label, lower_is_better=not keep))
    def mean_height(trial: Trial) -> float:
        return float(np.trapezoid([trial.agreement(count, keep) for count in CURVE], CURVE) / np.ptp(CURVE))

    return mean_height


def _value_at(column: int, chance: float, trial: Trial) -> float:
    return value_prediction(trial.masks[chance], trial.values, column)


def _order_at(chance: float, trial: Trial) -> float:
    if trial.by_document is None:
        return np.nan
    return order_prediction(trial.masks[chance], trial.by_document, trial.intercepts)


def _prediction(label: str, score_at: Callable[[float, Trial], float], needs_by_document: bool = False) -> Metric:
    points = {chance: partial(score_at, chance) for chance in CHANCES}
    traits = MetricTraits(label, needs_masks=True, needs_by_document=needs_by_document, points=points)
    return states(traits)(lambda trial: float(np.mean([point(trial) for point in points.values()])))


METRICS: dict[str, Metric] = {
    "fidelity": _of_reconstruction("Fidelity", fidelity),
    "weighted_fidelity": _of_reconstruction("Weighted fidelity", weighted_fidelity),
    "preservation": _agreement("Preservation", keep=True),
    "deletion": _agreement("Deletion", keep=False),
    "preservation_area": _area("Preservation area", keep=True),
    "deletion_area": _area("Deletion area", keep=False),
    "prediction": _prediction("Prediction of NDCG", partial(_value_at, GREM_COLUMN)),
    "prediction_tau": _prediction("Prediction of tau", partial(_value_at, TAU_COLUMN)),
    "prediction_order": _prediction("Prediction of the order", _order_at, needs_by_document=True),
    "stability": stability,
}


def find_metric(name: str) -> Metric:
    return METRICS[name] if name in METRICS else resolve("metric", name, dict.fromkeys(METRICS, ""))


def metric_traits(name: str) -> MetricTraits:
    """Of a metric, or of one of its points."""
    whole, _, point = name.partition("@")
    traits = getattr(find_metric(whole), "traits", MetricTraits(whole))
    return replace(traits, label=f"{traits.label} at {point}", points={}) if point else traits


def evaluate(trial: Trial, metrics: Sequence[str]) -> dict[str, float]:
    """Each metric, and then their points."""
    scores = {name: float(find_metric(name)(trial)) for name in metrics}
    for name in metrics:
        scores |= {f"{name}@{at:g}": float(point(trial)) for at, point in metric_traits(name).points.items()}
    return scores
