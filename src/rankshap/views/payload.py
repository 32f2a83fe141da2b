"""What a query's page is drawn from: plain data, which a file holds and the server sends."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankshap.features.analyzers import Analyzer, words
from rankshap.features.documents import DocId
from rankshap.features.text import TextInstance
from rankshap.results.provenance import Provenance
from rankshap.results.result import Z_95, Result, labelled
from rankshap.views.marking import Marked, marked_pieces, other_fields, text_fields, which_list
from rankshap.views.names import label

if TYPE_CHECKING:  # its module takes a second to import
    from rankshap.diagnosis.losses import CostlyPair

Payload = dict[str, object]

_DIGITS = 4
_MOST_DIGITS = 17
_MOVERS = 5
_LEADING = 3
_SLIGHT = 0.1  # of the largest value
_CELLS_OF_A_PAIR = 30  # the page draws 12, and marks the rest in the two texts
_LIFTS_ON_A_PAGE = 100_000  # about 1.5 MB. A top 100 fits whole.


def query_payload(
    results: Sequence[Result],
    *,
    grades: Mapping[str, float] | None = None,
    figures: Mapping[str, str] | None = None,
    costly: Sequence["CostlyPair"] = (),
    offered: Iterable[str] = (),
    ranks_before: Mapping[str, int] | None = None,
    unread: Mapping[str, str] | None = None,
) -> Payload:
    """Everything that one query's page shows.

    Args:
        results: explanations of one list, each by other features. The page opens on the first.
        grades: the query's judgments by document id. A document that is not among them is unjudged.
        figures: shown under the query, such as `{"nDCG@10": "0.412"}`.
        costly: misranked pairs, the costliest first. The page opens on it.
        offered: names of further views (see `view_name`), which a server computes when they are chosen.
        ranks_before: by document id, the ranks before an edit.
        unread: by document id, the text past the ranker's cut.
    """
    signals = next((result.signals for result in results if len(result.signals)), pd.DataFrame())
    views = {view_name(result): _View(result, signals).build() for result in results}
    shown = {str(doc_id) for result in results for doc_id in result.documents}
    return {
        "query": results[0].query,
        "figures": list((figures or {}).items()),
        "grades": None if grades is None else [[key, float(grade)] for key, grade in grades.items() if key in shown],
        "topGrade": float(max((grades or {}).values(), default=0)),
        "costly": [{"lower": str(pair.lower), "upper": str(pair.upper), "cost": _short(pair.cost)} for pair in costly],
        "ranksBefore": [[key, int(rank)] for key, rank in (ranks_before or {}).items()],
        "unread": list((unread or {}).items()),
        "views": [{"name": name, **views.get(name, {})} for name in dict.fromkeys([*offered, *views])],
        "opensOn": view_name(results[0]),
    }


def view_payload(result: Result) -> Payload:
    """One item of a page's `views`."""
    return {"name": view_name(result), **_View(result, result.signals).build()}


def view_name(result: Result) -> str:
    """`words`, `signals`, `fields` or `features`; for one signal of a stack, such as `words:bm25`."""
    signal = result.provenance.get("signal")
    return f"{result.unit}s:{signal}" if signal else f"{result.unit}s"


def unexplained(
    query: str,
    documents: Mapping[str, str],
    scores: Mapping[str, float],
    *,
    ranks: Mapping[str, int] | None = None,
    analyzer: Analyzer = words,
    provenance: Provenance | None = None,
) -> Result:
    """A ranked list with its words marked out and no attributions, to show before or without an explanation.

    `ranks` are those among all the candidates, and `provenance` may give their number as `candidates`.
    """
    instance = TextInstance(query, documents, analyzer)
    doc_ids: list[DocId] = [*documents]
    in_order = [scores[doc_id] for doc_id in documents]
    return Result(
        **labelled(instance.terms, doc_ids, instance.words, in_order),
        query=query,
        documents=dict(zip(doc_ids, documents.values())),
        ranker_calls=0,
        provenance=provenance or {},
        query_spans=instance.query_spans,
        spans=dict(zip(instance.doc_ids, instance.spans)),
        ranks=dict((ranks or {}).items()),
    )


def pair_payload(first: DocId, second: DocId, table: pd.DataFrame) -> Payload:
    """A table of `why_above`, as the page's `workbench.addPair` takes it."""
    return {"first": str(first), "second": str(second), "cells": _cells(values_and_errors(table))}


