"""Occlusion: what deleting one feature from the whole instance does."""

from collections.abc import Callable

import numpy as np

from rankshap.estimators.budgeted import BudgetedGame
from rankshap.explainers.candidates import in_batches, promising_first
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.rounding import SMALLEST_EFFECT, without_noise
from rankshap.games.game import Game
from rankshap.measures.payoff import GREM_COLUMN
from rankshap.registry import choose

_TIE_BREAK = 1e-3  # small, so that the effect on the gaps ranks only the features that leave the value as it is

EFFECTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "both": lambda on_value, on_gaps: np.where(np.abs(on_value) > SMALLEST_EFFECT, on_value, _TIE_BREAK * on_gaps),
    "value": lambda on_value, on_gaps: on_value,
    "gaps": lambda on_value, on_gaps: on_gaps,
}


def occlusion(game: Game, settings: Settings, effect: str = "both") -> Attribution:
    """What deleting each feature, and no other, costs.

    Args:
        game: the list and its ranker.
        settings: the budget, and the seed that settles ties.
        effect: that on the list's "value", or that on the "gaps" between the scores. The first explains much better,
            so "both" uses the gaps only to rank the features that leave the value as it is.
    """
    pick = choose("effect of occlusion", effect, EFFECTS)
    n_features = game.instance.n_features
    unmasked = game.payoff.unmasked
    budgeted = BudgetedGame(game, settings.budget)
    on_value = np.zeros(n_features)
    drops = np.zeros((n_features, game.instance.n_documents))
    order = promising_first(game, settings.seed)
    tried = 0
    for features in in_batches(order, n_features):
        without = np.arange(n_features) != features[:, None]
        is_affordable = budgeted.prices(without).cumsum() <= budgeted.left
        scores = budgeted.scores(without[is_affordable])
        on_value[features[is_affordable]] = (game.full_payoff - game.mean_payoff(scores))[:, GREM_COLUMN]
        drops[features[is_affordable]] = (unmasked - scores).mean(0)
        tried += is_affordable.sum()
        if not is_affordable.all():
            break
    values = pick(on_value, _on_gaps(game, drops))
    note = f"The budget paid for deleting {tried} of the {n_features} {game.instance.unit}s. The others get 0."
    return Attribution(
        without_noise(values),
        by_document=drops,
        notes=(note,) if tried < n_features else (),
        intercepts=unmasked - drops.sum(0),
    )


def _on_gaps(game: Game, drops: np.ndarray) -> np.ndarray:
    """The share of the gaps that is lost, in the list's units: to lose them all costs what a tie of all costs."""
    payoff = game.payoff
    gaps = payoff.unmasked - payoff.unmasked.mean()
    cost_of_a_tie = np.sort(payoff.gains)[::-1] @ (payoff.discounts - payoff.discounts.mean())
    share_lost = (drops - drops.mean(1, keepdims=True)) @ gaps / (gaps @ gaps or 1)
    return share_lost * cost_of_a_tie
