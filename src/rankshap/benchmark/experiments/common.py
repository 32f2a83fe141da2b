"""Pieces that several experiments use."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankshap.benchmark.job import Job
from rankshap.evaluation.metrics import shared_top_terms
from rankshap.evaluation.significance import bootstrap, paired_p
from rankshap.games.game import Game
from rankshap.games.memory import Memory
from rankshap.measures.orders import mid_ranks
from rankshap.results.attribution_files import read_attributions

MODERATE_CORRELATION = 0.5
ALL_PAIRS = "all"  # names the row that averages over the others


def remembering(game: Game) -> Game:
    """The same game, on which explainers share their sample and their estimate."""
    game.memory = Memory()
    return game


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's, over all terms; 0 if either side is constant."""
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


class Agreement(NamedTuple):
    label: str
    prefix: str  # of its columns
    of: Callable[[np.ndarray, np.ndarray], float]


AGREEMENTS = {
    "pearson": Agreement("Pearson's correlation", "", correlation),
    "spearman": Agreement("Spearman's correlation", "spearman_", lambda *both: correlation(*mid_ranks(np.stack(both)))),
    "top_terms": Agreement("share of the top 7 terms", "top_terms_", partial(shared_top_terms, seed=0)),
}


def agreements(first: np.ndarray, second: np.ndarray) -> list[float]:
    return [agreement.of(first, second) for agreement in AGREEMENTS.values()]


def agreement_summary(by_query: ArrayLike) -> dict[str, float]:
    """For each of `AGREEMENTS`, the mean over queries, its interval, and tests that it differs from a threshold."""
    table = np.asarray(by_query, dtype=float)
    summary = {"p_against_0": paired_p(table[:, 0]), "queries": len(table)}
    columns: dict[str, float] = {}
    for agreement, values in zip(AGREEMENTS.values(), table.T):
        found = {**bootstrap(values)._asdict(), "p_against_0.5": paired_p(values - MODERATE_CORRELATION)}
        columns |= {agreement.prefix + name: value for name, value in found.items()}
    return columns | summary


def place(job: Job) -> dict[str, object]:
    return {"dataset": job["dataset"]["name"], "ranker": job["ranker"]["name"], "size": job["size"]}


def stored_attributions(job: Job) -> dict[str, dict[str, pd.DataFrame]]:
    """The workflow's attributions under the run's own seed, by explainer and query id."""
    found: dict[str, dict[str, pd.DataFrame]] = {}
    for table in map(read_attributions, job.inputs["attributions"]):
        explainer = table.attrs["settings"]["explainer"]["name"]
        for query_id, rows in table[table["seed"] == job["seed"]].groupby("query_id", sort=False):
            found.setdefault(explainer, {})[query_id] = rows
    return found
