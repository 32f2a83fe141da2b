"""The benchmark's tables as a reader sees them: headings, captions and bold."""

from collections.abc import Collection, Iterator

import pandas as pd

from rankshap.evaluation import comparisons
from rankshap.views.names import label
from rankshap.views.tables import PAPERS_METRICS, ROW, heading, is_point, papers_place
from rankshap.views.typeset import Cell, Table, decimals, interval, listing, p_value

_BOLD = (
    "Bold marks the best method and those that a paired randomisation test cannot tell from it "
    "(5%, with Holm's correction over all pairs in the column), unless that is all of them."
)


def of_means(summary: pd.DataFrame, note: str = "") -> Iterator[Table]:
    """For each collection and ranker: the paper's metrics at every size, and then the others size by size."""
    for _, group in summary[~summary["metric"].map(is_point)].groupby(["dataset", "ranker"], sort=False):
        place = group["place"].iloc[0]
        is_papers = group["metric"].isin(PAPERS_METRICS)
        if is_papers.any():
            yield _of_means(f"{place}: fidelity", group[is_papers], note)
        for size, part in group[~is_papers].groupby("size"):
            yield _of_means(f"{place}, top {size}", part, note)


def _of_means(title: str, part: pd.DataFrame, note: str) -> Table:
    fullest_first = part.sort_values("explainer", key=lambda names: -names.map(names.value_counts()), kind="stable")
    columns = fullest_first.sort_values("size", kind="stable")[["size", "metric"]].drop_duplicates().to_numpy().tolist()
    cells = {
        (each.explainer, each.size, each.metric): _mean_cell(each, is_bold)
        for each, is_bold in zip(part.itertuples(), _is_bold(part))
    }
    rows = [
        (each.explainer_title, [cells.get((each.explainer, *column), Cell()) for column in columns])
        for each in part.drop_duplicates("explainer").itertuples()
    ]
    has_sizes = part["size"].nunique() > 1
    headings = [(f"Top {size}" if has_sizes else "", heading(metric)) for size, metric in columns]
    sentences = ["Means with 95% bootstrap intervals.", _BOLD, *_setting(part), note]
    return Table(title, " ".join(filter(None, sentences)), "Explainer", headings, rows, narrow=len(columns) <= 2)


def _is_bold(part: pd.DataFrame) -> pd.Series:
    all_lead = (part["leads"] | part["control"]).groupby([part["size"], part["metric"]]).transform("all")
    return part["leads"] & ~all_lead


def at_a_glance(title: str, part: pd.DataFrame) -> Table:
    """One row of the grid, with each explainer's ranker calls and without the intervals."""
    full = _of_means(title, part, "")
    calls = part.drop_duplicates("explainer")["ranker_calls"]
    rows = [
        (name, [Cell(f"{made:,.0f}"), *(cell._replace(note="") for cell in cells)])
        for (name, cells), made in zip(full.rows, calls)
    ]
    caption = " ".join(["Means over the queries.", _BOLD, *_setting(part)])
    return Table(title, caption, full.corner, [("", "Ranker calls"), *full.columns], rows)


def _mean_cell(measured: pd.Series, bold: bool = False) -> Cell:
    return Cell(decimals(measured.mean), interval(measured.ci_low, measured.ci_high), bold)


def _setting(part: pd.DataFrame) -> Iterator[str]:
    for size, rows in part.groupby("size"):
        first = rows.iloc[0]
        short = f", {first.short_lists} with fewer documents" if first.short_lists else ""
        counts = " to ".join(map(str, sorted({rows["queries"].min(), rows["queries"].max()})))
        yield f"Top {size}: {counts} queries, budget {first.budget:,}{short}."
        for each in rows[rows["underdetermined"] > 0].drop_duplicates("explainer").itertuples():
            yield f"{each.explainer_title} had fewer equations than features on {each.underdetermined} of them."
    used = part[part["estimator"] != "none"].groupby("estimator", sort=False)["explainer_title"].unique()
    if len(used):
        yield "Estimators: " + "; ".join(f"{name} for {listing(list(users))}" for name, users in used.items()) + "."


def of_differences(summary: pd.DataFrame, tests: pd.DataFrame, explainers: Collection[str]) -> Iterator[Table]:
    """For each of these explainers and each row of the grid, how it differs from every other."""
    titles = dict(zip(summary["explainer"], summary["explainer_title"]))
    places = dict(zip(zip(summary["dataset"], summary["ranker"]), summary["place"]))
    for explainer in explainers:
        for (dataset, ranker, size), own in comparisons.against(tests, explainer).groupby(ROW, sort=False):
            metrics = list(own["metric"].unique())
            cells = {(each.second, each.metric): _difference_cell(each) for each in own.itertuples()}
            others = [name for name in titles if name in set(own["second"])]
            rows = [(titles[other], [cells.get((other, metric), Cell()) for metric in metrics]) for other in others]
            caption = (
                f"The mean of {titles[explainer]} minus the other's, over {own['queries'].max()} queries, with the "
                "p-value of a paired randomisation test after Holm's correction over all pairs of explainers. "
                "Bold marks p under 0.05."
            )
            title = f"{titles[explainer]} against the others: {places[dataset, ranker]}, top {size}"
            yield Table(title, caption, "Against", [("", heading(metric)) for metric in metrics], rows)


def _difference_cell(test: pd.Series) -> Cell:
    return Cell(decimals(test.difference, "+"), f"({p_value(test.p_holm)})", test.p_holm < comparisons.LEVEL)


def beside_paper(both: pd.DataFrame) -> Iterator[Table]:
    """`both` is the part of a summary that has a `printed` value."""
    for (_, _, size), part in both.groupby(ROW, sort=False):
        first = part.iloc[0]
        metrics = list(part["metric"].unique())
        columns = [(label(metric), whose) for metric in metrics for whose in ("ours", "paper")]
        rows = [
            (name, [cell for each in own.itertuples() for cell in (_mean_cell(each), Cell(decimals(each.printed)))])
            for name, own in part.groupby("explainer_title", sort=False)
        ]
        printed = f"what Chowdhury, Zick and Allan (ICLR 2025) print for {papers_place(first)}"
        caption = " ".join([f"Our means with 95% bootstrap intervals, beside {printed}.", *_setting(part)])
        yield Table(f"{first['place']}, top {size}", caption, "Explainer", columns, rows, narrow=True)
