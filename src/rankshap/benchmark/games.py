"""The games of a ranker's stored lists. The ranker is loaded only if a game needs scores that nobody has stored."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from rankshap.errors import InputError
from rankshap.estimators.game import Arrays, Game
from rankshap.games.build import make_payoff
from rankshap.features.analyzers import make_analyzer
from rankshap.features.instance import Instance
from rankshap.features.table import TableInstance
from rankshap.features.text import TextInstance
from rankshap.measures.grem import make_measure
from rankshap.benchmark.job import Job, progress
from rankshap.benchmark.lists import build_ranker
from rankshap.rankers.base import Scorer

Listed = dict[str, Any]


class _LazyScorer(Scorer):
    def __init__(self, bind: Callable[[], Scorer]) -> None:
        self._bind = bind

    @cached_property
    def _bound(self) -> Scorer:
        return self._bind()

    @property
    def ranker(self) -> Any:
        return getattr(self._bound, "ranker", None)

    def score(self, documents: np.ndarray, masks: np.ndarray, draft: bool = False) -> np.ndarray:
        scores, self.calls = self._bound.score(documents, masks, draft), self._bound.calls
        return scores


@dataclass
class SharingGame(Game):
    """Takes from `stored` what another job has computed, and counts that job's calls and seconds as its own."""

    stored: Mapping[str, np.ndarray] = field(default_factory=dict)
    prefix: str = ""
    computed: Arrays = field(default_factory=dict)
    borrowed_calls: int = 0
    borrowed_seconds: float = 0.0

    def recall(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        key = f"{self.prefix}/{name}"
        if f"{key}/cost" in self.stored:
            calls, seconds = self.stored[f"{key}/cost"]
            self.borrowed_calls += int(calls)
            self.borrowed_seconds += float(seconds)
            return {part: self.stored[f"{key}/{part}"] for part in self.stored[f"{key}/parts"]}
        calls, started = self.calls, time.perf_counter()
        arrays = compute()
        cost = np.array([self.calls - calls, time.perf_counter() - started])
        parts = {**arrays, "cost": cost, "parts": np.array([*arrays])}
        self.computed |= {f"{key}/{part}": array for part, array in parts.items()}
        return arrays


class Games:
    def __init__(self, job: Job, held_out: bool = False) -> None:
        self.job, self.found = job, json.loads(job.input("lists").read_text())
        self._background = self.found.get("held_out_background" if held_out else "background")
        self._analyzer, self._measure = make_analyzer(job["analyzer"]), make_measure(job["measure"])
        if job["relevance"] == "judgments" and not any(listed["grades"] for listed in self.found["lists"]):
            raise InputError(f"relevance is 'judgments', but '{job['dataset']['name']}' has none for these queries")

    @cached_property
    def ranker(self) -> Any:
        return build_ranker(self.job)

    def lists(self, queries: int, shard: int = 0, shards: int = 1) -> list[Listed]:
        return self.found["lists"][:queries][shard::shards]

    def instance(self, listed: Listed, size: int) -> Instance:
        documents = top(listed, size)
        if self._background is None:
            return TextInstance(listed["query"], documents, self._analyzer, self.job["mask_query"])
        return TableInstance(pd.DataFrame(documents, self.found["columns"]).T, self._background, named_columns=False)

    def game(self, listed: Listed, instance: Instance, **sharing: Any) -> SharingGame:
        unmasked = np.array([listed["scores"][doc_id] for doc_id in instance.doc_ids])

        def bind() -> Scorer:
            assert isinstance(instance, TextInstance)
            scorer = self.ranker.bind(instance.query_pieces, instance.pieces)
            scorer.pin_unmasked(instance, unmasked)
            return scorer

        if isinstance(instance, TableInstance):
            worlds = self.ranker.worlds(instance)
        else:
            worlds = [bind() if self.found["cheap"] else _LazyScorer(bind)]
        if self.found["cheap"]:
            unmasked = worlds[0].score_unmasked(instance)
        else:
            sharing["borrowed_calls"] = len(unmasked)
        grades = listed["grades"] if self.job["relevance"] == "judgments" else None
        payoff = make_payoff(instance, unmasked, self._measure, grades)
        return SharingGame(instance, worlds, payoff, self.found["cheap"], **sharing)

    def of_shard(self, stored: Mapping[str, np.ndarray]) -> Iterator[tuple[Listed, int, SharingGame]]:
        """Each list of this job's shard, with a fresh game for each seed."""
        job = self.job
        for listed in progress(self.lists(job["queries"], job["shard"], job["shards"]), "queries"):
            instance = self.instance(listed, job["size"])
            for seed in range(job["seed"], job["seed"] + job["repeats"]):
                prefix = f"{listed['query_id'].encode().hex()}/{seed}"
                yield listed, seed, self.game(listed, instance, stored=stored, prefix=prefix)


def top(listed: Listed, size: int) -> dict[str, Any]:
    return dict(islice(listed["documents"].items(), size))
