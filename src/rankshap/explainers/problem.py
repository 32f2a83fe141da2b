"""What an explainer is given, and what it returns."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from rankshap.errors import InputError
from rankshap.estimators import ESTIMATORS
from rankshap.estimators.game import Estimate, Game
from rankshap.limits import check_limit
from rankshap.registry import resolve


@dataclass(frozen=True)
class Settings:
    budget: int
    seed: int = 0
    estimator: str = "auto"
    tolerance: float | None = None

    def __post_init__(self) -> None:
        for name, least in [("budget", 1), ("seed", 0)]:
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < least:
                raise InputError(f"the {name} must be a whole number of at least {least}, not {value!r}")
            object.__setattr__(self, name, int(value))
        if self.tolerance is not None and not (isinstance(self.tolerance, Real) and self.tolerance > 0):
            raise InputError(f"the tolerance must be a positive number, not {self.tolerance!r}")
        check_limit("budget", self.budget)
        resolve("estimator", self.estimator, ESTIMATORS)


@dataclass
class Attribution:
    """One value for each of `game.instance.terms`.

    `by_document` is by feature and document. A document's values of the kept features, added to its intercept,
    are the method's forecast of how high it stands.
    """

    values: np.ndarray
    errors: np.ndarray | None = None
    by_document: np.ndarray | None = None
    estimate: Estimate | None = None
    notes: tuple[str, ...] = ()
    base_value: float = 0.0  # of the empty coalition
    intercepts: np.ndarray | None = None

    @property
    def estimator(self) -> str:
        return self.estimate.estimator if self.estimate else "none"


def nothing_to_explain(game: Game, reason: str) -> Attribution:
    zeros = np.zeros((game.instance.n_features, game.payoff.width))
    by_document = zeros[:, game.payoff.document_columns]
    return Attribution(
        zeros[:, 0],
        zeros[:, 0],
        by_document,
        Estimate(zeros, zeros, "none"),
        (f"{reason}, so every attribution is 0.",),
    )
