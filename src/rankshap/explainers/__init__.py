"""One file for each method. An explainer is a function `(game, settings, **options) -> Attribution`."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rankshap.errors import InputError, OverBudget, Unsupported
from rankshap.estimators import can_be_refined
from rankshap.explainers.problem import Attribution, Settings, nothing_to_explain
from rankshap.explainers.traits import traits_of
from rankshap.games.budget import SMALLEST_CALIBRATED_BUDGET, default_budget, has_an_order, held_to
from rankshap.games.game import Game
from rankshap.registry import check_options, resolve

EXPLAINERS = {
    "random": f"{__name__}.controls:random",
    "exs": f"{__name__}.exs:exs",
    "ranklime": f"{__name__}.ranklime:ranklime",
    "rankingshap": f"{__name__}.shapley:rankingshap",
    "rankshap": f"{__name__}.shapley:rankshap",
    "deepshap": f"{__name__}.deepshap:deepshap",
    "exs-public": f"{__name__}.public_code:exs_public",
    "ranklime-public": f"{__name__}.public_code:ranklime_public",
    "occlusion": f"{__name__}.occlusion:occlusion",
    "greedy": f"{__name__}.greedy:greedy",
    "pointwise-shap": f"{__name__}.pointwise_shap:pointwise_shap",
    "integrated-gradients": f"{__name__}.integrated_gradients:integrated_gradients",
    "query-terms": f"{__name__}.controls:query_terms",
    "order-fit": f"{__name__}.controls:order_fit",
}
_EARLY_SHARES = (64, 8, 3)  # each early estimate has one in so many of the calls

# It takes a `Game`, `Settings` and its own options. A plug-in may return one bare value for each feature.
Explainer = Callable[..., Attribution | ArrayLike]
Method = str | Explainer


def find_method(method: Method) -> Explainer:
    return resolve("explainer", method, EXPLAINERS) if isinstance(method, str) else method


def is_control(name: str) -> bool:
    return name in EXPLAINERS and traits_of(find_method(name)).control


def find_explainer(method: Method, options: Mapping[str, object]) -> Explainer:
    explainer = find_method(method)
    check_options(f"explainer '{getattr(method, '__name__', method)}'", explainer, options, given=2)
    return explainer


def budget_for(game: Game, method: Method, settings: Settings) -> int:
    """The default budget of this method on this game."""
    estimates = traits_of(find_method(method)).estimates
    return default_budget(game, settings.estimator if estimates else None, settings.tolerance)


def early_budgets(game: Game, method: Method, settings: Settings) -> list[int]:
    """Those of the estimates that can be taken on the way to this one, from the first of its own ranker calls."""
    takes_estimator = traits_of(find_method(method)).estimates and settings.tolerance is None
    if not takes_estimator or not has_an_order(game) or game.cheap:
        return []
    if game.ranker and game.ranker.traits.paid:
        return []
    with held_to(game, settings.budget) as left:
        if not can_be_refined(game, settings.estimator, left):
            return []
    budgets = (settings.budget // share for share in _EARLY_SHARES)
    return [budget for budget in budgets if budget >= SMALLEST_CALIBRATED_BUDGET]


def attribute(game: Game, method: Method, settings: Settings, **options: object) -> Attribution:
    """Run an explainer, held to its budget.

    Args:
        game: the list and its ranker.
        method: a name in `EXPLAINERS`, an import path, or the function itself.
        settings: the budget, the seed and the estimator.
        **options: the method's own.

    Raises:
        OverBudget: if the explainer asks for more than the budget.
        Unsupported: if it does not suit this ranker or this kind of feature.
    """
    explainer = find_explainer(method, options)
    instance = game.instance
    name = getattr(method, "__name__", method)
    traits = traits_of(explainer)
    if traits.needs_words and instance.unit != "word":
        raise Unsupported(f"the explainer '{name}' works on words, not on {instance.unit}s")
    if instance.n_documents == 1:
        return nothing_to_explain(game, "One document has no order")
    if not instance.n_features:
        return nothing_to_explain(game, "The texts have no features")
    if not has_an_order(game):
        return nothing_to_explain(game, "The ranker gives all documents the same score")
    try:
        with held_to(game, settings.budget, traits.masks) as left:
            found = explainer(game, replace(settings, budget=left), **options)
    except OverBudget as error:
        raise OverBudget(f"the explainer '{name}' went over its budget of {settings.budget:,}: {error}") from error
    attribution = found if isinstance(found, Attribution) else Attribution(np.asarray(found, dtype=float))
    if attribution.values.shape != (instance.n_features,) or not np.isfinite(attribution.values).all():
        raise InputError(f"explainer '{name}' must give one finite number for each of {instance.n_features} features")
    return attribution
