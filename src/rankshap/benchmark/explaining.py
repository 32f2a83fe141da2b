"""The stages that cost: score, explain, evaluate."""

import time
import zipfile

import numpy as np
import pandas as pd

from rankshap import __version__
from rankshap.benchmark.games import Games
from rankshap.benchmark.job import Job, progress
from rankshap.estimators import estimate
from rankshap.estimators.kernel import scored_sample
from rankshap.evaluation.metrics import Trial
from rankshap.evaluation.metrics import evaluate as evaluate_trial
from rankshap.explainers import attribute
from rankshap.explainers.problem import Settings
from rankshap.games.budget import has_an_order, held_to
from rankshap.games.game import Game
from rankshap.results.attribution_files import read_attributions, write_attributions
from rankshap.storage import atomic, write_text


def score(job: Job) -> None:
    """Make the ranker calls of one design once, for all the explainers that use it."""
    games = Games(job)
    games.ranker  # noqa: B018  loaded first, so that loading is not counted in a query's seconds
    with (
        atomic(job.output()) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for _, seed, game, memory in games.of_shard({}):
            if game.instance.n_documents > 1 and has_an_order(game):
                _play(game, job["design"], job["budget"], seed)
            for name, array in memory.computed.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def _play(game: Game, design: str, budget: int, seed: int) -> None:
    with held_to(game, budget) as left:
        if design == "kernel":
            scored_sample(game, left, seed)
        game.empty_scores  # noqa: B018  on its own, so that only the explainers that use it are charged, and once
        if design != "kernel":
            estimate(game, design, left, seed)


def explain(job: Job) -> None:
    games, entry, frames = Games(job), job["explainer"], []
    stored = np.load(job.input("scores")) if job.inputs.get("scores") else {}
    for listed, seed, game, memory in games.of_shard(stored):
        started, instance = time.perf_counter(), game.instance
        found = attribute(game, entry["type"], Settings(job["budget"], seed, entry["estimator"]), **entry["options"])
        columns = {
            "query_id": listed["query_id"],
            "seed": seed,
            "term": instance.terms,
            "word": instance.words,
            "attribution": found.values,
            "standard_error": np.nan if found.errors is None else found.errors,
            "documents": instance.n_documents,
            "cut_documents": len(set(listed["cut"]) & set(instance.doc_ids)),
            "estimator": found.estimator,
            "ranker_calls": game.calls,
            "seconds": time.perf_counter() - started + memory.borrowed_seconds,
            "notes": " ".join(found.notes),
        }
        frames.append(pd.DataFrame(columns))
    provenance = {"rankshap": __version__, "settings": job.settings, "ranker": games.found["ranker"]}
    write_attributions(job.output(), frames, provenance)


def evaluate(job: Job) -> None:
    """One row for each size, query and metric. Feature vectors are judged against a background of their own."""
    games, rows = Games(job, held_out=True), []
    tables = [read_attributions(path) for path in job.inputs["attributions"]]
    for row in job["rows"]:
        parts = (table for table in tables if table.attrs["settings"]["size"] == row["size"])
        explained = {key: group for table in parts for key, group in table.groupby(["query_id", "seed"])}
        for listed in progress(games.lists(row["queries"]), "queries"):
            first, second = (explained.get((listed["query_id"], job["seed"] + step)) for step in (0, 1))
            if first is None:  # its texts have no features
                continue
            game = games.game(listed, row["size"])
            assert first["term"].tolist() == game.instance.terms
            repeat = None if second is None else second["attribution"].to_numpy()
            scores = evaluate_trial(Trial(game, first["attribution"].to_numpy(), job["seed"], repeat), row["metrics"])
            facts = first.iloc[0][["query_id", "documents", "estimator", "ranker_calls", "seconds"]].to_dict()
            place = {"dataset": job["dataset"]["name"], "ranker": job["ranker"]["name"], "size": row["size"]}
            rows.append({**place, "explainer": job["explainer"], "budget": row["budget"], **facts, **scores})
    write_text(job.output(), pd.DataFrame(rows).to_csv(index=False))
