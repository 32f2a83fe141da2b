"""From per-query scores to the benchmark's tables. Nothing is pooled across collections, rankers or sizes."""

from collections.abc import Collection, Mapping
from io import StringIO
from pathlib import Path

import pandas as pd

from rankshap.estimators.kernel import LEAST_NORM
from rankshap.evaluation import comparisons
from rankshap.evaluation.metrics import metric_traits
from rankshap.evaluation.significance import bootstrap
from rankshap.views.names import COLLECTIONS, RANKER_LABELS, label

ROW = ["dataset", "ranker", "size"]
CELL = [*ROW, "explainer"]
FACTS = [*CELL, "budget", "query_id", "features", "documents", "estimator", "ranker_calls", "seconds", "notes"]
PAPERS_METRICS = ["fidelity", "weighted_fidelity"]
_USUAL_SIZE = 10
_DECIMALS = 6
_PAPERS_RANKERS = {"bert": "monoBERT", "t5": "monoT5", "llama2": "RankLLaMA"}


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
    is_smaller = rows["size"] < _USUAL_SIZE
    distance = (rows["size"] - _USUAL_SIZE).abs() + 0.5 * is_smaller
    return rows[distance == distance.groupby(rows["ranker"]).transform("min")]


def costs(per_query: pd.DataFrame) -> pd.DataFrame:
    """What one explanation takes on average. Explainers that share ranker calls are each charged for them in full."""
    return per_query.groupby([*CELL, "budget"], sort=False)[["ranker_calls", "seconds"]].mean().round(3).reset_index()


def lower_is_better(metric: str) -> bool:
    return metric_traits(metric).lower_is_better


def heading(metric: str) -> str:
    return metric_traits(metric).label + (" (lower is better)" if lower_is_better(metric) else "")


def papers_place(row: pd.Series) -> str:
    ranker = _PAPERS_RANKERS.get(row["paper_ranker"]) or RANKER_LABELS[row["paper_ranker"]]
    return f"{ranker} on {COLLECTIONS[row['paper_dataset']].label}"
