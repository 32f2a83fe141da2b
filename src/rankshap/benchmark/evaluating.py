"""The stages that score explanations. Feature vectors are judged against a background of their own."""

from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from rankshap.benchmark.config import Config
from rankshap.benchmark.explaining import SKIPPED, store_memories
from rankshap.benchmark.games import Games, memory_key
from rankshap.benchmark.job import Job, progress
from rankshap.errors import InputError
from rankshap.evaluation.metrics import Trial, metric_traits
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
    """One line for each row of the grid, each query and each seed. A skipped explainer gets one, with the reason."""
    games = Games(job, held_out=True)
    names = {"dataset": job["dataset"]["name"], "ranker": job["ranker"]["name"]}
    if reason := next(filter(None, map(_why_skipped, job.inputs["attributions0"])), None):
        lines: list[dict[str, object]] = [{**names, "explainer": job["explainer"], SKIPPED: reason}]
    else:
        lines = [names | line for number, row in enumerate(job["rows"]) for line in _scores(job, games, row, number)]
    if not lines:
        raise InputError(f"no list of '{names['ranker']}' on '{names['dataset']}' has any features")
    write_text(job.output(), pd.DataFrame(lines).to_csv(index=False))


def _why_skipped(path: Path) -> str | None:
    return pd.read_parquet(path, columns=[]).attrs.get(SKIPPED)


def _scores(job: Job, games: Games, row: Config, number: int) -> Iterator[dict[str, object]]:
    explained = ChainMap(*map(read_explained, job.inputs[f"attributions{number}"]))
    masks = ChainMap(*map(np.load, job.inputs.get(f"masks{number}", [])))
    place = {"size": row["size"], "explainer": job["explainer"], "budget": row["budget"], "is_main": row["is_main"]}
    seed = job["seed"]
    for listed in progress(games.lists(row["queries"]), "queries"):
        query_id = listed["query_id"]
        game = games.game(listed, row["size"])
        if not game.instance.n_features:
            continue
        first = explained.get((query_id, seed))
        if first is None or first.terms != terms_digest(game.instance.terms):
            raise InputError(
                f"the stored attributions of '{job['explainer']}' are not of the features that query '{query_id}' "
                "has here: the data, the ranker or the analyzer differs from the run that made them"
            )
        second = explained.get((query_id, seed + 1))
        game.memory = Memory(masks, memory_key(listed))
        facts = {**place, "query_id": query_id, "features": game.instance.n_features, **first.facts}
        repeat = None if second is None else second.values
        trial = Trial(game, first.values, seed, repeat, first.by_document, first.intercepts)
        yield {**facts, "is_repeat": False, **evaluate_trial(trial, row["metrics"])}
        if repeat is not None:
            metrics = [name for name in row["metrics"] if metric_traits(name).needs_only_values]
            yield {**facts, "is_repeat": True, **evaluate_trial(trial.of_repeat(), metrics)}
