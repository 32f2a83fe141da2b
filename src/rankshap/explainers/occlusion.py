"""Occlusion: what deleting one feature from the whole instance does."""

from collections.abc import Callable

import numpy as np

from rankshap.estimators.budgeted import BudgetedGame
from rankshap.explainers.candidates import promising_first
from rankshap.explainers.problem import Attribution, Settings
from rankshap.games.game import Game
from rankshap.measures.payoff import GREM_COLUMN
from rankshap.registry import choose

_CELLS_AT_ONCE = 20_000_000
_ROUNDING = 1e-13
_TIE_BREAK = 1e-3

EFFECTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "both": lambda on_value, on_gaps: np.where(np.abs(on_value) > _ROUNDING, on_value, _TIE_BREAK * on_gaps),
    "value": lambda on_value, on_gaps: on_value,
    "gaps": lambda on_value, on_gaps: on_gaps,
}


def occlusion(game: Game, settings: Settings, effect: str = "both") -> Attribution:
    """`effect` is that on the list's value, or that on the gaps between the scores.

    The first explains much better. So "both" uses the gaps only to rank the features that leave the value as it is.
    """
    pick = choose("effect of occlusion", effect, EFFECTS)
    m = game.instance.n_features
    unmasked = game.payoff.unmasked
    budgeted = BudgetedGame(game, settings.budget)
    on_value = np.zeros(m)
    drops = np.zeros((m, game.instance.n_documents))
    order = promising_first(game, settings.seed)
    tried = 0
    for features in np.array_split(order, 1 + m * m // _CELLS_AT_ONCE):
        without = np.arange(m) != features[:, None]
        is_affordable = budgeted.prices(without).cumsum() <= budgeted.left
        scores = budgeted.scores(without[is_affordable])
        on_value[features[is_affordable]] = (game.full_payoff - game.mean_payoff(scores))[:, GREM_COLUMN]
        drops[features[is_affordable]] = (unmasked - scores).mean(0)
        tried += is_affordable.sum()
        if not is_affordable.all():
            break
    values = pick(on_value, _on_gaps(game, drops))
    note = f"The budget paid for deleting {tried} of the {m} {game.instance.unit}s. The others get 0."
    return Attribution(
        np.where(np.abs(values) < _ROUNDING, 0.0, values),
        by_document=drops,
        notes=(note,) if tried < m else (),
        intercepts=unmasked - drops.sum(0),
    )


def _on_gaps(game: Game, drops: np.ndarray) -> np.ndarray:
    """The share of the gaps that is lost, in the list's units: to lose them all costs what a tie of all costs."""
    payoff = game.payoff
    gaps = payoff.unmasked - payoff.unmasked.mean()
    cost_of_a_tie = np.sort(payoff.gains)[::-1] @ (payoff.discounts - payoff.discounts.mean())
    return (drops - drops.mean(1, keepdims=True)) @ gaps / (gaps @ gaps or 1) * cost_of_a_tie
