"""The GREM family: a list's value is the sum of gain(relevance) * discount(position)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import regex

from rankshap.errors import InputError
from rankshap.registry import choose, resolve, unknown

Curve = Callable[[np.ndarray], np.ndarray]

_LEAST_RELEVANT = 0.5  # for precision: the upper half of the scaled scores, or any positive grade

GAINS: dict[str, Curve] = {
    "linear": lambda relevance: relevance,
    "exponential": lambda relevance: np.exp2(relevance) - 1,
    "best": lambda relevance: (relevance == relevance.max()).astype(float),
}
DISCOUNTS: dict[str, Curve] = {
    "none": np.ones_like,
    "log": lambda position: 1 / np.log2(position + 1),
    "reciprocal": lambda position: 1 / position,
}


@dataclass(frozen=True)
class GREM:
    """What an order is worth: the sum over its positions of gain(relevance) x discount(position). The default is NDCG.

    Attributes:
        gain: "linear", "exponential", "best", an import path, or a function of an array of relevances. It must not
            fall as relevance rises.
        discount: "log", "reciprocal", "none", an import path, or a function of an array of positions from 1. It must
            not be negative or rise with the position.
        cutoff: positions past it count for nothing.
        normalise: whether to divide by the value of the best order.

    Example:
        >>> GREM(gain="exponential", cutoff=5)
    """

    gain: str | Curve = "linear"
    discount: str | Curve = "log"
    cutoff: int | None = None
    normalise: bool = True

    def __post_init__(self) -> None:
        _curve("gain", self.gain, GAINS)
        _curve("discount", self.discount, DISCOUNTS)
        if self.cutoff is not None and self.cutoff < 1:
            raise InputError(f"a cut-off must be at least 1, not {self.cutoff}")
        if self.discount == "none" and self.cutoff is None:
            raise InputError("CG without a cut-off is the same for every order: give one, as in cg@3")

    def discounts(self, size: int) -> np.ndarray:
        """Each position's discount, from the top.

        Args:
            size: the number of documents.
        """
        positions = np.arange(1.0, size + 1)
        discounts = _apply("discount", _curve("discount", self.discount, DISCOUNTS), positions)
        discounts = np.where(positions <= (self.cutoff or size), discounts, 0.0)
        if np.any(np.diff(discounts) > 0) or discounts[-1] < 0:
            raise InputError("a discount must not be negative or rise with the position")
        return discounts

    def gains(self, relevance: np.ndarray) -> np.ndarray:
        """Each document's gain, divided by the best order's value if the measure is normalised.

        Args:
            relevance: one number for each document.
        """
        gains = _apply("gain", _curve("gain", self.gain, GAINS), relevance)
        if np.any(np.diff(gains[np.argsort(relevance)]) < 0):
            raise InputError("a gain must not fall as relevance rises")
        ideal = np.sort(gains)[::-1] @ self.discounts(len(gains))
        return gains / abs(ideal) if self.normalise and ideal else gains

    def describe(self) -> dict[str, object]:
        """The fields, as saved results record them."""
        return {key: getattr(value, "__name__", value) for key, value in vars(self).items()}


MEASURES: dict[str, Callable[[int | None], GREM]] = {
    "ndcg": lambda cutoff: GREM(cutoff=cutoff),
    "ndcg-exponential": lambda cutoff: GREM("exponential", cutoff=cutoff),
    "dcg": lambda cutoff: GREM(cutoff=cutoff, normalise=False),
    "cg": lambda cutoff: GREM(discount="none", cutoff=cutoff, normalise=False),
    "rr": lambda cutoff: GREM("best", "reciprocal", cutoff, normalise=False),
    "precision": lambda cutoff: _precision(cutoff),
}


def _precision(cutoff: int | None) -> GREM:
    if cutoff is None:
        raise InputError("precision needs a cut-off, as in precision@3")

    def relevant_share(relevance: np.ndarray) -> np.ndarray:
        return (relevance >= _LEAST_RELEVANT) / cutoff

    return GREM(relevant_share, "none", cutoff, normalise=False)


def make_measure(measure: GREM | str | dict) -> GREM:
    """Find a measure by its name.

    Args:
        measure: a name such as "ndcg", "ndcg@5" or "precision@3"; a `GREM`'s fields; or the `GREM` itself.
    """
    if isinstance(measure, GREM):
        return measure
    if isinstance(measure, dict):
        return GREM(**measure)
    parsed = regex.fullmatch(r"([^@]+)(?:@(\d+))?", measure.lower())
    if parsed is None:
        raise unknown("measure", measure, MEASURES)
    name, cutoff = parsed.groups()
    build = choose("measure", name, MEASURES)
    return build(int(cutoff) if cutoff else None)


def scaled(scores: np.ndarray, by: np.ndarray | None = None) -> np.ndarray:
    """Scores on the scale that takes the lowest of `by` to 0 and the highest to 1."""
    by = scores if by is None else by
    return (scores - by.min()) / (np.ptp(by) or 1.0)


def _curve(kind: str, curve: str | Curve, options: dict[str, Curve]) -> Curve:
    if not isinstance(curve, str):
        return curve
    return resolve(kind, curve, {}) if ":" in curve else choose(kind, curve, options)


def _apply(kind: str, curve: Curve, points: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        values = np.asarray(curve(points), dtype=float)
    if values.shape != points.shape or not np.isfinite(values).all():
        raise InputError(f"the {kind} must give one finite number for each of {points[:5].tolist()}...")
    return values
