"""The library's door: from a query, documents and a ranker to an explanation."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from rankshap import __version__
from rankshap.errors import InputError
from rankshap.explainers import Method, attribute, budget_for, find_explainer
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explanation import Explanation
from rankshap.features.analyzers import Analyzer, make_analyzer
from rankshap.features.documents import DocId
from rankshap.features.given import Documents, plain_id, read_documents
from rankshap.features.table import TableInstance
from rankshap.games.budget import TABLE_BUDGET
from rankshap.games.build import Rules, Shortlist, best_of, list_game, table_game, whole_list
from rankshap.games.game import Game
from rankshap.limits import check_limit
from rankshap.measures.grem import GREM, make_measure
from rankshap.progress import Progress, watching
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker
from rankshap.rankers.stacks.stack import Stack
from rankshap.rankers.tabular import TableRanker
from rankshap.results.assembly import numbers_of, texts_of
from rankshap.results.result import CUT_QUERY_NOTE

CONTENDERS = 20  # `why_above` is answered in advance for every two of this many best documents

Relevance = Iterable[float] | Mapping[Any, float]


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
    candidates = read_documents(documents, text_fields)
    listed = whole_list(query, {str(document.id): document for document in candidates})
    included = [str(doc_id) for doc_id in ([include] if isinstance(include, str | int) else include)]
    grades = _grades(relevance, [document.id for document in candidates])
    rules = Rules(make_analyzer(analyzer), mask_query, make_measure(measure), grades, by, CONTENDERS, included)
    request = _Request(method, options, Settings(1 if budget is None else budget, seed, estimator, tolerance))
    if size is not None and not (isinstance(size, Integral) and size >= 1):
        raise InputError(f"the size must be a whole number of at least 1, not {size!r}")
    check_limit("budget x documents", request.settings.budget * min(size or len(candidates), len(candidates)))
    built = make_ranker(ranker)
    if signal is not None:
        if not isinstance(built, Stack):
            raise InputError(f"only a stack has signals, and '{built.name}' is none")
        built.signal(signal)
    analyzer_name = analyzer if isinstance(analyzer, str) else getattr(rules.analyzer, "__name__", "custom")

    def explain_shown(signal_name: str | None, ranks: dict[DocId, int]) -> Explanation:
        by_ranker = built
        by_rules = rules
        if signal_name is not None:
            assert isinstance(built, Stack)
            by_ranker = built.signal(signal_name)
            by_rules = replace(rules, by="words" if rules.by == "signals" else rules.by)
        started = time.perf_counter()
        game = list_game(listed, by_ranker, by_rules)
        answered = request if budget is not None else request.with_default_budget(game)
        attribution = answered.attribute(game)
        provenance = {
            **answered.provenance(attribution, by_rules, started),
            "ranker": by_ranker.describe(),
            "analyzer": analyzer_name,
            "mask_query": by_rules.mask_query,
            "by": by_rules.by,
            "candidates": len(candidates),
            "included": included,
            "signal": signal_name,
        }
        texts = texts_of(game, listed, by_ranker, by_rules.mask_query)
        notes = [*attribution.notes, *by_ranker.notes(query, listed.shown), *_cut_notes(texts, query)]
        numbers = numbers_of(game, attribution, [document.id for document in listed.shown])
        explanation = Explanation(**numbers, **texts, ranks=ranks, provenance=provenance, notes=notes)
        return explanation.attached(game).among(listed.candidates, query, by_ranker)

    with watching(progress, cancel):
        listed, ranks = _shortlist(listed, built, size, included)
        explanation = explain_shown(signal, ranks if signal is None else {})
    return explanation.with_signals(lambda name: explain_shown(name, {})) if isinstance(built, Stack) else explanation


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
    request = _Request(method, options, Settings(budget, seed, estimator, tolerance))
    started = time.perf_counter()
    instance = TableInstance(rows, background)
    check_limit("budget x documents", budget * instance.n_documents * len(instance.background))
    built = TableRanker(ranker)
    doc_ids = [plain_id(doc_id) for doc_id in pd.DataFrame(rows).index]
    rules = Rules(measure=make_measure(measure), relevance=_grades(relevance, doc_ids), contenders=CONTENDERS)
    with watching(progress, cancel):
        game = table_game(instance, built, rules)
        attribution = request.attribute(game)
    provenance = request.provenance(attribution, rules, started)
    explanation = Explanation(
        **numbers_of(game, attribution, doc_ids),
        query="",
        documents=dict.fromkeys(doc_ids, ""),
        spans={doc_id: [] for doc_id in doc_ids},
        provenance={**provenance, "ranker": built.describe(), "background_rows": len(game.worlds)},
        notes=list(attribution.notes),
    )
    return explanation.attached(game)


@dataclass(frozen=True)
class _Request:
    """Checked when it is made, before any ranker is loaded."""

    method: Method
    options: Mapping[str, Any]
    settings: Settings

    def __post_init__(self) -> None:
        find_explainer(self.method, self.options)

    def with_default_budget(self, game: Game) -> "_Request":
        return replace(self, settings=replace(self.settings, budget=budget_for(game, self.method, self.settings)))

    def attribute(self, game: Game) -> Attribution:
        return attribute(game, self.method, self.settings, **self.options)

    def provenance(self, attribution: Attribution, rules: Rules, started: float) -> dict[str, Any]:
        return {
            **asdict(self.settings),
            "rankshap": __version__,
            "method": getattr(self.method, "__name__", self.method),
            "options": {name: value for name, value in self.options.items() if isinstance(value, str | int | float)},
            "estimator": attribution.estimator,
            "measure": rules.measure.describe(),
            "relevance": "scores" if rules.relevance is None else "judgments",
            "base_value": attribution.base_value,
            "seconds": round(time.perf_counter() - started, 3),
        }


def _shortlist(
    listed: Shortlist, ranker: Ranker, size: int | None, included: list[str]
) -> tuple[Shortlist, dict[DocId, int]]:
    """The documents to explain and, if they are not all of them, their ranks among all."""
    count = len(listed.candidates)
    if size is None or size >= count:
        return best_of(listed, np.zeros(count), count, included), {}
    scores = ranker.rank(listed.query, listed.candidates)
    shortlist = best_of(listed, scores, size, included)
    return shortlist, {each.id: 1 + int((scores > scores[each.position]).sum()) for each in shortlist.shown}


def _cut_notes(texts: Mapping[str, Any], query: str) -> list[str]:
    notes = []
    if texts["cut_documents"]:
        notes.append(f"The ranker reads only the start of {len(texts['cut_documents'])} of the documents.")
    if texts["query"] != query:
        notes.append(CUT_QUERY_NOTE)
    return notes


def _grades(relevance: Relevance | None, doc_ids: list[DocId]) -> dict[str, float] | None:
    if relevance is None:
        return None
    if isinstance(relevance, str | bytes | pd.DataFrame) or not isinstance(relevance, Iterable):
        raise InputError(f"relevance must be a list or a mapping from id, not {type(relevance).__name__}")
    if hasattr(relevance, "items"):
        grades = {str(doc_id): grade for doc_id, grade in relevance.items()}
        if grades and grades.keys().isdisjoint(map(str, doc_ids)):
            examples = f"compare '{next(iter(grades))}' with '{doc_ids[0]}'"
            raise InputError(f"relevance and the documents share no id: {examples}")
    else:
        values = list(relevance)
        if len(values) != len(doc_ids):
            raise InputError(f"relevance has {len(values)} values for {len(doc_ids)} documents")
        grades = dict(zip(map(str, doc_ids), values))
    try:
        return {doc_id: float(grade) for doc_id, grade in grades.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"every relevance must be a number: {error}") from error
