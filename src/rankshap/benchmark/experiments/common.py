"""Pieces that several experiments use."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankshap.benchmark.job import Job
from rankshap.evaluation.significance import bootstrap, paired_p
from rankshap.games.game import Game
from rankshap.games.memory import Memory
from rankshap.results.attribution_files import read_attributions

MODERATE_CORRELATION = 0.5


def remembering(game: Game) -> Game:
    """The same game, on which explainers share their sample and their estimate."""
    game.memory = Memory()
    return game


def correlation(first: Any, second: Any) -> float:
    """Pearson's, over all terms; 0 if either side is constant."""
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def correlation_summary(values: Iterable[float]) -> dict[str, float]:
    """The mean over queries, its interval, and a test that it differs from a moderate correlation."""
    array = np.fromiter(values, float)
    return {
        **bootstrap(array)._asdict(),
        "p_against_0.5": paired_p(array - MODERATE_CORRELATION),
        "queries": len(array),
    }


def place(job: Job) -> Mapping[str, Any]:
    return {"dataset": job["dataset"]["name"], "ranker": job["ranker"]["name"], "size": job["size"]}


def stored_attributions(job: Job) -> dict[str, dict[str, pd.DataFrame]]:
    """The workflow's attributions under the run's own seed, by explainer and query id."""
    found: dict[str, dict[str, pd.DataFrame]] = {}
    for table in map(read_attributions, job.inputs["attributions"]):
        by_query = table[table["seed"] == job["seed"]].groupby("query_id", sort=False)
        found.setdefault(table.attrs["settings"]["explainer"]["name"], {}).update(iter(by_query))
    return found
