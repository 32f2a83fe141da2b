"""A diagnosed query as its page shows it: the top of its list, its costliest pairs, and what was missed."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from math import isnan

import pandas as pd

from rankshap.diagnosis.losses import FIRST_PAGE, CostlyPair, costliest_pairs
from rankshap.diagnosis.result import LOSS_LABELS, Diagnosis, RankedQuery
from rankshap.evaluation.judged import Metric
from rankshap.features.documents import DocId
from rankshap.results.assembly import field_spans
from rankshap.results.provenance import Provenance
from rankshap.results.result import Pairwise, Result, labelled
from rankshap.views.payload import Payload, query_payload, unexplained, values_and_errors

_MISSED = 3  # relevant documents that are shown although they lie below the top
_VISIBLE_LOSS = 5e-4  # a smaller one would be shown as 0.000

_metric = cache(Metric)
_Tables = Mapping[tuple[str, str], pd.DataFrame]


def example_documents(diagnosis: Diagnosis) -> dict[str, set[str]]:
    """By query id, the documents that findings point to."""
    found: dict[str, set[str]] = {query_id: set() for query_id in diagnosis.queries}
    for finding in diagnosis.findings:
        for example in finding.examples:
            found[example.query_id].add(example.doc_id)
    return found


def diagnosed_payload(diagnosis: Diagnosis, query: RankedQuery, examples: Collection[str] = ()) -> Payload:
    """`examples` are ids of further documents to show."""
    costly = [CostlyPair(pair.upper, pair.lower, pair.cost) for pair in query.pairs]
    if not costly and query.loss is not None:  # not explained, but still the two texts to read first
        costly = costliest_pairs(query.order, query.grades, _metric(diagnosis.metric))
    shown = _shown(query, {*examples, *(doc_id for pair in costly for doc_id in (pair.upper, pair.lower))})
    listed = _listed(diagnosis, query, shown)
    tables: dict[str, _Tables] = {
        "signals": {(pair.upper, pair.lower): pair.signals for pair in query.pairs if pair.signals is not None},
        "fields": {(pair.upper, pair.lower): pair.fields for pair in query.pairs if pair.fields is not None},
        "words": {(pair.upper, pair.lower): pair.terms for pair in query.pairs},
    }
    views = [_with_pairs(listed, by, found) for by, found in tables.items() if found] or [listed]
    return query_payload(
        views,
        grades=query.grades if query.loss is not None else None,
        figures=_figures(diagnosis, query),
        costly=costly,
        unread={key: query.by_id[key][query.read[key] :].lstrip() for key in shown if key in query.read},
    )


def _shown(query: RankedQuery, further: Collection[str]) -> list[str]:
    relevant = [doc_id for doc_id in query.order[FIRST_PAGE:] if query.grades.get(doc_id, 0) > 0]
    missed = sorted(relevant, key=lambda doc_id: -query.grades[doc_id])[:_MISSED]
    wanted = {*query.order[:FIRST_PAGE], *missed, *further}
    return [doc_id for doc_id in query.order if doc_id in wanted]


def _listed(diagnosis: Diagnosis, query: RankedQuery, shown: list[str]) -> Result:
    documents = {key: query.by_id[key].first(query.read.get(key, len(query.by_id[key]))) for key in shown}
    scores = dict(zip(query.by_id, query.scores.tolist()))
    provenance: Provenance = {"ranker": diagnosis.provenance.get("ranker", {}), "candidates": len(query.documents)}
    listed = unexplained(
        query.text, documents, scores, ranks={key: query.ranks[key] for key in shown}, provenance=provenance
    )
    cut: list[DocId] = [key for key in shown if key in query.read]
    return replace(listed, cut_documents=cut, signals=query.signals)


def _with_pairs(listed: Result, by: str, tables: _Tables) -> Result:
    """The list with these pairs' values, and with its features by words, signals or fields."""
    words = {term: word for table in tables.values() for term, word in table["word"].items()}
    if by == "words":
        words |= listed.words.to_dict()
    else:
        spans = {key: field_spans(text, words) if by == "fields" else [] for key, text in listed.documents.items()}
        listed = replace(listed, query_spans=[], spans=spans)
    numbers = labelled([*words], [*listed.documents], [*words.values()], listed.scores.to_numpy())
    pairwise: Pairwise = {pair: values_and_errors(table) for pair, table in tables.items()}
    return replace(listed, **numbers, pairwise=pairwise, provenance={**listed.provenance, "by": by})


def _figures(diagnosis: Diagnosis, query: RankedQuery) -> dict[str, str]:
    if query.loss is None or isnan(query.value):
        return {}
    parts = {LOSS_LABELS[name]: part for name, part in query.loss._asdict().items() if part >= _VISIBLE_LOSS}
    return {diagnosis.metric: f"{query.value:.3f}", **{f"Lost: {name}": f"{part:.3f}" for name, part in parts.items()}}
