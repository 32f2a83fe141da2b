"""Seconds at each budget, beside shap's KernelExplainer at 5,000 on the same game, in one run."""

import argparse
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from cases import MODELS, RESULTS, Case, load_ranker, matching
from peers import BUDGET, run_peer

import rankshap
from rankshap.estimators import estimate
from rankshap.measures.payoff import GREM_COLUMN

BUDGETS = {10: (40, 80, 125, 250), 100: (5, 10, 25)}
BM25_BUDGETS = (500, 1000, 2000, 5000)


@cache
def plain_ranker(name: str) -> Callable[[list[tuple[str, str]]], object]:
    """As a competent user calls it: one float32 call, which sorts the pairs by length and batches them."""
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(MODELS[name])
    model.predict([("warm", "up")])
    return lambda pairs: model.predict(pairs, batch_size=32 if model.device.type == "cpu" else 512)


def shap_seconds(case: Case, data: Path, timed_pairs: int) -> float:
    """shap's own time, plus its ranker's. Past `timed_pairs`, the ranker is timed on a sample of shap's pairs."""
    game = case.game(data, load_ranker(case.ranker))
    unscored_seconds = []
    rng = np.random.default_rng(0)
    instance = game.instance

    def value(coalitions: np.ndarray) -> np.ndarray:
        if case.ranker == "bm25":
            return game.payoffs(coalitions)[:, GREM_COLUMN]
        sample = rng.permutation(coalitions)[: timed_pairs // case.size]
        started = time.perf_counter()
        plain_ranker(case.ranker)(game.scorer.pairs(*instance.coalition_masks(sample)))
        unscored_seconds.append((time.perf_counter() - started) * (len(coalitions) / len(sample) - 1))
        return rng.random(len(coalitions))  # shap takes as long whatever the values are

    value(np.ones((2, instance.n_features), bool))
    unscored_seconds.clear()
    return run_peer("shap", value, instance.n_features, 0)[1] + sum(unscored_seconds)


def median_seconds(run: Callable[[int], object]) -> float:
    seconds: list[float] = []
    while sum(seconds) < 0.3:
        started = time.perf_counter()
        run(len(seconds))
        seconds.append(time.perf_counter() - started)
    return float(np.median(seconds))


def our_seconds(case: Case, data: Path, budget: int, precision: str) -> dict[str, float]:
    """The whole call; and for BM25, where setting up is much of it, the estimator on the ready game that shap gets."""
    ranker = load_ranker(case.ranker, precision)
    texts = case.texts(data)
    runs = {"rankshap": lambda seed: rankshap.explain(*texts, ranker, "rankshap", budget, seed, case.analyzer)}
    if case.ranker == "bm25":
        runs["rankshap, game ready"] = partial(estimate, case.game(data, ranker), "auto", budget)
    return {name: median_seconds(run) for name, run in runs.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl19, msmarco-dl20 and time")
    parser.add_argument("cases", nargs="*", help="parts of case names; default: all")
    parser.add_argument("--precisions", nargs="+", default=["auto"])
    parser.add_argument("--timed-pairs", type=int, default=2000, help="50000 times all of shap's pairs at top 10")
    parser.add_argument("--output", type=Path, default=RESULTS / "speed-cpu.csv", help="its other rows are kept")
    arguments = parser.parse_args()
    rows = pd.read_csv(arguments.output).to_numpy().tolist() if arguments.output.exists() else []
    warmed = set()
    for case in matching(arguments.cases):
        budgets = BM25_BUDGETS if case.ranker == "bm25" else BUDGETS[case.size]
        for precision in arguments.precisions:
            if (case.ranker, precision) not in warmed:  # loading the model and Numba's compiled code is not timed
                our_seconds(case, arguments.data, budgets[0], precision)
                warmed.add((case.ranker, precision))
            for budget in budgets:
                for name, seconds in our_seconds(case, arguments.data, budget, precision).items():
                    rows.append((case.group, case.name, name, precision, budget, seconds))
        seconds = shap_seconds(case, arguments.data, arguments.timed_pairs)
        rows.append((case.group, case.name, "shap", "float32", BUDGET, seconds))
        table = pd.DataFrame(rows, columns=["group", "case", "estimator", "precision", "budget", "seconds"])
        table = table.drop_duplicates(["case", "estimator", "precision", "budget"], keep="last")
        table.round(4).to_csv(arguments.output, index=False)
    print(table.groupby(["group", "estimator", "precision", "budget"])["seconds"].mean().round(3).to_string())