def values_and_errors(table: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """A table of `why_above`, as `Result.pairwise` holds it."""
    return dict(zip(table.index, zip(table["attribution"], table["standard_error"])))


def leading_terms(result: Result, sign: int = 1) -> list[str]:
    """The few that do most for the order, or against it, less those that are slight or within their margin of error."""
    values = sign * result.attributions
    floor = np.fmax(Z_95 * result.standard_errors, _SLIGHT * values.abs().max())
    return values[values > floor].nlargest(_LEADING).index.tolist()


def score_texts(scores: Sequence[float]) -> list[str]:
    """With as many digits as it takes for different scores to look different."""
    for digits in count(_DIGITS):
        texts = [f"{score:.{digits}g}" for score in scores]
        if len(set(texts)) == len(set(scores)) or digits == _MOST_DIGITS:
            break
    return texts


def _short(value: float) -> float | None:
    return None if np.isnan(value) else float(f"{value:.{_DIGITS}g}")


def _cells(pairwise: Mapping[str, tuple[float, float]]) -> list[list[object]]:
    """The largest values of a pair: term, value and margin of error."""
    largest = sorted(pairwise.items(), key=lambda cell: -abs(cell[1][0]))[:_CELLS_OF_A_PAIR]
    return [[term, _short(value), _short(Z_95 * error)] for term, (value, error) in largest if value]


class _View:
    """One explanation. Terms are numbered, and documents stand best first."""

    def __init__(self, result: Result, signals: pd.DataFrame) -> None:
        self.result = result
        self.signals = signals.rename(index=str)
        self.number_of = {term: number for number, term in enumerate(result.attributions.index)}
        size = len(result.documents)
        self.has_every_pair = len(result.pairwise) == size * (size - 1) // 2

    def build(self) -> Payload:
        result = self.result
        facts = result.provenance
        order = result.order
        scores = score_texts(result.scores[order].tolist())
        is_explained = bool(result.attributions.notna().any())
        return {
            "unit": "sentence" if result.unit == "word" and facts.get("analyzer") == "sentences" else result.unit,
            "isExplained": is_explained,
            "hasLifts": bool(result.by_document.notna().any(axis=None)),
            "isAgainstJudgments": facts.get("relevance") == "judgments" and facts.get("method") == "rankshap",
            "method": label(facts["method"]) if "method" in facts else "",
            "measure": _measure(facts) if is_explained else "",
            "ranker": facts.get("ranker", {}).get("name", ""),
            "calls": int(result.ranker_calls),
            "seed": facts.get("seed"),
            "which": which_list(result),
            "notes": list(result.notes),
            "terms": list(self.number_of),
            "leading": [self.number_of[term] for term in leading_terms(result)],
            "words": result.words.tolist(),
            "values": [_short(value) for value in result.attributions],
            "margins": [_short(Z_95 * error) for error in result.standard_errors],
            "query": self._pieces(marked_pieces(result.query, result.query_spans)),
            "documents": [self._document(doc_id, place, scores[place]) for place, doc_id in enumerate(order)],
            "pairs": [
                {"first": str(first), "second": str(second), "cells": _cells(pairwise)}
                for (first, second), pairwise in result.pairwise.items()
            ],
        }

    def _pieces(self, marked: list[Marked]) -> list[list[object]]:
        """Text before the word, the word, text after it and the term's number."""
        return [
            [before] if term is None else [before, word, after, self.number_of[term]]
            for before, word, after, term in marked
        ]

    def _document(self, doc_id: DocId, place: int, score: str) -> Payload:
        result = self.result
        signals = self.signals.loc[str(doc_id)].dropna() if str(doc_id) in self.signals.index else {}
        return {
            "id": str(doc_id),
            "rank": int(result.ranks.get(doc_id, place + 1)),
            "score": score,
            "cut": doc_id in result.cut_documents,
            "texts": [[name, self._pieces(marked)] for name, marked in text_fields(result, doc_id).items()],
            "values": list(other_fields(result, doc_id).items()),
            "signals": [[name, f"{value:.{_DIGITS}g}"] for name, value in signals.items()],
            **self._lifts(doc_id),
        }

    def _lifts(self, doc_id: DocId) -> Payload:
        """Those of its own terms and the largest others; as many as fit where the page works out pairs from them."""
        lifts = np.nan_to_num(self.result.by_document[doc_id].to_numpy())
        largest_first = np.argsort(-np.abs(lifts), kind="stable")
        is_kept = np.zeros(len(lifts), bool)
        room = _MOVERS if self.has_every_pair else _LIFTS_ON_A_PAGE // len(self.result.documents)
        is_kept[largest_first[:room]] = True
        is_kept[[self.number_of[term] for _, _, term in self.result.spans.get(doc_id, [])]] = True
        is_sent = is_kept & (lifts != 0)
        kept = largest_first[is_sent[largest_first]]
        return {
            "lifts": [[term, _short(lift)] for term, lift in zip(kept.tolist(), lifts[kept].tolist())],
            "largestLeftOut": _short(np.abs(lifts[~is_kept]).max(initial=0)),
        }


def _measure(facts: Provenance) -> str:
    """What an order is worth in this explanation, in words."""
    if facts["method"] == "rankingshap":
        return "its Kendall's tau with the real order"
    if facts["method"] != "rankshap":
        return ""
    measure = facts["measure"]
    relevance = "judgments" if facts["relevance"] == "judgments" else "the ranker's own scores"
    cutoff = f"@{measure['cutoff']}" if measure["cutoff"] else ""
    if (measure["gain"], measure["discount"], measure["normalise"]) == ("linear", "log", True):
        return f"its nDCG{cutoff}, with {relevance} as relevance"
    curves = f"gain ({measure['gain']}) times discount ({measure['discount']})"
    return f"its sum{cutoff} of {curves}, with {relevance} as relevance"
