"""The library's door: from a query, documents and a ranker to an explanation."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from rankshap import __version__
from rankshap.errors import InputError
from rankshap.estimators.game import Game
from rankshap.explainers import attribute, find_explainer
from rankshap.games.build import PAPER_BUDGET, default_budget, table_game, text_game
from rankshap.explainers.problem import Attribution, Settings
from rankshap.results.result import DocId, labelled
from rankshap.explanation import Explanation
from rankshap.features.analyzers import Analyzer, make_analyzer
from rankshap.features.instance import check_documents
from rankshap.features.table import TableInstance
from rankshap.features.text import TextInstance, check_texts
from rankshap.limits import check_limit
from rankshap.measures.grem import GREM, make_measure
from rankshap.rankers import make_ranker
from rankshap.rankers.base import CachingScorer
from rankshap.rankers.tabular import TableRanker

CONTENDERS = 20  # `why_above` is answered in advance for every two of this many best documents
TABLE_BUDGET = 500


def explain(
    query: str,
    documents: Iterable[str] | Mapping[Any, str],
    ranker: Any,
    method: str | Callable[..., Any] = "rankshap",
    budget: int | None = None,
    seed: int = 0,
    analyzer: Analyzer | str | None = None,
    *,
    estimator: str = "auto",
    measure: GREM | str = "ndcg",
    relevance: Iterable[float] | Mapping[Any, float] | None = None,
    tolerance: float | None = None,
    mask_query: bool = True,
    **options: Any,
) -> Explanation:
    """Explain the order that `ranker` gives to `documents` for `query`.

    `documents` is a list of texts or a mapping from id to text, in any order. `ranker` is anything that
    `make_ranker` takes. The ranker scores at most `budget` times as many pairs as there are documents.
    `relevance` replaces the ranker's own scores as the gains. With a `tolerance`, the estimate stops once no
    standard error exceeds it. Other options go to the method, as in `method="exs", label="score"`.
    """
    texts = _by_id("documents", documents)
    named = {str(doc_id): text for doc_id, text in texts.items()}
    check_texts(query, named)
    find_explainer(method, options)
    analyze, grem, grades = make_analyzer(analyzer), make_measure(measure), _grades(relevance, list(texts))
    settings = Settings(1 if budget is None else budget, seed, estimator, tolerance)
    check_limit("budget x documents", settings.budget * len(texts))
    built, started = make_ranker(ranker), time.perf_counter()
    game = text_game(query, named, built, analyze, mask_query, grem, grades, CONTENDERS)
    if budget is None:
        budget = default_budget(built.cheap, len(texts), method, settings)
        scores_text = isinstance(game.worlds[0], CachingScorer)  # as BM25 must, if the analyzer cuts through its tokens
        settings = replace(settings, budget=min(budget, PAPER_BUDGET) if scores_text else budget)
    instance = game.instance
    assert isinstance(instance, TextInstance)
    attribution = attribute(game, method, settings, **options)
    position = {doc_id: at for at, doc_id in enumerate(instance.doc_ids)}
    seen = {doc_id: instance.texts[position[str(doc_id)]] for doc_id in texts}
    cut = [doc_id for doc_id in texts if seen[doc_id] != texts[doc_id]]
    provenance = {
        **_provenance(method, settings, options, attribution, grem, grades, started),
        "ranker": built.describe(),
        "analyzer": analyzer if isinstance(analyzer, str) else getattr(analyze, "__name__", "custom"),
        "mask_query": mask_query,
    }
    notes = [*attribution.notes, *built.notes()]
    notes += [f"The ranker reads only the start of {len(cut)} of the documents."] if cut else []
    notes += ["The ranker reads only the start of the query."] if instance.query != query else []
    explanation = Explanation(
        **_fields(game, attribution, list(texts)),
        query=instance.query,
        documents=seen,
        query_spans=instance.query_spans if mask_query else [],
        spans={doc_id: instance.spans[position[str(doc_id)]] for doc_id in texts},
        cut_documents=cut,
        provenance=provenance,
        notes=notes,
    )
    return explanation.attached(game)


def explain_features(
    rows: Any,
    ranker: Any,
    background: Any,
    method: str | Callable[..., Any] = "rankshap",
    budget: int = TABLE_BUDGET,
    seed: int = 0,
    *,
    estimator: str = "auto",
    measure: GREM | str = "ndcg",
    relevance: Iterable[float] | Mapping[Any, float] | None = None,
    tolerance: float | None = None,
    **options: Any,
) -> Explanation:
    """Explain a learning-to-rank model's order of one query's `rows`, a DataFrame or an array.

    An absent feature takes its value from each row of `background` in turn, so a coalition costs one prediction
    for each document and background row.
    """
    settings, grem, started = Settings(budget, seed, estimator, tolerance), make_measure(measure), time.perf_counter()
    instance, built = TableInstance(rows, background), TableRanker(ranker)
    doc_ids = [_plain_id(doc_id) for doc_id in pd.DataFrame(rows).index]
    grades = _grades(relevance, doc_ids)
    game = table_game(instance, built, grem, grades, CONTENDERS)
    attribution = attribute(game, method, settings, **options)
    provenance = _provenance(method, settings, options, attribution, grem, grades, started)
    explanation = Explanation(
        **_fields(game, attribution, doc_ids),
        query="",
        documents=dict.fromkeys(doc_ids, ""),
        spans={doc_id: [] for doc_id in doc_ids},
        provenance={**provenance, "ranker": built.describe(), "background_rows": len(game.worlds)},
        notes=list(attribution.notes),
    )
    return explanation.attached(game)


def _plain_id(doc_id: Any) -> DocId:
    return int(doc_id) if isinstance(doc_id, Integral) else str(doc_id)


def _by_id(name: str, items: Any) -> dict[DocId, Any]:
    if isinstance(items, str | bytes | pd.DataFrame) or not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list or a mapping from id, not {type(items).__name__}")
    pairs = list(items.items() if hasattr(items, "items") else enumerate(items))
    if name == "documents":
        check_documents([str(doc_id) for doc_id, _ in pairs])
    return {_plain_id(doc_id): item for doc_id, item in pairs}


def _grades(relevance: Any, doc_ids: list[DocId]) -> dict[str, float] | None:
    if relevance is None:
        return None
    grades = _by_id("relevance", relevance)
    if not hasattr(relevance, "items"):
        if len(grades) != len(doc_ids):
            raise InputError(f"relevance has {len(grades)} values for {len(doc_ids)} documents")
        grades = dict(zip(doc_ids, grades.values()))
    return {str(doc_id): float(grade) for doc_id, grade in grades.items()}


def _provenance(
    method: Any, settings: Settings, options: dict, attribution: Attribution, grem: GREM, grades: Any, started: float
) -> dict[str, Any]:
    return {
        **asdict(settings),
        "rankshap": __version__,
        "method": getattr(method, "__name__", method),
        "options": {name: value for name, value in options.items() if isinstance(value, str | int | float)},
        "estimator": attribution.estimator,
        "measure": grem.describe(),
        "relevance": "scores" if grades is None else "judgments",
        "base_value": attribution.base_value,
        "seconds": round(time.perf_counter() - started, 3),
    }


def _fields(game: Game, attribution: Attribution, doc_ids: list[DocId]) -> dict[str, Any]:
    instance, payoff, estimate = game.instance, game.payoff, attribution.estimate
    position = {doc_id: at for at, doc_id in enumerate(instance.doc_ids)}
    order = [position[str(doc_id)] for doc_id in doc_ids]
    by_document = np.nan if attribution.by_document is None else attribution.by_document[:, order]
    errors = np.nan if attribution.errors is None else attribution.errors
    duels, id_at = {}, dict(zip(order, doc_ids))
    if estimate is not None and estimate.estimator != "none":
        values, spreads = estimate.values[:, payoff.duel_columns].T, estimate.errors[:, payoff.duel_columns].T
        for (first, second), value, spread in zip(payoff.duels, values, spreads):
            held = np.union1d(instance.terms_of(first), instance.terms_of(second))
            cells = zip(value[held].tolist(), spread[held].tolist())
            duels[id_at[first], id_at[second]] = dict(zip([instance.terms[term] for term in held.tolist()], cells))
    labels = instance.terms, doc_ids, instance.words
    return {
        **labelled(*labels, payoff.unmasked[order], attribution.values, errors, by_document),
        "duels": duels,
        "ranker_calls": game.calls,
    }
