"""How far explainers agree with each other, and DeepSHAP with itself under other references."""

from itertools import combinations, islice

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import ALL_PAIRS, agreement_summary, agreements, place, stored_attributions
from rankshap.benchmark.games import Games
from rankshap.benchmark.job import Job, progress
from rankshap.datasets import open_source
from rankshap.explainers import attribute
from rankshap.explainers.gradients.references import REFERENCES
from rankshap.explainers.problem import Settings

_COLLECTION_SAMPLE = 5000


def _pairwise(job: Job, by_name: dict[str, dict[str, np.ndarray]]) -> pd.DataFrame:
    """`mean` is Pearson's correlation. The last row averages over all pairs."""
    by_pair = {
        (first, second): [agreements(values, by_name[second][query_id]) for query_id, values in by_name[first].items()]
        for first, second in combinations(by_name, 2)
    }
    by_pair[ALL_PAIRS, ALL_PAIRS] = np.mean(list(by_pair.values()), axis=0).tolist()
    return pd.DataFrame(
        {**place(job), "first": first, "second": second, **agreement_summary(by_query)}
        for (first, second), by_query in by_pair.items()
    )


def agreement(job: Job) -> pd.DataFrame:
    stored = stored_attributions(job)
    return _pairwise(
        job,
        {name: {key: rows["attribution"].to_numpy() for key, rows in found.items()} for name, found in stored.items()},
    )


def deepshap_references(job: Job, method: str = "deepshap") -> pd.DataFrame:
    """`method` may also be "integrated-gradients"."""
    games = Games(job)
    settings = Settings(job["budget"], job["seed"])
    collection = [text for _, text in islice(open_source(job["dataset"]).iter_documents(), _COLLECTION_SAMPLE)]
    found: dict[str, dict[str, np.ndarray]] = {reference: {} for reference in REFERENCES}
    for listed in progress(games.lists(job["queries"]), "queries"):
        game = games.game(listed, job["size"])
        for reference, by_query in found.items():
            by_query[listed["query_id"]] = attribute(
                game, method, settings, reference=reference, collection=collection
            ).values
    return _pairwise(job, found)
