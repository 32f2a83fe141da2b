"""Fidelity under each choice that the paper leaves open. The defaults never move toward its figures."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import place
from rankshap.benchmark.experiments.paper import METHODS, printed
from rankshap.benchmark.games import Games, top
from rankshap.benchmark.job import Job, progress
from rankshap.benchmark.lists import Listed
from rankshap.evaluation.metrics import TOP_TERMS, Trial, fidelity
from rankshap.explainers import EXPLAINERS, Method, attribute, is_control
from rankshap.explainers.listwise import approx_ndcg, approx_ranks
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.ranklime import fit_linear_ranker
from rankshap.features.analyzers import content_words
from rankshap.games.build import text_game
from rankshap.games.game import Game
from rankshap.measures.grem import GREM, scaled
from rankshap.measures.orders import document_discounts
from rankshap.storage import JsonObject

Choice = tuple[str, str]  # what is changed, and to what
DEFAULT = ("default", "as specified")
_ALL = (*METHODS, *filter(is_control, EXPLAINERS))
_FEWEST_COALITIONS = 4


class _Scoring(NamedTuple):
    """The choices in fidelity itself, which need no new explanation."""

    ties: str = "count 0"
    term_counts_by: str = "presence"
    terms_kept: int | None = TOP_TERMS

    def changes(self) -> list[Choice]:
        changed = {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}
        return [(name.replace("_", " "), "all" if value is None else str(value)) for name, value in changed.items()]


_SCORINGS = [
    _Scoring(ties, term_counts_by, terms_kept)
    for ties in ("count 0", "broken by input order")
    for term_counts_by in ("presence", "frequency")
    for terms_kept in (TOP_TERMS, 3, 20, None)
]


class _Variant(NamedTuple):
    """A choice, the methods that it touches, and what it changes in their game, their settings or their code."""

    choice: Choice
    touched: tuple[str, ...]
    in_game: JsonObject = {}
    in_settings: JsonObject = {}
    method: Method | None = None


def literal_loss(game: Game, settings: Settings) -> Attribution:
    """The paper's loss as written, (NDCG(f(z)) - NDCG(g(z)))^2 for a linear ranker g, with ApproxNDCG for g."""
    gains = game.payoff.gains
    grades = np.log2(1 + scaled(gains))

    def gradient(predicted: np.ndarray, relevance: np.ndarray) -> np.ndarray:
        smooth_discounts = 1 / np.log2(1 + approx_ranks(predicted)[0])
        gap = (smooth_discounts - document_discounts(relevance, game.payoff.discounts)) @ gains
        return -2 * gap[:, None] * approx_ndcg(predicted, np.broadcast_to(grades, predicted.shape))

    return fit_linear_ranker(game, settings, gradient)


def _variants(listed: Listed, budget: int) -> Iterator[_Variant]:
    yield _Variant(DEFAULT, _ALL)
    yield _Variant(("gain", "exponential"), ("rankshap",), {"measure": GREM(gain="exponential")})
    yield _Variant(("discount", "reciprocal"), ("rankshap",), {"measure": GREM(discount="reciprocal")})
    yield _Variant(("query", "not masked"), _ALL, {"mask_query": False})
    yield _Variant(("stop words", "no features"), _ALL, {"analyzer": content_words})
    if listed["grades"]:
        yield _Variant(("relevance", "judgments"), ("rankshap",), {"relevance": listed["grades"]})
    yield _Variant(("estimator", "kernel"), ("rankingshap", "rankshap"), in_settings={"estimator": "kernel"})
    for other in (max(budget // 10, _FEWEST_COALITIONS), 4 * budget):
        yield _Variant(("budget", str(other)), METHODS[1:], in_settings={"budget": other})
    yield _Variant(("loss", "read literally"), ("rankshap",), method=literal_loss)


def _fidelities(trial: Trial, input_order: list[str]) -> Iterator[tuple[_Scoring, float]]:
    instance = trial.game.instance
    positions = np.array([input_order.index(doc_id) for doc_id in instance.doc_ids])
    for scoring in _SCORINGS:
        features = instance.values if scoring.term_counts_by == "frequency" else None
        scores = trial.reconstruct(scoring.terms_kept or len(trial.values), features)
        if scoring.ties != _Scoring().ties:
            scores = -np.argsort(np.lexsort([positions, -scores]))
        yield scoring, fidelity(scores, trial.game.payoff.unmasked)


def sensitivity(job: Job) -> pd.DataFrame:
    """One choice changed at a time, and then the combination that comes nearest to the paper's fidelities."""
    games = Games(job)
    scores: dict[tuple[Choice, _Scoring], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for listed in progress(games.lists(job["queries"]), "queries"):
        documents = top(listed, job["size"])
        by_default: dict[str, dict[_Scoring, float]] = {}
        for variant in _variants(listed, job["budget"]):
            game = text_game(listed["query"], documents, games.text_ranker, **variant.in_game)
            settings = replace(Settings(job["budget"], job["seed"]), **variant.in_settings)
            found = dict(by_default)
            for method in variant.touched:
                values = attribute(game, variant.method or method, settings).values
                found[method] = dict(_fidelities(Trial(game, values, job["seed"]), list(documents)))
            by_default = by_default or found
            for method, scoring in product(_ALL, _SCORINGS):
                scores[variant.choice, scoring][method].append(found[method][scoring])
    paper = _papers_fidelities(job)
    table = pd.DataFrame(_row(*key, pd.DataFrame(by_method).mean(), paper) for key, by_method in scores.items())
    nearest = table.nsmallest(1, "distance_to_paper")
    nearest = nearest.assign(choice=f"nearest of {len(table)} combinations: " + nearest["choice"])
    shown = pd.concat([table[table["changes"] <= 1], nearest], ignore_index=True).drop(columns="changes")
    return shown.assign(default_order=shown["order"] == shown["order"][0], **place(job), queries=job["queries"])


def _papers_fidelities(job: Job) -> pd.Series:
    """By method, on MS MARCO with the nearest ranker and size."""
    cells = printed("fidelity").query("dataset == 'msmarco'")
    cells = cells[cells["ranker"] == ("bm25" if job["ranker"]["type"] == "bm25" else "bert")]
    size = min(cells["size"], key=lambda size: abs(size - job["size"]))
    return cells[cells["size"] == size].set_index("explainer")["fidelity"]


def _row(choice: Choice, scoring: _Scoring, means: pd.Series, paper: pd.Series) -> dict[str, object]:
    changes = scoring.changes() if choice == DEFAULT else [choice, *scoring.changes()]
    return {
        "choice": " + ".join(name for name, _ in changes or [DEFAULT]),
        "setting": " + ".join(setting for _, setting in changes or [DEFAULT]),
        **means,
        "distance_to_paper": float(np.sqrt(np.mean((means[paper.index] - paper) ** 2))),
        "order": " > ".join(_best_first(means)),
        "papers_order": _best_first(means) == _best_first(paper),
        "changes": len(changes),
    }


def _best_first(by_method: pd.Series) -> list[str]:
    return sorted(METHODS, key=lambda method: -by_method[method])
