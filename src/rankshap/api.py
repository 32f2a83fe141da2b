"""The library's door: from a query, documents and a ranker to an explanation."""

import inspect
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankshap.asking import CONTENDERS, Question, Relevance, Request, grades_of
from rankshap.explainers import Method
from rankshap.explainers.problem import Settings
from rankshap.explanation import Explanation
from rankshap.features.analyzers import Analyzer
from rankshap.features.documents import DocId
from rankshap.features.given import Documents, plain_id
from rankshap.features.table import TableInstance
from rankshap.games.budget import TABLE_BUDGET
from rankshap.games.build import Rules, table_game
from rankshap.limits import check_limit
from rankshap.measures.grem import GREM, make_measure
from rankshap.progress import Progress, watching
from rankshap.rankers.tabular import TableRanker
from rankshap.results.assembly import numbers_of


def explain(
    query: str,
    documents: Documents,
    ranker: object,
    method: Method = "rankshap",
    budget: int | None = None,
    seed: int = 0,
    analyzer: Analyzer | str | None = None,
    *,
    by: str = "words",
    signal: str | None = None,
    size: int | None = None,
    include: Iterable[DocId] = (),
    text_fields: Sequence[str] | None = None,
    estimator: str = "auto",
    measure: GREM | str = "ndcg",
    relevance: Relevance | None = None,
    tolerance: float | None = None,
    mask_query: bool = True,
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> Explanation:
    """Explain the order that `ranker` gives to `documents` for `query`.

    Args:
        query: the query's text.
        documents: texts or mappings of fields, as a list or by id; a DataFrame; or LangChain or LlamaIndex documents.
        ranker: anything that `make_ranker` takes, or a `Stack`.
        method: an explainer's name, or your own function.
        budget: each signal scores at most this many times as many pairs as there are documents.
        seed: one seed gives one answer.
        analyzer: what splits a text into features.
        by: "words", or a stack's "signals", or the documents' "fields".
        signal: explain how this one signal of a stack orders the same documents.
        size: explain only the ranker's best so many documents.
        include: ids of documents to explain as well, however deep they lie.
        text_fields: the fields that are text. By default every string is.
        estimator: how Shapley values are estimated.
        measure: what an order is worth.
        relevance: judgments or click rates, as a list or by id, in place of the ranker's own scores.
        tolerance: stop once no standard error is larger.
        mask_query: whether words are deleted from the query too.
        progress: called with a `Progress` after each batch of work.
        cancel: once this is set, the call raises `Cancelled` after the batch in hand.
        **options: go to the method, as in `method="exs", label="score"`.
    """
    return Question(**locals()).explanation()


def estimates(
    query: str, documents: Documents, ranker: object, *, scores: Sequence[float] | None = None, **arguments: object
) -> Iterator[Explanation]:
    """Ever sharper explanations, each with its own errors. The last is the one that `explain` gives.

    An early estimate uses the first of the last one's pairs, so it costs no ranker call. Where that cannot be, as
    with a list ranker, an endpoint or a method that fits no surrogate, there is only one.

    Args:
        query, documents, ranker, **arguments: those of `explain`.
        scores: the ranker's scores of the documents, if you have them, so that they are not ranked again.
    """
    return _question(query, documents, ranker, arguments).estimates(scores)


def why_above(
    query: str, documents: Documents, ranker: object, first: DocId, second: DocId, **arguments: object
) -> pd.DataFrame:
    """The table of `Explanation.why_above`, without explaining the rest of the list.

    Args:
        query, documents, ranker, **arguments: those of `explain`.
        first: the id of the document that positive values put above.
        second: the id of the other one.
    """
    return _question(query, documents, ranker, arguments).why_above(str(first), str(second))


def _question(query: str, documents: Documents, ranker: object, arguments: Mapping[str, object]) -> Question:
    """With the defaults of `explain`."""
    bound = inspect.signature(explain).bind(query, documents, ranker, **arguments)
    bound.apply_defaults()
    return Question(**bound.arguments)


def explain_features(
    rows: pd.DataFrame | np.ndarray,
    ranker: object,
    background: pd.DataFrame | np.ndarray,
    method: Method = "rankshap",
    budget: int = TABLE_BUDGET,
    seed: int = 0,
    *,
    estimator: str = "auto",
    measure: GREM | str = "ndcg",
    relevance: Relevance | None = None,
    tolerance: float | None = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> Explanation:
    """Explain a learning-to-rank model's order of one query's `rows`. The other arguments are those of `explain`.

    An absent feature takes its value from each row of `background` in turn, so a coalition costs one prediction
    for each document and background row.
    """
    request = Request(method, options, Settings(budget, seed, estimator, tolerance))
    started = time.perf_counter()
    instance = TableInstance(rows, background)
    check_limit("budget x documents", budget * instance.n_documents * len(instance.background))
    built = TableRanker(ranker)
    doc_ids = [plain_id(doc_id) for doc_id in pd.DataFrame(rows).index]
    rules = Rules(measure=make_measure(measure), relevance=grades_of(relevance, doc_ids), contenders=CONTENDERS)
    with watching(progress, cancel):
        game = table_game(instance, built, rules)
        attribution = request.attribute(game)
    provenance = request.provenance(attribution, rules, started)
    explanation = Explanation(
        **numbers_of(game, attribution, doc_ids),
        query="",
        documents=dict.fromkeys(doc_ids, ""),
        spans={doc_id: [] for doc_id in doc_ids},
        provenance={**provenance, "ranker": built.describe(), "background_rows": len(game.scorers)},
        notes=list(attribution.notes),
    )
    return explanation.attached(game)
