"""Fidelity under each choice that the paper leaves open. The defaults never move toward its figures."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import place
from rankshap.benchmark.experiments.paper import METHODS, printed
from rankshap.benchmark.games import Games, top
from rankshap.benchmark.job import Job, progress
from rankshap.benchmark.lists import Listed
from rankshap.evaluation.metrics import TOP_TERMS, Trial, fidelity
from rankshap.explainers import EXPLAINERS, attribute, is_control
from rankshap.explainers.listwise import approx_ndcg, approx_ranks
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.ranklime import fit_linear_ranker
from rankshap.features.analyzers import content_words
from rankshap.games.build import text_game
from rankshap.games.game import Game
from rankshap.measures.grem import GREM, scaled
from rankshap.measures.orders import document_discounts

Choice = tuple[str, str]
DEFAULT = ("default", "as specified")
_ALL = (*METHODS, *filter(is_control, EXPLAINERS))
_SCORING: dict[str, tuple[Any, ...]] = {
    "ties": ("count 0", "broken by input order"),
    "x": ("presence", "frequency"),
    "terms kept": (TOP_TERMS, 3, 20, "all"),
}


def literal_loss(game: Game, settings: Settings) -> Attribution:
    """The paper's loss as written, (NDCG(f(z)) - NDCG(g(z)))^2 for a linear ranker g, with ApproxNDCG for g."""
    gains, grades = game.payoff.gains, np.log2(1 + scaled(game.payoff.gains))

    def gradient(predicted: np.ndarray, relevance: np.ndarray) -> np.ndarray:
        gap = (
            1 / np.log2(1 + approx_ranks(predicted)[0]) - document_discounts(relevance, game.payoff.discounts)
        ) @ gains
        return -2 * gap[:, None] * approx_ndcg(predicted, np.broadcast_to(grades, predicted.shape))

    return fit_linear_ranker(game, settings, gradient)


def _variants(listed: Listed, budget: int) -> Iterator[tuple[Choice, tuple[str, ...], dict[str, Any], dict[str, Any]]]:
    """Each choice, the methods that it touches, and what it changes in the game and in the explainer."""
    yield DEFAULT, _ALL, {}, {}
    yield ("gain", "exponential"), ("rankshap",), {"measure": GREM(gain="exponential")}, {}
    yield ("discount", "reciprocal"), ("rankshap",), {"measure": GREM(discount="reciprocal")}, {}
    yield ("query", "not masked"), _ALL, {"mask_query": False}, {}
    yield ("stop words", "no features"), _ALL, {"analyzer": content_words}, {}
    if listed["grades"]:
        yield ("relevance", "judgments"), ("rankshap",), {"relevance": listed["grades"]}, {}
    yield ("estimator", "kernel"), ("rankingshap", "rankshap"), {}, {"estimator": "kernel"}
    for other in (max(budget // 10, 4), 4 * budget):
        yield ("budget", str(other)), METHODS[1:], {}, {"budget": other}
    yield ("loss", "read literally"), ("rankshap",), {}, {"method": literal_loss}


def _fidelities(trial: Trial, input_order: list[str]) -> Iterator[tuple[tuple, float]]:
    instance = trial.game.instance
    positions = np.array([input_order.index(doc_id) for doc_id in instance.doc_ids])
    for ties, x, count in product(*_SCORING.values()):
        scores = trial.reconstruct(
            len(trial.values) if count == "all" else count, instance.values if x == "frequency" else None
        )
        if ties != "count 0":
            scores = -np.argsort(np.lexsort([positions, -scores]))
        yield (ties, x, count), fidelity(scores, trial.game.payoff.unmasked)


def sensitivity(job: Job) -> pd.DataFrame:
    games, scores = Games(job), defaultdict(list)
    for listed in progress(games.lists(job["queries"]), "queries"):
        documents = top(listed, job["size"])
        by_default: dict[str, dict[tuple, float]] = {}
        for choice, touched, in_game, in_explainer in _variants(listed, job["budget"]):
            game = text_game(listed["query"], documents, games.ranker, **in_game)
            settings = Settings(
                in_explainer.get("budget", job["budget"]), job["seed"], in_explainer.get("estimator", "auto")
            )
            for method in _ALL:
                if method in touched:
                    values = attribute(game, in_explainer.get("method", method), settings).values
                    found = dict(_fidelities(Trial(game, values, job["seed"]), list(documents)))
                    by_default.setdefault(method, found)
                for scoring, score in (found if method in touched else by_default[method]).items():
                    scores[choice, scoring, method].append(score)
    return _table(job, {key: float(np.mean(values)) for key, values in scores.items()})


def _table(job: Job, means: dict[tuple, float]) -> pd.DataFrame:
    """One choice changed at a time, then the combination that comes nearest to the paper's fidelities."""
    cells = printed("fidelity").query("dataset == 'msmarco'")
    cells = cells[cells["ranker"] == ("bm25" if job["ranker"]["type"] == "bm25" else "bert")]
    paper = cells.iloc[np.argsort(np.abs(cells["size"] - job["size"]), kind="stable")[: len(METHODS)]].set_index(
        "explainer"
    )["fidelity"]
    plain = tuple(options[0] for options in _SCORING.values())

    def order(by_method: Any) -> list[str]:
        return sorted(METHODS, key=lambda method: -by_method[method])

    def row(choice: Choice, scoring: tuple) -> dict[str, Any]:
        found = {method: means[choice, scoring, method] for method in _ALL}
        changes = [choice] * (choice != DEFAULT) + [
            (name, str(now)) for name, now, was in zip(_SCORING, scoring, plain) if now != was
        ]
        return {
            "choice": " + ".join(name for name, _ in changes or [DEFAULT]),
            "setting": " + ".join(setting for _, setting in changes or [DEFAULT]),
            **found,
            "distance_to_paper": float(np.sqrt(np.mean([(found[method] - paper[method]) ** 2 for method in METHODS]))),
            "order": " > ".join(order(found)),
            "papers_order": order(found) == order(paper),
            "changes": len(changes),
        }

    table = pd.DataFrame([row(*combination) for combination in dict.fromkeys(key[:2] for key in means)])
    nearest = table.nsmallest(1, "distance_to_paper")
    nearest = nearest.assign(choice=f"nearest of {len(table)} combinations: " + nearest["choice"])
    shown = pd.concat([table[table["changes"] <= 1], nearest], ignore_index=True).drop(columns="changes")
    return shown.assign(default_order=shown["order"] == shown["order"][0], **place(job), queries=job["queries"])
