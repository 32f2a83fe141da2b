"""Which explainer finds the terms that were planted in a ranker, and at what budget?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import place, remembering
from rankshap.benchmark.experiments.planted import CUE, Planted, marked, plant, terms_of
from rankshap.benchmark.games import Games, top
from rankshap.benchmark.job import Job, progress
from rankshap.errors import InputError, Unsupported
from rankshap.evaluation.significance import bootstrap
from rankshap.evaluation.trial import TOP_TERMS, top_terms
from rankshap.explainers import EXPLAINERS, attribute
from rankshap.explainers.problem import Settings
from rankshap.games.build import text_game


class _Entry(NamedTuple):
    method: str
    estimator: str = "auto"
    options: Mapping[str, object] = {}


_ENTRIES = {
    **{name: _Entry(name) for name in EXPLAINERS},
    **{f"{name}-kernel": _Entry(name, "kernel") for name in ("rankingshap", "rankshap")},
    "ranklime-repaired": _Entry("ranklime-public", options={"repaired": True}),
}


def known_answers(job: Job, budgets: Sequence[int] = (30, 100, 500), steps: int = 120) -> pd.DataFrame:
    """`mean` is the share of the planted terms, or of the decoys, that stand among an explanation's top 7.

    If the experiment's ranker is a cross-encoder, it is fine-tuned for so many `steps` to take a shortcut.
    """
    games = Games(job)
    rng = np.random.default_rng(job["seed"])
    lists = [(listed["query"], top(listed, job["size"])) for listed in games.lists(job["queries"])]
    cases = [(query, planted) for query, documents in lists for planted in plant(query, documents, rng)]
    if games.ranker.traits.gradients:
        cases += _with_a_shortcut(games, lists, steps, rng)
    keys = ["planted", "lower_is_better", "explainer", "budget"]
    found = pd.DataFrame(
        [row for query, planted in progress(cases, "rankers") for row in _shares(query, planted, budgets, job["seed"])],
        columns=[*keys, "share"],
    )
    return pd.DataFrame(
        {**dict(zip(keys, key)), **bootstrap(shares)._asdict(), "queries": len(shares), **place(job)}
        for key, shares in found.groupby(keys, sort=False)["share"]
    )


def _with_a_shortcut(
    games: Games, lists: list[tuple[str, dict[str, str]]], steps: int, rng: np.random.Generator
) -> list[tuple[str, Planted]]:
    from rankshap.benchmark.experiments.shortcut import teach_shortcut
    from rankshap.rankers.neural.cross_encoder import CrossEncoder

    ranker = games.ranker
    name = games.job["ranker"]["name"]
    if not isinstance(ranker, CrossEncoder):
        raise InputError(f"a shortcut can be taught to a cross-encoder only, which '{name}' is not")
    pairs = [(query, text) for query, documents in lists for text in documents.values()]
    print(f"the shortcut lifts a score by {teach_shortcut(ranker, pairs, steps, rng):.2f}", flush=True)
    return [
        (query, Planted(f"a shortcut in {name}", marked(documents, [CUE], rng), ranker, terms_of(CUE)))
        for query, documents in lists
    ]


def _shares(
    query: str, planted: Planted, budgets: Sequence[int], seed: int
) -> Iterator[tuple[str, bool, str, int, float]]:
    game = remembering(text_game(query, planted.documents, planted.ranker))
    if not set(planted.terms) <= set(game.instance.terms):  # the cue lies past the model's length limit
        return
    for budget in budgets:
        for name, (method, estimator, options) in _ENTRIES.items():
            try:
                values = attribute(game, method, Settings(budget, seed, estimator), **options).values
            except Unsupported:
                continue
            best = [game.instance.terms[term] for term in top_terms(values, TOP_TERMS, seed)]
            yield planted.kind, planted.is_decoy, name, budget, float(np.isin(planted.terms, best).mean())
