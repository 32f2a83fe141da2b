"""A sanity check: attributions must change when the ranker's weights are randomised, from the top layer down."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import agreement_summary, agreements, place, remembering
from rankshap.benchmark.games import Games, top
from rankshap.benchmark.job import Job, progress
from rankshap.errors import InputError, require
from rankshap.explainers import EXPLAINERS, attribute
from rankshap.explainers.problem import Settings
from rankshap.games.build import text_game
from rankshap.rankers.base import Ranker

if TYPE_CHECKING:
    from torch import nn

UNCHANGED = "nothing (another seed)"
_METHODS = [name for name in EXPLAINERS if name != "random"]


def _stages(ranker: Ranker) -> Iterator[tuple[str, list["nn.Parameter"]]]:
    """Each stage's name, and the weights that it adds to those that are random already."""
    try:
        model = ranker.changeable_model()  # type: ignore[attr-defined]
        layers = model.base_model.encoder.layer
        embeddings = model.base_model.embeddings
    except AttributeError as error:
        raise InputError("the randomisation experiment needs a BERT-like cross-encoder") from error
    lower = {id(weights) for part in (layers, embeddings) for weights in part.parameters()}
    yield UNCHANGED, []
    yield "the head", [weights for weights in model.parameters() if id(weights) not in lower]
    yield "the head and the upper layers", list(layers[len(layers) // 2 :].parameters())
    yield "everything", [*layers[: len(layers) // 2].parameters(), *embeddings.parameters()]


def randomisation(job: Job) -> pd.DataFrame:
    """`mean` is Pearson's correlation with the trained ranker's attributions."""
    games = Games(job)
    stages = list(_stages(games.text_ranker))
    torch = require("torch", "neural")
    generator = torch.Generator().manual_seed(job["seed"])

    def explain_all(seed: int) -> dict[str, list[np.ndarray]]:
        found: dict[str, list[np.ndarray]] = {method: [] for method in _METHODS}
        for listed in progress(games.lists(job["queries"]), "queries"):
            game = remembering(text_game(listed["query"], top(listed, job["size"]), games.text_ranker))
            for method, values in found.items():
                values.append(attribute(game, method, Settings(job["budget"], seed)).values)
        return found

    trained = explain_all(job["seed"])
    rows = []
    for stage, parameters in stages:
        for weights in (weights for weights in parameters if weights.dim() > 1):
            weights.data.copy_(torch.randn(weights.shape, generator=generator) * weights.data.std().cpu())
        for method, values in explain_all(job["seed"] + 1).items():
            summary = agreement_summary(list(map(agreements, trained[method], values)))
            rows.append({**place(job), "budget": job["budget"], "randomised": stage, "explainer": method, **summary})
    return pd.DataFrame(rows)
