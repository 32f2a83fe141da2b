"""The default estimator's error and coverage against the references, by budget."""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

import pandas as pd
from cases import RESULTS, Case, coverage, error, load_ranker, matching

import rankshap

BUDGETS = {10: (40, 80, 125, 250), 100: (5, 10, 25, 250)}
BM25_BUDGETS = (500, 1000, 2000, 5000, 20_000)


def measure(task: tuple[Case, int, int], data: Path, precision: str) -> dict[str, object]:
    case, budget, seed = task
    ranker = load_ranker(case.ranker, precision)
    found = rankshap.explain(*case.texts(data), ranker, budget=budget, seed=seed, analyzer=case.analyzer)
    values, noise = case.reference(list(found.attributions.index))
    return {
        "group": case.group,
        "case": case.name,
        "precision": precision,
        "budget": budget,
        "seed": seed,
        "calls": found.ranker_calls,
        "error": round(error(found.attributions.to_numpy(), values, noise), 4),
        "coverage": coverage(found.attributions.to_numpy(), found.standard_errors.to_numpy(), values, noise),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl19, msmarco-dl20 and time")
    parser.add_argument("cases", nargs="*", help="parts of case names; default: all")
    parser.add_argument("--budgets", type=int, nargs="+")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--output", type=Path, default=RESULTS / "accuracy.csv", help="its other rows are kept")
    arguments = parser.parse_args()
    tasks = [
        (case, budget, seed)
        for seed in range(arguments.seeds)
        for case in matching(arguments.cases)
        if case.reference_path.exists()
        for budget in arguments.budgets or (BM25_BUDGETS if case.ranker == "bm25" else BUDGETS[case.size])
    ]
    rows = pd.read_csv(arguments.output).to_dict("records") if arguments.output.exists() else []
    keys = ["case", "precision", "budget", "seed"]
    with multiprocessing.get_context("spawn").Pool(arguments.processes) as pool:
        for row in pool.imap_unordered(partial(measure, data=arguments.data, precision=arguments.precision), tasks):
            rows.append(row)
            table = pd.DataFrame(rows).drop_duplicates(keys, keep="last").sort_values(keys)
            table.to_csv(arguments.output, index=False)
    print(table.groupby(["group", "precision", "budget"])[["calls", "error", "coverage"]].mean().round(3).to_string())
