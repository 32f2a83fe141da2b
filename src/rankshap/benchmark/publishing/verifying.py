"""Checking a published run against a rerun."""

from pathlib import Path

import pandas as pd

from rankshap.benchmark.config import Config
from rankshap.benchmark.published_run import MAIN_SCORES, OTHER_SCORES, PublishedRun
from rankshap.benchmark.publishing.seeds import SPREAD_COLUMNS, UNMEASURED_ALLOWANCE, allowances
from rankshap.errors import InputError
from rankshap.views.tables import CELL, ROW, metrics_in, read_table

_MEAN = [*CELL, "budget", "metric"]
_SCORE = [*_MEAN, "query_id"]


def rerun_config(published: PublishedRun, only: Config) -> Config:
    """The published config under another name. Only scores are compared, so it leaves the experiments out."""
    config = published.config
    return config | {"name": f"{config['name']}-verify", "only": config.get("only", {}) | only, "experiments": []}


def differences(published: PublishedRun, rerun: Path, tolerance: float | None = None) -> pd.DataFrame:
    """For each explainer, budget and metric, the two means over the queries that were rerun. The worst is first.

    Its `allowance` is the tolerance, or else follows from the spread between seeds where that `is_measured`.
    """
    old = _long([published.scores(name) for name in (MAIN_SCORES, OTHER_SCORES)])
    new = _long([read_table(rerun / "tables" / name) for name in (MAIN_SCORES, OTHER_SCORES)])
    both = _paired(old, new)
    both["change"] = both["rerun"] - both["published"]
    means = both.groupby(_MEAN, sort=False, as_index=False).agg(
        published=("published", "mean"),
        rerun=("rerun", "mean"),
        queries=("change", "count"),
        own_spread=("change", "std"),
    )
    means["difference"] = (means["rerun"] - means["published"]).abs()
    by_seeds = allowances(means, _measured_spreads(published), old)
    means["allowance"] = by_seeds.fillna(UNMEASURED_ALLOWANCE) if tolerance is None else tolerance
    means["is_measured"] = by_seeds.notna() & (tolerance is None)
    worst_first = (means["allowance"] - means["difference"]).sort_values().index
    return means.loc[worst_first].drop(columns="own_spread")


def _measured_spreads(published: PublishedRun) -> pd.DataFrame:
    """An earlier release measured none."""
    path = published.folder / "tables" / "seeds.csv"
    return read_table(path) if path.exists() else pd.DataFrame(columns=SPREAD_COLUMNS)


def _long(per_query: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat([part for part in per_query if len(part)])
    keys = [key for key in _SCORE if key != "metric"]
    return table.melt(keys, metrics_in(table), var_name="metric", value_name="score").dropna()


def _paired(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    was_rerun = old.merge(new[[*ROW, "query_id"]].drop_duplicates()).rename(columns={"score": "published"})
    both = was_rerun.merge(new.rename(columns={"score": "rerun"}), how="outer")
    for side, fault in [("published", "scores that were not published"), ("rerun", "no score for published ones")]:
        unmatched = both[both[side].isna()]
        if len(unmatched):
            example = ", ".join(f"{key} {unmatched.iloc[0][key]}" for key in _SCORE)
            raise InputError(f"the rerun has {fault}, such as {example}")
    return both
