"""What a config will cost, before it runs."""

import time
from itertools import islice

import numpy as np
import pandas as pd

from rankshap.benchmark.entries import as_library_entry
from rankshap.benchmark.plan import Plan, Row
from rankshap.datasets import open_source
from rankshap.errors import RankerError
from rankshap.explainers import attribute
from rankshap.explainers.problem import Settings
from rankshap.games.build import text_game
from rankshap.rankers import ranker_of_entry
from rankshap.rankers.lexical.bm25 import BM25

_TIMED_SECONDS = 1.0


def estimate_cost(plan: Plan, timing: bool) -> pd.DataFrame:
    """Hours are the ranker's calls at its measured rate, plus the explainers' own time, measured with BM25."""
    rows = []
    for dataset, name in plan.pairings:
        grid = plan.rows_of(dataset, name)
        rate = grid[0].entry.get("pairs_per_second", np.nan)
        traits = plan.traits[name]
        if timing and np.isnan(rate) and not traits.paid and not traits.of_vectors:
            rate = _rate_of(plan, dataset, name)
        for row in grid:
            own = _own_seconds(plan, row) * row.queries * row.repeats if timing and dataset in plan.sources else 0.0
            calls = plan.most_calls(row)
            place = {"dataset": dataset, "ranker": name, "size": row.size, "queries": row.queries, "most_calls": calls}
            rows.append({**place, "pairs_per_second": float(rate), "hours": (calls / rate + own) / 3600})
    return pd.DataFrame(rows)


def _sample(plan: Plan, dataset: str, size: int) -> tuple[str, dict[str, str]]:
    """The collection's first texts, or the embedded ones if reading it could start a download."""
    source = open_source({"name": "embedded"}) if plan.needs_download(dataset) else plan.sources[dataset]
    return next(iter(source.queries().values())), dict(islice(source.iter_documents(), size))


def _rate_of(plan: Plan, dataset: str, name: str) -> float:
    try:
        ranker = ranker_of_entry(as_library_entry(plan.rankers[name]))
    except RankerError as error:
        print(f"'{name}' is not timed: {error}")
        return np.nan
    game, rng, count = text_game(*_sample(plan, dataset, 10), ranker), np.random.default_rng(0), 2
    while True:
        calls, started = game.calls, time.perf_counter()
        game.scores(rng.random((count, game.instance.n_features)) < rng.random((count, 1)))
        if (seconds := time.perf_counter() - started) > _TIMED_SECONDS or count > 5000:
            return round((game.calls - calls) / seconds, 1)
        count *= 3


def _own_seconds(plan: Plan, row: Row) -> float:
    query, documents = _sample(plan, row.dataset, row.size)
    game = text_game(" ".join([query, *next(iter(documents.values())).split()[:3]]), documents, BM25())
    seconds = {}
    for name in plan.explainers_of(row.ranker):
        entry = plan.explainers[name]
        if design := plan.design(name):
            fitted = design == "auto" and plan.shared_design(row.ranker, name)
            key, started = design if fitted else name, time.perf_counter()
            if key not in seconds:
                attribute(
                    game, entry["type"], Settings(row.budget, 0, "surrogate" if fitted else design), **entry["options"]
                )
                seconds[key] = time.perf_counter() - started
    return sum(seconds.values())
