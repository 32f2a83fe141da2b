"""From per-query scores to the benchmark's tables. Nothing is pooled across collections, rankers or sizes."""

from collections.abc import Collection, Iterator, Mapping
from io import StringIO
from pathlib import Path

import pandas as pd

from rankshap.estimators.kernel import LEAST_NORM
from rankshap.evaluation import comparisons
from rankshap.evaluation.metrics import metric_traits
from rankshap.evaluation.significance import bootstrap
from rankshap.views.names import COLLECTIONS, RANKER_LABELS, label
from rankshap.views.typeset import Cell, Table, decimals, interval, listing, p_value

ROW = ["dataset", "ranker", "size"]
CELL = [*ROW, "explainer"]
FACTS = [*CELL, "budget", "query_id", "features", "documents", "estimator", "ranker_calls", "seconds", "notes"]
PAPERS_METRICS = ["fidelity", "weighted_fidelity"]
_USUAL_SIZE = 10
_DECIMALS = 6
_PAPERS_RANKERS = {"bert": "monoBERT", "t5": "monoT5", "llama2": "RankLLaMA"}
_BOLD = (
    "Bold marks the best method and those that a paired randomisation test cannot tell from it "
    "(5%, with Holm's correction over all pairs in the column), unless that is all of them."
)


def read_table(path: Path | StringIO) -> pd.DataFrame:
    """One of our CSV files. Names and ids stay strings, even `0001` and `NA`."""
    texts = dict.fromkeys(["dataset", "ranker", "explainer", "first", "second", "query_id", "estimator", "notes"], str)
    return pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""])


def metrics_in(per_query: pd.DataFrame) -> list[str]:
    return [name for name in per_query.dropna(axis=1, how="all") if name not in FACTS]


def is_point(metric: str) -> bool:
    """Such as `deletion@3`, which is drawn in a curve and stands in no typeset table."""
    return "@" in metric


def summarise(per_query: pd.DataFrame) -> pd.DataFrame:
    """The mean of each metric over the queries that have it, with its 95% bootstrap interval."""
    rows = []
    for (*cell, budget), group in per_query.groupby([*CELL, "budget"], sort=False):
        facts = {
            "budget": budget,
            "estimator": "+".join(sorted(set(group["estimator"]) - {"none"})) or "none",
            "short_lists": int((group["documents"] < group["size"]).sum()),
            "underdetermined": int(group["notes"].fillna("").str.contains(LEAST_NORM, regex=False).sum()),
            "ranker_calls": group["ranker_calls"].mean(),
        }
        for metric in metrics_in(group):
            values = group[metric].dropna()
            measured = {"metric": metric, **bootstrap(values)._asdict(), "queries": len(values)}
            rows.append({**dict(zip(CELL, cell)), **measured, **facts})
    return pd.DataFrame(rows).round(_DECIMALS)


def paired_tests(per_query: pd.DataFrame) -> pd.DataFrame:
    tests = [pd.DataFrame(columns=[*ROW, "metric", *comparisons.COLUMNS])]
    for row, group in per_query.groupby(ROW, sort=False):
        for metric in metrics_in(group):
            if not is_point(metric):
                scores = group.pivot(index="query_id", columns="explainer", values=metric)[group["explainer"].unique()]
                tests.append(comparisons.paired_tests(scores).assign(**dict(zip(ROW, row)), metric=metric))
    return pd.concat(tests, ignore_index=True).infer_objects().round(_DECIMALS)


def with_leaders(summary: pd.DataFrame, tests: pd.DataFrame, controls: Collection[str]) -> pd.DataFrame:
    """Adds the columns `control` and `leads`. A leader is the best method or cannot be told from it."""
    marked = summary.assign(control=summary["explainer"].isin(controls), leads=False)
    tests_of = dict(iter(tests.groupby([*ROW, "metric"])))
    for key, column in marked.groupby([*ROW, "metric"], sort=False):
        if not is_point(metric := key[-1]):
            means = column.set_index("explainer")["mean"]
            found = comparisons.leaders(means, tests_of.get(key, tests[:0]), lower_is_better(metric), controls)
            marked.loc[column.index, "leads"] = column["explainer"].isin(found)
    return marked


def title(name: str, labels: Mapping[str, str]) -> str:
    """Of a collection, a ranker or an explainer. `labels` are the config's own."""
    known = COLLECTIONS[name].label if name in COLLECTIONS else RANKER_LABELS.get(name)
    return labels.get(name) or known or label(name)


def titled(table: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    """Adds the names that a reader knows."""
    titles = {
        f"{key}_title": [title(name, labels) for name in table[key]] for key in ("dataset", "ranker", "explainer")
    }
    places = [f"{ranker} on {dataset}" for ranker, dataset in zip(titles["ranker_title"], titles["dataset_title"])]
    return table.assign(**titles, place=places)


def headline_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Each ranker's rows at the size nearest to the usual top 10. Of two sizes as near, the larger."""
    rows = table[ROW].drop_duplicates()
    distance = 2 * (rows["size"] - _USUAL_SIZE).abs() + (rows["size"] < _USUAL_SIZE)
    return rows[distance == distance.groupby(rows["ranker"]).transform("min")]


def costs(per_query: pd.DataFrame) -> pd.DataFrame:
    """What one explanation takes on average. Explainers that share ranker calls are each charged for them in full."""
    return per_query.groupby([*CELL, "budget"], sort=False)[["ranker_calls", "seconds"]].mean().round(3).reset_index()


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


def lower_is_better(metric: str) -> bool:
    return metric_traits(metric).lower_is_better


def heading(metric: str) -> str:
    return metric_traits(metric).label + (" (lower is better)" if lower_is_better(metric) else "")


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


def papers_place(row: pd.Series) -> str:
    ranker = _PAPERS_RANKERS.get(row["paper_ranker"]) or RANKER_LABELS[row["paper_ranker"]]
    return f"{ranker} on {COLLECTIONS[row['paper_dataset']].label}"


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
