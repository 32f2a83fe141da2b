"""How far a query's score moves between two seeds, and what that allows a rerun's means."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rankshap.views.tables import CELL, ROW, metrics_in

SPREAD_COLUMNS = [*CELL, "metric", "queries", "root_mean_square", "largest"]
UNMEASURED_ALLOWANCE = 0.03  # for a published mean over one query, which shows no spread
_SPREAD = ["spread", "seed_queries"]
_FALSE_ALARMS = 0.01  # the chance aimed at, that any mean of a whole rerun fails by its seed alone
_ROUNDING = 0.001
# Scores take few values, so that fewer queries than this often all move by the same step. Tried on BM25 and DL 2019.
_FEWEST_FOR_OWN_SPREAD = 5


def spreads(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """From the scores by query under two seeds: the differences' size, for each explainer and metric."""
    keys = [*CELL, "budget", "query_id"]
    metrics = metrics_in(second)
    differences = (second.set_index(keys)[metrics] - first.set_index(keys)[metrics]).abs()
    long = differences.melt(var_name="metric", ignore_index=False).dropna()
    by_metric = long.groupby([*CELL, "metric"], sort=False)["value"]
    found = by_metric.agg(queries="count", root_mean_square=lambda values: np.mean(values**2) ** 0.5, largest="max")
    return found.reset_index().reindex(columns=SPREAD_COLUMNS)


def allowances(means: pd.DataFrame, measured: pd.DataFrame, published: pd.DataFrame) -> pd.Series:
    """How far each mean may move. NaN where the run shows no spread.

    It is the standard error of the difference between two seeds, times Student's quantile for all the means at once.
    Where the rerun's differences vary less than the seeds do, they set it, so a small shift of every query fails.

    Args:
        means: for each explainer and metric, the number of `queries` rerun and the `own_spread` of their differences.
        measured: the published run's `spreads`.
        published: its `score` for each explainer, metric and query.
    """
    spread = _by_setting(measured)
    of_its_setting = means.merge(spread, how="left", on=[*CELL, "metric"])
    elsewhere = spread.sort_values("spread").drop_duplicates(["ranker", "explainer", "metric"], keep="last")
    of_its_ranker = means.merge(elsewhere, how="left", on=["ranker", "explainer", "metric"])
    bounded = means.merge(_bounds(published), how="left", on=[*CELL, "budget", "metric"])
    seeds = of_its_setting[_SPREAD].fillna(of_its_ranker[_SPREAD]).fillna(bounded[_SPREAD])
    confidence = 1 - _FALSE_ALARMS / 2 / len(means)
    by_seeds = seeds["spread"].to_numpy(float) * stdtrit(seeds["seed_queries"].to_numpy(float), confidence)
    by_own = means["own_spread"] * stdtrit(means["queries"] - 1, confidence)
    by_own = by_own.where(means["queries"] >= _FEWEST_FOR_OWN_SPREAD, np.inf)
    return np.minimum(by_own, by_seeds) / np.sqrt(means["queries"]) + _ROUNDING


def _by_setting(measured: pd.DataFrame) -> pd.DataFrame:
    """The `spread` of one query's difference between two seeds, and the `seed_queries` that it rests on."""
    # Two nearly tied terms rarely swap, but then a score jumps. So each explainer is counted as if one more of its
    # queries had jumped as far as any did on that metric.
    jump = measured.groupby([*ROW, "metric"])["largest"].transform("max")
    spread = (measured["root_mean_square"] ** 2 + jump**2 / measured["queries"]) ** 0.5
    return measured[[*CELL, "metric"]].assign(spread=spread, seed_queries=measured["queries"])


def _bounds(published: pd.DataFrame) -> pd.DataFrame:
    """The same for a score that had no second seed. Its variance over queries includes that over seeds."""
    scores = published.groupby([*CELL, "budget", "metric"])["score"]
    found = scores.agg(spread="std", seed_queries="count").reset_index()
    return found.assign(spread=np.sqrt(2) * found["spread"])
