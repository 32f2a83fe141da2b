"""How far explainers agree with each other, and DeepSHAP with itself under other references."""

from itertools import combinations, islice

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import correlation, correlation_summary, place, stored_attributions
from rankshap.benchmark.games import Games
from rankshap.benchmark.job import Job, progress
from rankshap.datasets import open_source
from rankshap.evaluation.metrics import shared_top_terms
from rankshap.explainers import attribute
from rankshap.explainers.deepshap import REFERENCES
from rankshap.explainers.problem import Settings

_COLLECTION_SAMPLE = 5000


def _pairwise(job: Job, by_name: dict[str, dict[str, np.ndarray]]) -> pd.DataFrame:
    """`mean` is the correlation. The last row averages it over all pairs."""
    rows, correlations = [], []
    for first, second in combinations(by_name, 2):
        pairs = [(values, by_name[second][query_id]) for query_id, values in by_name[first].items()]
        correlations.append([correlation(*pair) for pair in pairs])
        overlap = np.mean([shared_top_terms(*pair, job["seed"]) for pair in pairs])
        rows.append({"first": first, "second": second, **correlation_summary(correlations[-1]), "top_overlap": overlap})
    overall = correlation_summary(np.mean(correlations, axis=0))
    rows.append({"first": "all", "second": "all", **overall, "top_overlap": pd.DataFrame(rows)["top_overlap"].mean()})
    return pd.DataFrame([{**place(job), **row} for row in rows])


def agreement(job: Job) -> pd.DataFrame:
    stored = stored_attributions(job)
    return _pairwise(
        job,
        {name: {key: rows["attribution"].to_numpy() for key, rows in found.items()} for name, found in stored.items()},
    )


def deepshap_references(job: Job) -> pd.DataFrame:
    games, settings = Games(job), Settings(job["budget"], job["seed"])
    collection = [text for _, text in islice(open_source(job["dataset"]).iter_documents(), _COLLECTION_SAMPLE)]
    found: dict[str, dict[str, np.ndarray]] = {reference: {} for reference in REFERENCES}
    for listed in progress(games.lists(job["queries"]), "queries"):
        game = games.game(listed, job["size"])
        for reference, by_query in found.items():
            by_query[listed["query_id"]] = attribute(
                game, "deepshap", settings, reference=reference, collection=collection
            ).values
    return _pairwise(job, found)
