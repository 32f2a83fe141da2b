"""What a config will cost, before it runs."""

import time
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd

from rankshap.benchmark.entries import as_library_entry
from rankshap.benchmark.grid import Row
from rankshap.benchmark.plan import Plan
from rankshap.datasets import open_source
from rankshap.errors import InputError, RankerError
from rankshap.explainers import attribute
from rankshap.explainers.problem import Settings
from rankshap.games.build import text_game
from rankshap.rankers import ranker_of_entry
from rankshap.rankers.lexical.bm25 import BM25

_TIMED_SECONDS = 1.0
_MOST_TIMED_LISTS = 5000
_TIMED_SIZE = 10
_SECONDS_PER_HOUR = 3600


def estimate_cost(plan: Plan, timing: bool) -> pd.DataFrame:
    """For each row, the most ranker calls of its explainers and of its metrics.

    Hours are all those calls at the ranker's measured rate, plus the explainers' own time, measured with BM25.
    """
    rate_of = cache(lambda dataset, ranker: _rate_of(plan, dataset, ranker))
    lines = []
    for row in plan.grid.rows.values():
        traits = plan.traits[row.ranker]
        is_timed = timing and not traits.paid and not traits.of_vectors
        stated_rate = plan.stated(row.ranker).get("pairs_per_second")
        rate = float(stated_rate or (rate_of(row.dataset, row.ranker) if is_timed else np.nan))
        own_seconds = _own_seconds(plan, row) * row.queries * row.repeats if is_timed else 0.0
        calls = {"most_calls": plan.most_calls(row), "metric_calls": plan.metric_calls(row)}
        place = {key: getattr(row, key) for key in ("dataset", "ranker", "size", "budget", "queries")}
        hours = (sum(calls.values()) / rate + own_seconds) / _SECONDS_PER_HOUR
        lines.append({**place, **calls, "pairs_per_second": rate, "hours": hours})
    return pd.DataFrame(lines)


def _sample(plan: Plan, dataset: str, size: int) -> tuple[str, dict[str, str]]:
    """The collection's first texts, or the embedded ones if reading it could start a download."""
    source = plan.source(dataset)
    if source is None or source.needs_download:
        source = open_source({"name": "embedded"})
    return next(iter(source.queries().values())), dict(islice(source.iter_documents(), size))


def _rate_of(plan: Plan, dataset: str, name: str) -> float:
    """The pairs that each signal scores in a second."""
    try:
        game = text_game(*_sample(plan, dataset, _TIMED_SIZE), ranker_of_entry(as_library_entry(plan.rankers[name])))
    except (RankerError, InputError) as error:
        print(f"'{name}' is not timed: {error}")
        return np.nan
    rng = np.random.default_rng(0)
    lists = 2
    while True:
        calls_before = game.calls
        started = time.perf_counter()
        game.scores(rng.random((lists, game.instance.n_features)) < rng.random((lists, 1)))
        seconds = time.perf_counter() - started
        if seconds > _TIMED_SECONDS or lists > _MOST_TIMED_LISTS:
            pairs = lists * game.instance.n_documents
            return round(min(game.calls - calls_before or pairs, pairs) / seconds, 1)
        lists *= 3


def _own_seconds(plan: Plan, row: Row) -> float:
    query, documents = _sample(plan, row.dataset, row.size)
    game = text_game(" ".join([query, *next(iter(documents.values())).split()[:3]]), documents, BM25())
    seconds = {}
    for name in plan.explainers_in(row):
        entry = plan.explainers[name]
        design = plan.design(name)
        is_fitted = plan.shared_design(row.ranker, name) == "auto"
        work = design if is_fitted else name
        if design and work not in seconds:
            started = time.perf_counter()
            settings = Settings(row.budget, 0, "surrogate" if is_fitted else design)
            attribute(game, entry["type"], settings, **entry["options"])
            seconds[work] = time.perf_counter() - started
    return sum(seconds.values())
