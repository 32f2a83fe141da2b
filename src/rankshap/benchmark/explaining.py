"""The stages that spend the budget: score and explain."""

import time
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from rankshap import __version__
from rankshap.benchmark.games import Games
from rankshap.benchmark.job import Job
from rankshap.errors import Unsupported
from rankshap.estimators import estimate
from rankshap.estimators.kernel import scored_sample
from rankshap.explainers import attribute, find_method
from rankshap.explainers.problem import Settings
from rankshap.explainers.traits import traits_of
from rankshap.games.budget import has_an_order, held_to
from rankshap.games.game import Game
from rankshap.games.memory import Memory
from rankshap.results.attribution_files import write_attributions
from rankshap.storage import atomic

SKIPPED = "skipped"  # in an attribution file's provenance and in a table of scores: why there are none


def score(job: Job) -> None:
    """Make the ranker calls of one design once, for all the explainers that use it."""
    games = Games(job)
    games.load_ranker()

    def played() -> Iterable[Memory]:
        for _, seed, game, memory in games.of_shard({}):
            if game.instance.n_documents > 1 and has_an_order(game):
                _play(game, job["design"], job["budget"], seed)
            yield memory

    store_memories(job.output(), played())


def store_memories(path: Path, memories: Iterable[Memory]) -> None:
    """As an .npz file, written as they come."""
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for memory in memories:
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
    """Explain one shard. If the ranker, once loaded, turns out not to suit, the file holds only the reason."""
    games = Games(job)
    if job["spends"]:
        games.load_ranker()
    provenance = {"rankshap": __version__, "settings": job.settings, "ranker": games.found["ranker"]}
    try:
        frames, by_query = _explained(job, games)
    except Unsupported as refusal:
        suits = traits_of(find_method(job["explainer"]["type"])).suits
        if not job["may_skip"] or suits(games.ranker.traits):
            raise
        print(f"'{job['ranker']['name']}' is passed over: {refusal}", flush=True)
        write_attributions(job.output(), [], {**provenance, SKIPPED: str(refusal)})
    else:
        write_attributions(job.output(), frames, {**provenance, **by_query})


def _explained(job: Job, games: Games) -> tuple[list[pd.DataFrame], dict[str, dict[str, list]]]:
    """The rows of the attribution file, and by query what its values by document refer to."""
    entry = job["explainer"]
    stored = np.load(job.input("scores")) if job.inputs.get("scores") else {}
    frames = []
    doc_ids = {}
    intercepts = {}
    for listed, seed, game, memory in games.of_shard(stored):
        started = time.process_time()  # jobs run side by side, so the clock would also count the others
        instance = game.instance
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
            "seconds": time.process_time() - started + memory.borrowed_seconds,
            "notes": " ".join(found.notes),
            "by_document": None,
        }
        if job["by_document"] and seed == job["seed"] and found.by_document is not None:
            columns["by_document"] = list(found.by_document.astype(np.float32))
            doc_ids[listed["query_id"]] = list(instance.doc_ids)
            if found.intercepts is not None:
                intercepts[listed["query_id"]] = found.intercepts.tolist()
        frames.append(pd.DataFrame(columns))
    return frames, {"doc_ids": doc_ids, "intercepts": intercepts}
