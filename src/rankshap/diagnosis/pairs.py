"""Why one document is above another, by words, by a stack's signals and by fields."""

from collections.abc import Callable
from math import nan

import pandas as pd

from rankshap.diagnosis.losses import FIRST_PAGE, CostlyPair, costliest_pairs
from rankshap.diagnosis.result import ExplainedPair, RankedQuery
from rankshap.edits.ranked_list import RankedList
from rankshap.evaluation.judged import Metric
from rankshap.explainers.pairwise import pairwise_values
from rankshap.features.given import ID_FIELDS
from rankshap.games.budget import MOST_PROBES
from rankshap.games.build import Rules, Shortlist, list_game
from rankshap.games.game import Game
from rankshap.rankers.scorers import Cost
from rankshap.rankers.stacks.stack import Stack

PAIR_BUDGET = 100  # the least at which a surrogate's errors are calibrated
_COMPUTED_BUDGET = 20_000
_MOST_PARTS_SOLVED_EXACTLY = 6
_COALITIONS_OF_A_PART = 4  # where there are more, so that the fit has equations to spare

# From a game of two documents, the upper one's place in it, a budget and a seed, to values and errors by feature.
PairMethod = Callable[[Game, int, int, int], tuple[pd.Series, pd.Series]]


def shapley(game: Game, upper: int, budget: int, seed: int) -> tuple[pd.Series, pd.Series]:
    return pairwise_values(game, upper, 1 - upper, budget, seed)


def pairs_to_explain(query: RankedQuery, metric: Metric, count: int) -> list[CostlyPair]:
    """Without judgments, the best documents are set against the first that missed the first page."""
    if query.grades:
        return costliest_pairs(query.order, query.grades, metric, count)
    page = min(metric.cutoff or FIRST_PAGE, len(query.order) // 2)
    return [CostlyPair(*pair, nan) for pair in zip(query.order[: min(count, page)], query.order[page:])]


def explain_pair(
    ranked: RankedList, pair: CostlyPair, seed: int, method: PairMethod = shapley
) -> tuple[ExplainedPair, int]:
    """The explanation, and the pairs that it took. The other candidates stay in the list as they are."""
    places = sorted(map(ranked.position, (pair.upper, pair.lower)))
    listed = Shortlist(ranked.query, ranked.documents, [ranked.documents[place] for place in places])
    calls = 0

    def table(by: str, estimate: PairMethod) -> pd.DataFrame:
        nonlocal calls
        game = list_game(listed, ranked.cached_ranker(), Rules(by=by))
        terms = game.instance.terms
        if terms:
            values, errors = estimate(game, game.instance.doc_ids.index(pair.upper), _budget(game), seed)
        else:
            values = pd.Series([], terms, float)
            errors = values
        calls += 0 if by == "fields" else game.calls  # the list itself counts those of the fields
        words = pd.Series(game.instance.words, terms, object)
        frame = pd.DataFrame({"word": words, "attribution": values, "standard_error": errors}).rename_axis("term")
        return frame.sort_values("attribution", key=abs, ascending=False, kind="stable")

    fields = {name for document in listed.shown for name in document.fields if name not in ID_FIELDS}
    explained = ExplainedPair(
        *pair,
        terms=table("words", method),
        signals=table("signals", shapley) if isinstance(ranked.ranker, Stack) else None,
        fields=table("fields", shapley) if len(fields) > 1 else None,
    )
    return explained, calls


def _budget(game: Game) -> int:
    if game.instance.unit != "word":
        exact = 2 ** min(game.instance.n_features, _MOST_PARTS_SOLVED_EXACTLY)
        return max(exact, _COALITIONS_OF_A_PART * game.instance.n_features) + MOST_PROBES
    return _COMPUTED_BUDGET if game.cost is Cost.COMPUTED else PAIR_BUDGET
