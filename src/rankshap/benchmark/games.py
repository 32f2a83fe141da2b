"""The games of a ranker's stored lists. The ranker is loaded only if a game needs scores that nobody has stored."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from rankshap.benchmark.entries import build_ranker
from rankshap.benchmark.job import Job, progress
from rankshap.benchmark.lists import Listed, document_of
from rankshap.errors import InputError
from rankshap.features.analyzers import make_analyzer
from rankshap.features.table import TableInstance
from rankshap.games.build import Rules, Shortlist, list_game, ranked_game, table_game
from rankshap.games.game import Game
from rankshap.games.memory import Memory
from rankshap.measures.grem import make_measure
from rankshap.rankers.base import Ranker
from rankshap.rankers.tabular import TableRanker
from rankshap.storage import JsonObject


class Games:
    """With `held_out`, feature vectors are masked by other background rows than the explainers had."""

    def __init__(self, job: Job, held_out: bool = False) -> None:
        self.job = job
        self.found = json.loads(job.input("lists").read_text())
        self._background = self.found.get("held_out_background" if held_out else "background")
        self._rules = Rules(make_analyzer(job["analyzer"]), job["mask_query"], make_measure(job["measure"]))
        if job["relevance"] == "judgments" and not any(listed["grades"] for listed in self.found["lists"]):
            raise InputError(f"relevance is 'judgments', but '{job['dataset']['name']}' has none for these queries")

    @cached_property
    def ranker(self) -> Ranker | TableRanker:
        return build_ranker(self.job)

    @property
    def text_ranker(self) -> Ranker:
        if not isinstance(self.ranker, Ranker):
            raise InputError(f"this needs a ranker of texts, and '{self.job['ranker']['name']}' ranks feature vectors")
        return self.ranker

    def load_ranker(self) -> None:
        """Before the first game, so that loading is not counted in a query's seconds."""
        self.ranker  # noqa: B018

    def lists(self, queries: int, shard: int = 0, shards: int = 1) -> list[Listed]:
        return self.found["lists"][:queries][shard::shards]

    def game(self, listed: Listed, size: int) -> Game:
        rules = replace(self._rules, relevance=listed["grades"] if self.job["relevance"] == "judgments" else None)
        if self._background is not None:
            assert isinstance(self.ranker, TableRanker)
            rows = pd.DataFrame(top(listed, size), self.found["columns"]).T
            return table_game(TableInstance(rows, self._background), self.ranker, rules)
        if self.found["scores_are_final"]:
            return ranked_game(shortlist(listed, size), listed["scores"], lambda: self.text_ranker, rules)
        return list_game(shortlist(listed, size), self.text_ranker, rules)

    def of_shard(self, stored: Mapping[str, np.ndarray]) -> Iterator[tuple[Listed, int, Game, Memory]]:
        """Each list of this job's shard, with a fresh game for each seed."""
        job = self.job
        for listed in progress(self.lists(job["queries"], job["shard"], job["shards"]), "queries"):
            for seed in range(job["seed"], job["seed"] + job["repeats"]):
                game = self.game(listed, job["size"])
                memory = Memory(stored, f"{memory_key(listed)}/{seed}")
                game.memory = memory
                if self.found["scores_are_final"]:
                    memory.borrowed_calls = game.instance.n_documents
                yield listed, seed, game, memory


def memory_key(listed: Listed) -> str:
    return listed["query_id"].encode().hex()


def top(listed: Listed, size: int) -> JsonObject:
    """By id, the best documents: texts, or rows of numbers."""
    return dict(islice(listed["documents"].items(), size))


def shortlist(listed: Listed, size: int) -> Shortlist:
    """The ranker's best documents among the candidates, which are in the order that they were retrieved in."""
    candidates = [document_of(listed, doc_id, position) for position, doc_id in enumerate(listed["retrieved"])]
    shown = top(listed, size)
    return Shortlist(listed["query"], candidates, [document for document in candidates if document.id in shown])
