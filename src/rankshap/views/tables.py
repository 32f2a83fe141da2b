"""From per-query scores to the tables, as CSV, Markdown and LaTeX."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rankshap.evaluation.metrics import LOWER_IS_BETTER
from rankshap.evaluation.significance import bootstrap
from rankshap.explainers import CONTROLS
from rankshap.views import escaping
from rankshap.views.names import label

ROW = ["dataset", "ranker", "size"]
CELL = [*ROW, "explainer"]
FACTS = [*CELL, "budget", "query_id", "documents", "estimator", "ranker_calls", "seconds"]


def read_table(path: Path) -> pd.DataFrame:
    """One of our CSV files. Names and ids stay strings, even `0001` and `NA`."""
    texts = dict.fromkeys(["dataset", "ranker", "explainer", "query_id", "estimator"], str)
    return pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""])


def summarise(per_query: pd.DataFrame) -> pd.DataFrame:
    """The mean of each metric over queries, with its 95% bootstrap interval."""
    rows = []
    for key, group in per_query.groupby(CELL, sort=False):
        facts = {
            "queries": len(group),
            "budget": group["budget"].iloc[0],
            "estimator": "+".join(sorted(set(group["estimator"]) - {"none"})) or "none",
            "short_lists": int((group["documents"] < group["size"]).sum()),
        }
        for metric, values in group.drop(columns=FACTS).dropna(axis=1, how="all").items():
            rows.append({**dict(zip(CELL, key)), "metric": metric, **bootstrap(values)._asdict(), **facts})
    return pd.DataFrame(rows).round(6)


def headline_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Each ranker's rows at the size nearest to the usual top 10."""
    rows = table[ROW].drop_duplicates()
    distance = (rows["size"] - 10.1).abs()  # of two sizes as near, the larger
    return rows[distance == distance.groupby(rows["ranker"]).transform("min")]


def costs(per_query: pd.DataFrame) -> pd.DataFrame:
    """What one explanation takes on average. Explainers that share ranker calls are each charged for them in full."""
    return per_query.groupby([*CELL, "budget"], sort=False)[["ranker_calls", "seconds"]].mean().round(3).reset_index()


class Grid(NamedTuple):
    """A table like the paper's: explainers down, list sizes and metrics across."""

    title: str
    caption: str
    columns: list[tuple[int, str]]
    rows: dict[str, list[tuple[float, float, float, bool] | None]]  # mean, low, high, and whether it is the best


def grids(summary: pd.DataFrame) -> Iterator[Grid]:
    plain = summary[~summary["metric"].str.contains("@")]
    for (dataset, ranker), group in plain.groupby(["dataset", "ranker"], sort=False):
        is_papers = group["metric"].isin(["fidelity", "weighted_fidelity"])
        for part in (group[is_papers], group[~is_papers]):
            if len(part):
                yield _grid(f"{ranker} on {dataset}", part)


def _grid(title: str, part: pd.DataFrame) -> Grid:
    by_column = dict(iter(part.sort_values("size", kind="stable").groupby(["size", "metric"], sort=False)))
    rows: dict[str, list] = {name: [] for name in part["explainer"]}
    for (_, metric), column in by_column.items():
        methods = column[~column["explainer"].isin(CONTROLS)]["mean"].round(2)
        best = methods.min() if metric in LOWER_IS_BETTER else methods.max()
        found = {
            cell.explainer: (
                cell.mean,
                cell.ci_low,
                cell.ci_high,
                cell.explainer not in CONTROLS and round(cell.mean, 2) == best,
            )
            for cell in column.itertuples()
        }
        for name, cells in rows.items():
            cells.append(found.get(name))
    return Grid(title, _caption(part), list(by_column), rows)


def _caption(part: pd.DataFrame) -> str:
    sizes = [
        f"Top {row.size}: {row.queries} queries, budget {row.budget:,}"
        + (f", {row.short_lists} with fewer documents." if row.short_lists else ".")
        for row in part.drop_duplicates("size").itertuples()
    ]
    used = part[part["estimator"] != "none"].groupby("explainer", sort=False)["estimator"].unique()
    estimators = "; ".join(f"{label(name)}, {' or '.join(names)}" for name, names in used.items())
    lower = " Lower is better for deletion." if part["metric"].isin(LOWER_IS_BETTER).any() else ""
    return f"Means with 95% bootstrap intervals; the best method is bold.{lower} {' '.join(sizes)}" + (
        f" Estimators: {estimators}." if estimators else ""
    )


def _body(grid: Grid, escape: Callable[[object], str], show: Callable[[str, str, bool], str]) -> list[list[str]]:
    def cell(value: tuple[float, float, float, bool] | None) -> str:
        if value is None:
            return ""
        mean, low, high = (f"{round(number, 2) + 0.0:.2f}" for number in value[:3])
        return show(mean, f"[{low}, {high}]", value[3])

    return [[escape(label(name)), *map(cell, cells)] for name, cells in grid.rows.items()]


def as_markdown(tables: Iterable[Grid]) -> str:
    lines = []
    for grid in tables:
        header = ["Explainer", *(f"Top {size}: {escaping.markdown(label(metric))}" for size, metric in grid.columns)]
        body = _body(
            grid,
            escaping.markdown,
            lambda mean, interval, best: f"**{mean}** {interval}" if best else f"{mean} {interval}",
        )
        rows = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body]]
        lines += [f"## {escaping.markdown(grid.title)}", "", *rows, "", escaping.markdown(grid.caption), ""]
    return "\n".join(lines)


def as_latex(tables: Iterable[Grid]) -> str:
    def show(mean: str, interval: str, best: bool) -> str:
        return (rf"$\mathbf{{{mean}}}$" if best else f"${mean}$") + rf" {{\scriptsize ${interval}$}}"

    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for grid in tables:
        spans = pd.Series([size for size, _ in grid.columns]).value_counts(sort=False)
        sizes = ["", *(rf"\multicolumn{{{count}}}{{c}}{{Top {size}}}" for size, count in spans.items())]
        metrics = ["Explainer", *(escaping.latex(label(metric)) for _, metric in grid.columns)]
        head, body = (
            [" & ".join(row) + r" \\" for row in rows] for rows in ([sizes, metrics], _body(grid, escaping.latex, show))
        )
        lines += [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{escaping.latex(f'{grid.title}. {grid.caption}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'c' * len(grid.columns)}}}",
            *(r"\toprule", *head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table*}",
            "",
        ]
    return "\n".join(lines)
