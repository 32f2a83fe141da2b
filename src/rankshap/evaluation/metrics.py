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

CURVE = (1, 3, 5, 7, 10)  # numbers of top terms to keep or to delete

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
        description: a sentence that defines it in the report.
    """

    label: str
    lower_is_better: bool = False
    needs_repeat: bool = False
    needs_masks: bool = False
    needs_by_document: bool = False
    points: Mapping[float, Metric] = field(default_factory=dict)
    description: str = ""

    @property
    def needs_only_values(self) -> bool:
        """Then it can score the second seed's explanation too, of which only the attributions are kept."""
        return not (self.needs_repeat or self.needs_by_document)


def fidelity(reconstructed_scores: ArrayLike, ranker_scores: ArrayLike) -> float:
    """Kendall's tau-a between two lists of scores: a tied pair counts 0.

    Args:
        reconstructed_scores: each document's score by an explanation.
        ranker_scores: the same documents' scores by the ranker.

    Returns:
        A number from -1 to 1, which is 1 if both lists give the same order without ties.
    """
    return float(tau(*_paired(reconstructed_scores, ranker_scores))[0])


def weighted_fidelity(reconstructed_scores: ArrayLike, ranker_scores: ArrayLike) -> float:
    """Fidelity with each pair weighted by its distance in the reconstructed order.

    Without ties it is Spearman's rho. With them it is the expected value when they are broken at random.

    Args:
        reconstructed_scores: each document's score by an explanation.
        ranker_scores: the same documents' scores by the ranker.

    Returns:
        A number from -1 to 1, which is 1 if both lists give the same order without ties.
    """
    ranks = mid_ranks(np.stack(_paired(reconstructed_scores, ranker_scores)))
    documents = ranks.shape[1]
    if documents == 1:
        return 0.0
    covariance = np.prod(ranks - (documents + 1) / 2, axis=0).mean()
    variance_without_ties = (documents**2 - 1) / 12
    return float(covariance / variance_without_ties)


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


def _stability(trial: Trial) -> float:
    assert trial.repeat is not None
    return shared_top_terms(trial.values, trial.repeat, trial.seed)


def _of_reconstruction(label: str, compare: Callable[[ArrayLike, ArrayLike], float], description: str) -> Metric:
    traits = MetricTraits(label, description=description)
    return states(traits)(lambda trial: compare(trial.reconstructed, trial.game.payoff.unmasked))


def _agreement(label: str, keep: bool, description: str) -> Metric:
    points = {float(count): partial(Trial.agreement, count=count, keep=keep) for count in CURVE}
    traits = MetricTraits(label, lower_is_better=not keep, points=points, description=description)
    return states(traits)(lambda trial: trial.agreement(TOP_TERMS, keep))


def _area(label: str, keep: bool, description: str) -> Metric:
    @states(MetricTraits(label, lower_is_better=not keep, description=description))
    def mean_height(trial: Trial) -> float:
        return float(np.trapezoid([trial.agreement(count, keep) for count in CURVE], CURVE) / np.ptp(CURVE))

    return mean_height


def _value_at(column: int, chance: float, trial: Trial) -> float:
    return value_prediction(trial.masks[chance], trial.values, column)


def _order_at(chance: float, trial: Trial) -> float:
    if trial.by_document is None:
        return np.nan
    return order_prediction(trial.masks[chance], trial.by_document, trial.intercepts)


def _prediction(
    label: str, score_at: Callable[[float, Trial], float], description: str, needs_by_document: bool = False
) -> Metric:
    points = {chance: partial(score_at, chance) for chance in CHANCES}
    traits = MetricTraits(
        label, needs_masks=True, needs_by_document=needs_by_document, points=points, description=description
    )
    return states(traits)(lambda trial: float(np.mean([point(trial) for point in points.values()])))


_CURVE_ENDS = f"{CURVE[0]} to {CURVE[-1]}"
METRICS: dict[str, Metric] = {
    "fidelity": _of_reconstruction(
        "Fidelity",
        fidelity,
        "Give each document the summed attributions of the top terms that it holds. Fidelity is the tau between that "
        "order and the ranker's.",
    ),
    "weighted_fidelity": _of_reconstruction(
        "Weighted fidelity",
        weighted_fidelity,
        "Fidelity, with each two documents weighted by how far apart they stand.",
    ),
    "preservation": _agreement(
        "Preservation", True, "The tau between the ranker's order and its order when only the top terms are kept."
    ),
    "deletion": _agreement(
        "Deletion",
        False,
        "The tau between the ranker's order and its order when the top terms are deleted. Lower is better. It can "
        "stick at 0, since all documents may tie once the query is gone.",
    ),
    "preservation_area": _area("Preservation area", True, f"The mean of preservation over {_CURVE_ENDS} terms kept."),
    "deletion_area": _area("Deletion area", False, f"The mean of deletion over {_CURVE_ENDS} terms deleted."),
    "prediction": _prediction(
        "Prediction of NDCG",
        partial(_value_at, GREM_COLUMN),
        "Over random masks that no explainer saw, Spearman's correlation between the kept terms' summed attributions "
        "and the NDCG of the ranker's real order.",
    ),
    "prediction_tau": _prediction(
        "Prediction of tau",
        partial(_value_at, TAU_COLUMN),
        "Prediction of NDCG, with the tau to the unmasked order in place of NDCG. It favours RankingSHAP.",
    ),
    "prediction_order": _prediction(
        "Prediction of the order",
        _order_at,
        "Over random masks, the tau between the ranker's real order and the one that the explainer forecasts. It is "
        "empty for an explainer that has no values for single documents.",
        needs_by_document=True,
    ),
    "stability": states(
        MetricTraits("Stability", needs_repeat=True, description="The share of the top terms that two seeds agree on.")
    )(_stability),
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
