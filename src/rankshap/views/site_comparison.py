"""The site of two runs side by side."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rankshap.diagnosis.comparison import RunComparison
from rankshap.diagnosis.comparison_queries import QueryChange
from rankshap.storage import PathLike
from rankshap.views.page import Neighbours, templates
from rankshap.views.site_files import Site
from rankshap.views.site_table import Column, Row, isolated, query_table

COMMAND = "compare"


class _Listed(NamedTuple):
    """A document near the top of one run. `other_rank` is None if it is no candidate of the other."""

    doc_id: str
    rank: int
    other_rank: int | None
    grade: float | None
    text: str


def write_comparison(comparison: RunComparison, out_dir: PathLike) -> Path:
    """Write a folder that opens from disk, and return its index.

    Args:
        comparison: as `rankshap.compare` gives it for two diagnosed runs.
        out_dir: the folder. One that holds another kind of site is refused.
    """
    site = Site(Path(out_dir), COMMAND, comparison.by_query["query"].to_dict(), "queries")
    changes = {query_id: comparison.query(query_id) for query_id in comparison.by_query.index}
    tops = {query_id: _tops(comparison, change) for query_id, change in changes.items()}
    stacks = [any(record.signals for record in run.queries.values()) for run in comparison.runs]
    shared = {"comparison": comparison, "stacks": stacks}

    def page_of(query_id: str, neighbours: Neighbours) -> str:
        grades = comparison.runs[0].queries[query_id].grades
        facts = {"query": changes[query_id], "tops": tops[query_id], "top_grade": max(grades.values())}
        facts["decisive"] = _decisive(changes[query_id], grades)
        return templates().get_template("compared.html").render(facts | shared, neighbours=neighbours)

    columns = [
        Column("change", "Change", "change"),
        Column("before", "Before", "number", on_phones=False),
        Column("after", "After", "number", on_phones=False),
        Column("new", "New at the top", "count", on_phones=False),
        Column("weight", "Weight that changed most", on_phones=False),
    ]
    rows = (
        Row(key, each.query, site.address(key), [each.change, each.before, each.after, _new(*tops[key]), _shift(each)])
        for key, each in changes.items()
    )
    table = query_table(columns, rows, "change")
    index = templates().get_template("comparison.html").render(shared, table=table, command=COMMAND)
    return site.write(index, page_of)


def _tops(comparison: RunComparison, change: QueryChange) -> list[list[_Listed]]:
    """Each run's best documents."""
    rows = change.documents.to_dict("index")
    tops = []
    for run, own, other in zip(comparison.runs, ("rank_before", "rank_after"), ("rank_after", "rank_before")):
        record = run.queries[change.query_id]
        listed = (
            _Listed(key, int(rows[key][own]), _rank(rows[key][other]), record.grades.get(key), text)
            for key, text in record.excerpts.items()
        )
        tops.append(sorted(listed, key=lambda each: each.rank))
    return tops


def _decisive(change: QueryChange, grades: Mapping[str, float]) -> list[dict[str, object]]:
    return [
        {
            "doc_id": key,
            "grade": grades.get(key),
            "before": _rank(row["rank_before"]),
            "after": _rank(row["rank_after"]),
        }
        for key, row in change.decisive.to_dict("index").items()
    ]


def _rank(cell: float | None) -> int | None:
    return None if cell is None or pd.isna(cell) else int(cell)


def _new(before: list[_Listed], after: list[_Listed]) -> int:
    return len({each.doc_id for each in after} - {each.doc_id for each in before})


def _shift(change: QueryChange) -> str:
    if change.weights.empty:
        return ""
    largest = change.weights.iloc[0]
    before = f"{largest['before']:.0%}"
    after = f"{largest['after']:.0%}"
    return "" if before == after else f"{isolated(largest['name'])}: {before} → {after}"
