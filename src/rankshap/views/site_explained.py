"""The site of a folder of explanations, with the judgments beside them where there are any."""

from collections.abc import Mapping, Sequence
from math import nan
from pathlib import Path
from typing import NamedTuple

from rankshap.diagnosis.losses import FIRST_PAGE, CostlyPair, Grades, costliest_pairs, values_of
from rankshap.evaluation.judged import Metric, best_first
from rankshap.results.result import Result
from rankshap.views.page import Neighbours, render_payload, templates
from rankshap.views.payload import Payload, leading_terms, query_payload
from rankshap.views.site_files import Site
from rankshap.views.site_table import Cell, Column, Row, listed_words, query_table

COMMAND = "explain"
_COSTLY_PAIRS = 3


class Explained(NamedTuple):
    """One query: the explanation that was asked for, any others of the same list, and all its judgments.

    `size` is how many of the ranker's best documents were explained, if not all.
    """

    results: Sequence[Result]
    grades: Grades | None = None
    size: int | None = None


class _Scored(NamedTuple):
    metric: str
    value: float
    costly: list[CostlyPair]


def explained_payload(explained: Explained) -> Payload:
    return _payload(explained, _scored(explained))


def write_explained_site(queries: Mapping[str, Explained], folder: Path, notes: Sequence[str] = ()) -> Path:
    """`queries` are by id. Returns the index."""
    scores = {query_id: scored for query_id, explained in queries.items() if (scored := _scored(explained))}
    worst_first = sorted(scores, key=lambda query_id: scores[query_id].value)
    results = {query_id: queries[query_id].results[0] for query_id in [*worst_first, *queries]}
    site = Site(folder, COMMAND, {query_id: result.query for query_id, result in results.items()})

    def page_of(query_id: str, neighbours: Neighbours) -> str:
        return render_payload(_payload(queries[query_id], scores.get(query_id)), neighbours)

    def row(query_id: str, result: Result) -> Row:
        cells: list[Cell] = []
        if scores:
            cells.append(scores[query_id].value if query_id in scores else nan)
        cells += [listed_words(result.words[leading_terms(result, sign)]) for sign in (1, -1)]
        return Row(query_id, result.query, site.address(query_id), cells)

    metric = next((scored.metric for scored in scores.values()), "")
    columns = [Column("score", metric, "score")] if scores else []
    columns += [Column("for", "For the order", on_phones=not scores), Column("against", "Against it", on_phones=False)]
    context = {
        "command": COMMAND,
        "first": next(iter(results.values())),
        "count": len(results),
        "metric": metric,
        "values": [scored.value for scored in scores.values()],
        "notes": notes,
        "table": query_table(columns, map(row, results, results.values()), "score" if scores else ""),
    }
    return site.write(templates().get_template("explained.html").render(context), page_of)


def _payload(explained: Explained, scored: _Scored | None) -> Payload:
    if scored is None:
        return query_payload(explained.results, grades=explained.grades)
    figures = {scored.metric: f"{scored.value:.3f}"}
    return query_payload(explained.results, grades=explained.grades, figures=figures, costly=scored.costly)


def _scored(explained: Explained) -> _Scored | None:
    """The metric goes only as deep as the explained top. Click rates give none, and nor does one signal's order."""
    result = explained.results[0]
    grades = explained.grades
    if not grades or result.provenance.get("signal") or not all(float(grade).is_integer() for grade in grades.values()):
        return None
    metric = Metric(f"nDCG@{min(FIRST_PAGE, explained.size or FIRST_PAGE)}")
    order = best_first({str(doc_id): score for doc_id, score in result.scores.items()})
    value = float(values_of([order], grades, metric)[0])
    return _Scored(metric.name, value, costliest_pairs(order, grades, metric, _COSTLY_PAIRS))
