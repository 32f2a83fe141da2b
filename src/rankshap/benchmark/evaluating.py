"""The stages that score explanations. Feature vectors are judged against a background of their own."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankshap.benchmark.explaining import store_memories
from rankshap.benchmark.games import Games, memory_key
from rankshap.benchmark.job import Job, progress
from rankshap.errors import InputError
from rankshap.evaluation.metrics import Trial
from rankshap.evaluation.metrics import evaluate as evaluate_trial
from rankshap.evaluation.prediction import play_masks
from rankshap.games.memory import Memory
from rankshap.results.attribution_files import read_explained, terms_digest
from rankshap.storage import write_text


def mask(job: Job) -> None:
    """Score the held-out masks once, for all the explainers."""
    games = Games(job, held_out=True)

    def played() -> Iterator[Memory]:
        for listed in progress(games.lists(job["queries"], job["shard"], job["shards"]), "queries"):
            game = games.game(listed, job["size"])
            game.memory = Memory(prefix=memory_key(listed))
            if game.instance.n_features:
                play_masks(game)
            yield game.memory

    store_memories(job.output(), played())


def evaluate(job: Job) -> None:
    """One line for each row of the grid and each query."""
    games = Games(job, held_out=True)
    lines = [line for number, row in enumerate(job["rows"]) for line in _scores_of_row(job, games, row, number)]
    if not lines:
        raise InputError(f"no list of '{job['ranker']['name']}' on '{job['dataset']['name']}' has any features")
    write_text(job.output(), pd.DataFrame(lines).to_csv(index=False))


def _scores_of_row(job: Job, games: Games, row: Mapping[str, Any], number: int) -> Iterator[dict[str, Any]]:
    explained = ChainMap(*map(read_explained, job.inputs[f"attributions{number}"]))
    masks = ChainMap(*map(np.load, job.inputs.get(f"masks{number}", [])))
    place = {"dataset": job["dataset"]["name"], "ranker": job["ranker"]["name"], "size": row["size"]}
    place |= {"explainer": job["explainer"], "budget": row["budget"], "is_main": row["is_main"]}
    for listed in progress(games.lists(row["queries"]), "queries"):
        query_id = listed["query_id"]
        game = games.game(listed, row["size"])
        if not game.instance.n_features:
            continue
        first = explained.get((query_id, job["seed"]))
        if first is None or first.terms != terms_digest(game.instance.terms):
            raise InputError(
                f"the stored attributions of '{job['explainer']}' are not of the features that query '{query_id}' "
                "has here: the data, the ranker or the analyzer differs from the run that made them"
            )
        second = explained.get((query_id, job["seed"] + 1))
        game.memory = Memory(masks, memory_key(listed))
        repeat = None if second is None else second.values
        trial = Trial(game, first.values, job["seed"], repeat, first.by_document, first.intercepts)
        facts = {"query_id": query_id, "features": game.instance.n_features, **first.facts}
        yield {**place, **facts, **evaluate_trial(trial, row["metrics"])}
