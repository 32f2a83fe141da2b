"""Error, coverage and time of stacks and a list ranker at their default budgets, against `stack_references.py`."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from cases import RESULTS, Case, coverage, error
from stack_references import GAMES, RERANKED, SIGNALS, SIZE, TEST_QUERIES, fuse

import rankshap
from rankshap.rankers.base import Ranker


def opaque_fusion(signals: list[Ranker], query: str, documents: list[rankshap.Document]) -> list[rankshap.Document]:
    fused = fuse(*(signal.rank(query, documents).round(9)[None] for signal in signals))[0]
    return [documents[at] for at in np.argsort(-fused, kind="stable")]


def ranker_of(game: str, signals: dict[str, Ranker], documents: dict[str, str]) -> tuple[object, list[str]]:
    """The ranker, and the signals that it is timed against."""
    if game == "order-only":
        bm25 = rankshap.make_ranker("bm25", collection=documents)
        return partial(opaque_fusion, [bm25, signals["tinybert"]]), []
    if game == "fusion":
        return rankshap.Stack({name: signals[name] for name in ("bm25", "tinybert")}), ["bm25", "tinybert"]
    first_stage = rankshap.Stack({name: signals[name] for name in ("bm25", "dense")})
    return first_stage.then(signals["tinybert"], RERANKED), list(signals)


def timed(explain: Callable[[], rankshap.Explanation]) -> tuple[rankshap.Explanation, float]:
    started = time.perf_counter()
    return explain(), time.perf_counter() - started


def measure(case: Case, data: Path, signals: dict[str, Ranker], seed: int) -> dict[str, object]:
    query, documents = case.texts(data)
    ranker, apart = ranker_of(case.ranker, signals, documents)
    explain = partial(rankshap.explain, query, documents, seed=seed, analyzer=case.analyzer)
    found, seconds = timed(partial(explain, ranker))
    values, noise = case.reference(list(found.attributions.index))
    estimate = found.attributions.to_numpy()
    return {
        "game": case.ranker,
        "query_id": case.query_id,
        "seed": seed,
        "budget": found.provenance["budget"],
        "error": error(estimate, values, noise),
        "shap_error": case.peer_errors["shap"],
        "coverage": coverage(estimate, found.standard_errors.to_numpy(), values, noise),
        "seconds": seconds,
        "seconds_apart": sum(timed(partial(explain, signals[name]))[1] for name in apart) or np.nan,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl20")
    parser.add_argument("--games", nargs="+", choices=GAMES, default=list(GAMES))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--output", type=Path, default=RESULTS / "stacks.csv")
    arguments = parser.parse_args()
    by_default = {
        name: {key: value for key, value in entry.items() if key != "precision"} for name, entry in SIGNALS.items()
    }
    built = {name: rankshap.make_ranker(**entry) for name, entry in by_default.items()}
    rows = []
    for name in arguments.games:
        cases = [Case("msmarco-dl20", name, SIZE, query_id, 0) for query_id in TEST_QUERIES]
        query, documents = cases[0].texts(arguments.data)
        rankshap.explain(query, documents, ranker_of(name, built, documents)[0], budget=20)  # compiling is not timed
        for case in (case for case in cases if case.reference_path.exists()):
            rows += [measure(case, arguments.data, built, seed) for seed in range(arguments.seeds)]
    table = pd.DataFrame(rows)
    table.round(4).to_csv(arguments.output, index=False)
    means = table.drop(columns=["query_id", "seed"]).groupby("game").mean()
    ratios = {"of_shap": means["error"] / means["shap_error"], "of_apart": means["seconds"] / means["seconds_apart"]}
    print(means.assign(**ratios).round(3).to_string())
