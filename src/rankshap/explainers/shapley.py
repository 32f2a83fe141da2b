"""RankSHAP and RankingSHAP: Shapley values of two games on the same orders."""

import numpy as np

from rankshap.estimators import estimate, estimate_to_tolerance
from rankshap.explainers.problem import Attribution, Settings, nothing_to_explain
from rankshap.explainers.rounding import without_noise
from rankshap.explainers.traits import ExplainerTraits, states
from rankshap.games.game import Game
from rankshap.measures.payoff import GREM_COLUMN, TAU_COLUMN


@states(ExplainerTraits(estimates=True))
def rankshap(game: Game, settings: Settings) -> Attribution:
    """Chowdhury, Zick and Allan 2025: the game is the GREM of the masked order."""
    if not np.ptp(game.payoff.gains):
        return nothing_to_explain(game, "All documents have the same gain")
    if not np.ptp(game.payoff.discounts):
        return nothing_to_explain(game, "All positions have the same discount")
    return _shapley_values(game, settings, GREM_COLUMN)


@states(ExplainerTraits(estimates=True))
def rankingshap(game: Game, settings: Settings) -> Attribution:
    """Heuss, de Rijke and Anand 2024: the game is Kendall's tau between the masked and the unmasked order."""
    return _shapley_values(game, settings, TAU_COLUMN)


def _shapley_values(game: Game, settings: Settings, column: int) -> Attribution:
    if settings.tolerance is None:
        found = estimate(game, settings.estimator, settings.budget, settings.seed)
    else:
        found = estimate_to_tolerance(
            game, settings.estimator, settings.budget, settings.seed, column, settings.tolerance
        )
    found.values = without_noise(found.values)
    return Attribution(
        values=found.values[:, column],
        errors=found.errors[:, column],
        by_document=found.values[:, game.payoff.document_columns],
        estimate=found,
        notes=found.notes,
        base_value=float(game.empty_payoff[column]),
        intercepts=game.empty_payoff[game.payoff.document_columns],
    )
