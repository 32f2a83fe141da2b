"""What an explainer is given, and what it returns."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from rankshap.errors import InputError
from rankshap.estimators import ESTIMATORS
from rankshap.estimators.game import Estimate, Game
from rankshap.limits import check_limit, check_whole_number
from rankshap.registry import resolve


@dataclass(frozen=True)
class Settings:
    """What an explainer is told, besides the game.

    Attributes:
        budget: how many coalitions it may score, of which the unmasked list is one. Asking for more raises an error.
        seed: for everything that it draws. One seed must give one answer.
        estimator: how Shapley values are estimated, if it estimates any: "auto", "exact", "kernel", "permutation",
            "surrogate" or an import path.
        tolerance: it may stop once no standard error is larger.
    """

    budget: int
    seed: int = 0
    estimator: str = "auto"
    tolerance: float | None = None

    def __post_init__(self) -> None:
        self._keep_as_integer("budget", least=1)
        self._keep_as_integer("seed", least=0)
        if self.tolerance is not None and not (isinstance(self.tolerance, Real) and self.tolerance > 0):
            raise InputError(f"the tolerance must be a positive number, not {self.tolerance!r}")
        check_limit("budget", self.budget)
        resolve("estimator", self.estimator, ESTIMATORS)

    def _keep_as_integer(self, name: str, least: int) -> None:
        value = getattr(self, name)
        check_whole_number(f"the {name}", value, least=least)
        object.__setattr__(self, name, int(value))


@dataclass
class Attribution:
    """What an explainer returns. Only `values` is required.

    Attributes:
        values: one finite number for each of `game.instance.terms`.
        errors: their standard errors.
        by_document: by feature and document. A document's values of the kept features, added to its intercept, are
            the method's forecast of how high it stands.
        estimate: a Shapley method's values in every column of the payoff, which also explain single pairs.
        notes: what a reader of the explanation should know.
        base_value: what the empty coalition is worth.
        intercepts: by document, the forecast with no feature kept.
    """

    values: np.ndarray
    errors: np.ndarray | None = None
    by_document: np.ndarray | None = None
    estimate: Estimate | None = None
    notes: tuple[str, ...] = ()
    base_value: float = 0.0
    intercepts: np.ndarray | None = None

    @property
    def estimator(self) -> str:
        """The name of the estimator that ran, or "none"."""
        return self.estimate.estimator if self.estimate else "none"


def nothing_to_explain(game: Game, reason: str) -> Attribution:
    zeros = np.zeros((game.instance.n_features, game.payoff.width))
    by_document = zeros[:, game.payoff.document_columns]
    return Attribution(
        values=zeros[:, 0],
        errors=zeros[:, 0],
        by_document=by_document,
        estimate=Estimate(zeros, zeros, "none"),
        notes=(f"{reason}, so every attribution is 0.",),
    )
