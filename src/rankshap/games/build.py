"""Setting up the game of one ranked list."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rankshap.estimators.game import Game
from rankshap.explainers.problem import Settings
from rankshap.features.analyzers import Analyzer, words
from rankshap.features.instance import Instance
from rankshap.features.table import TableInstance
from rankshap.features.text import TextInstance
from rankshap.measures.grem import GREM, scaled
from rankshap.measures.payoff import Payoff
from rankshap.rankers.base import Ranker
from rankshap.rankers.tabular import TableRanker

NDCG = GREM()
SURROGATE_BUDGET, PAPER_BUDGET = 250, 5000
_CHEAP_PAIRS = 2_000_000


def default_budget(cheap: bool, size: int, method: Any, settings: Settings) -> int:
    walks_or_surrogate = method in ("rankshap", "rankingshap") and settings.estimator != "kernel"
    if walks_or_surrogate and cheap and settings.estimator != "surrogate":
        return max(_CHEAP_PAIRS // max(size, 10), PAPER_BUDGET)
    fitted = walks_or_surrogate and settings.estimator in ("auto", "surrogate")
    return SURROGATE_BUDGET if fitted and settings.tolerance is None else PAPER_BUDGET


def text_game(
    query: str,
    documents: Mapping[str, str],
    ranker: Ranker,
    analyzer: Analyzer = words,
    mask_query: bool = True,
    measure: GREM = NDCG,
    relevance: Mapping[str, float] | None = None,
    contenders: int = 0,
) -> Game:
    query, texts = ranker.cut(query, list(documents.values()))
    instance = TextInstance(query, dict(zip(documents, texts)), analyzer, mask_query)
    scorer = ranker.bind(instance.query_pieces, instance.pieces)
    payoff = make_payoff(instance, scorer.score_unmasked(instance), measure, relevance, contenders)
    return Game(instance, [scorer], payoff, ranker.cheap)


def table_game(
    instance: TableInstance,
    ranker: TableRanker,
    measure: GREM = NDCG,
    relevance: Mapping[str, float] | None = None,
    contenders: int = 0,
) -> Game:
    worlds = ranker.worlds(instance)
    return Game(
        instance,
        worlds,
        make_payoff(instance, worlds[0].score_unmasked(instance), measure, relevance, contenders),
        cheap=True,
    )


def make_payoff(
    instance: Instance,
    unmasked: np.ndarray,
    measure: GREM,
    relevance: Mapping[str, Any] | None = None,
    contenders: int = 0,
) -> Payoff:
    """Relevance is the ranker's own score, scaled to [0, 1], unless judgments are given. Unjudged means 0."""
    if relevance is None:
        grades = scaled(unmasked)
    else:
        grades = np.array([relevance.get(doc_id, 0) for doc_id in instance.doc_ids], dtype=float).clip(min=0)
    return Payoff(unmasked, measure.gains(grades), measure.discounts(len(unmasked)), contenders)
