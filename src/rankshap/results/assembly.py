"""From a game and an explainer's answer to the fields of a `Result`, in the caller's order."""

from collections.abc import Container
from typing import TypedDict

import numpy as np
import pandas as pd

from rankshap.explainers.problem import Attribution
from rankshap.features.analyzers import Span
from rankshap.features.documents import DocId, Document
from rankshap.features.text import TextInstance
from rankshap.games.build import Shortlist
from rankshap.games.game import Game
from rankshap.rankers.base import Ranker, cut_documents
from rankshap.rankers.scorers import PairScorer
from rankshap.results.result import Labelled, Pairwise, labelled

_MOST_CELLS_IN_FULL = 1_000_000
_BITS_OF_A_LARGE_TABLE = 20  # about six significant digits


class Numbers(Labelled):
    signals: pd.DataFrame
    pairwise: Pairwise
    ranker_calls: int


class Texts(TypedDict):
    query: str
    documents: dict[DocId, str]
    query_spans: list[Span]
    spans: dict[DocId, list[Span]]
    cut_documents: list[DocId]


def numbers_of(game: Game, attribution: Attribution, doc_ids: list[DocId]) -> Numbers:
    instance = game.instance
    row_of = {doc_id: row for row, doc_id in enumerate(instance.doc_ids)}
    rows = [row_of[str(doc_id)] for doc_id in doc_ids]
    by_document = np.nan if attribution.by_document is None else attribution.by_document[:, rows]
    if np.size(by_document) > _MOST_CELLS_IN_FULL:
        by_document = _shortened(np.asarray(by_document))
    errors = np.nan if attribution.errors is None else attribution.errors
    scores = game.payoff.unmasked[rows]
    numbers = labelled(instance.terms, doc_ids, instance.words, scores, attribution.values, errors, by_document)
    signals = pd.DataFrame()
    if instance.unit == "signal":
        signals = pd.DataFrame(instance.values[rows], numbers["scores"].index, instance.terms)
    pairwise = _pairwise(game, attribution, dict(zip(rows, doc_ids)))
    return {**numbers, "signals": signals, "pairwise": pairwise, "ranker_calls": game.calls}


def _shortened(values: np.ndarray) -> np.ndarray:
    """Digits far below any estimate's error would make up most of a saved file."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.round(np.ldexp(fractions, _BITS_OF_A_LARGE_TABLE)), exponents - _BITS_OF_A_LARGE_TABLE)


def _pairwise(game: Game, attribution: Attribution, id_at: dict[int, DocId]) -> Pairwise:
    instance = game.instance
    payoff = game.payoff
    estimate = attribution.estimate
    if estimate is None or estimate.estimator == "none":
        return {}
    pairwise = {}
    values = estimate.values[:, payoff.pair_columns].T
    errors = estimate.errors[:, payoff.pair_columns].T
    holds = np.zeros((instance.n_documents, instance.n_features), bool)
    holds[instance.entry_documents, instance.entry_terms] = True
    matters = holds[payoff.pairs].any(1)
    if not isinstance(game.scorer, PairScorer):  # the other documents' words can swap these two as well
        matters |= values != 0
    terms = np.array(instance.terms, dtype=object)
    for (first, second), kept, value, error in zip(payoff.pairs.tolist(), matters, values, errors):
        cells = zip(value[kept].tolist(), error[kept].tolist())
        pairwise[id_at[first], id_at[second]] = dict(zip(terms[kept].tolist(), cells))
    return pairwise


def texts_of(game: Game, listed: Shortlist, ranker: Ranker, mask_query: bool) -> Texts:
    """The texts as the ranker read them, and where each feature stands in them."""
    instance = game.instance
    if isinstance(instance, TextInstance):
        row_of = {doc_id: row for row, doc_id in enumerate(instance.doc_ids)}
        rows = [row_of[str(document.id)] for document in listed.shown]
        query = instance.query
        seen = [instance.documents[row] for row in rows]
        query_spans = instance.query_spans if mask_query else []
        spans = [instance.spans[row] for row in rows]
    else:
        query, seen = cut_documents(ranker, listed.query, listed.shown)
        query_spans = []
        fields = instance.terms if instance.unit == "field" else []
        spans = [field_spans(document, fields) for document in seen]
    return {
        "query": query,
        "documents": {document.id: document for document in seen},
        "query_spans": query_spans,
        "spans": {document.id: found for document, found in zip(seen, spans)},
        "cut_documents": [read.id for read, given in zip(seen, listed.shown) if len(read) < len(given)],
    }


def field_spans(document: str, fields: Container[str]) -> list[Span]:
    """Where those of the fields stand that hold some of the document's text."""
    extents = document.extents if isinstance(document, Document) else {}
    return [(start, end, name) for name, (start, end) in extents.items() if name in fields and end > start]
