"""A search for the few features that preserve the order alone and destroy it when deleted (after Singh et al. 2021)."""

import numpy as np

from rankshap.estimators.budgeted import BudgetedGame
from rankshap.explainers.candidates import in_batches, in_query, promising_first
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.rounding import TIE_DECIMALS
from rankshap.games.game import Game
from rankshap.limits import check_whole_number
from rankshap.measures.payoff import TAU_COLUMN


def greedy(game: Game, settings: Settings, terms: int = 7) -> Attribution:
    """Each round adds the feature that most raises preservation minus deletion. The n-th to be added gets 1/n.

    The rounds share the budget evenly. One that cannot try every feature tries the query's terms, and then in turn
    the best of the earlier rounds and those not tried yet.

    Args:
        game: the list and its ranker.
        settings: the budget, and the seed that settles ties.
        terms: the number of rounds. The default is as many terms as the metrics read.
    """
    check_whole_number("greedy's terms", terms, least=1)
    n_features = game.instance.n_features
    rounds = min(terms, n_features)
    budgeted = BudgetedGame(game, settings.budget)
    order = promising_first(game, settings.seed)
    values = np.zeros(n_features)
    gains = np.full(n_features, np.nan)  # when each feature was last tried
    was_cut_short = False
    for done in range(rounds):
        candidates = _queue(order[values[order] == 0], gains, in_query(game))
        merits = _merits(game, budgeted, values > 0, candidates, budgeted.left // (rounds - done))
        was_cut_short |= len(merits) < len(candidates)
        best = 0
        if len(merits):
            gains[candidates[: len(merits)]] = merits - np.median(merits)
            best = int(merits.argmax())
        values[candidates[best]] = 1 / (done + 1)
    note = f"The budget did not pay for trying each of the {n_features} {game.instance.unit}s in every round."
    return Attribution(values, notes=(note,) if was_cut_short else ())


def _queue(features: np.ndarray, gains: np.ndarray, is_in_query: np.ndarray) -> np.ndarray:
    """The query's terms first. Then the best of those tried before, and those not tried yet, take turns."""
    best_first = features[np.argsort(-gains[features], kind="stable")]
    is_new = np.isnan(gains[best_first])
    turns = np.where(is_new, is_new.cumsum(), (~is_new).cumsum())
    return best_first[np.lexsort([turns, ~is_in_query[best_first]])]


def _merits(game: Game, budgeted: BudgetedGame, chosen: np.ndarray, candidates: np.ndarray, pairs: int) -> np.ndarray:
    """Preservation minus deletion with each candidate added, for as many as so many pairs pay for."""
    n_features = len(chosen)
    saved = budgeted.left - pairs
    merits = []
    for features in in_batches(candidates, n_features):
        kept = chosen | (np.arange(n_features) == features[:, None])
        both = np.stack([kept, ~kept], axis=1)
        prices = budgeted.prices(both.reshape(-1, n_features))
        is_affordable = prices.cumsum()[1::2] <= budgeted.left - saved
        scores = budgeted.scores(both[is_affordable].reshape(-1, n_features))
        taus = game.mean_payoff(scores)[:, TAU_COLUMN]
        merits.append(taus[::2] - taus[1::2])
        if not is_affordable.all():
            break
    return np.concatenate(merits).round(TIE_DECIMALS)
