"""What the surrogate's variants cost and how true their errors are: precisions, early estimates, one pair alone."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cases import RESULTS, Case, coverage, error, load_ranker, matching, replace_groups

import rankshap
from rankshap.rankers.neural.samples import checking_pairs

Row = dict[str, object]
PAIRS = ((0, 1), (2, 7))  # by rank, from 0


def judged(case: Case, found: rankshap.Explanation) -> Row:
    reference = case.reference(list(found.attributions.index))
    values = found.attributions.to_numpy()
    return {
        "error": error(values, *reference),
        "coverage": coverage(values, found.standard_errors.to_numpy(), *reference),
    }


def precisions(case: Case, data: Path, seed: int) -> Iterator[Row]:
    for precision in ("auto", "float32"):
        ranker = load_ranker(case.ranker, precision)
        found = rankshap.explain(*case.texts(data), ranker, seed=seed, analyzer=case.analyzer)
        noise = ranker.rounding_noise(checking_pairs()) if precision == "auto" else 0
        yield {"variant": ranker.describe()["precision"].split()[-1], "noise": noise, **judged(case, found)}


def steps(case: Case, data: Path, seed: int) -> Iterator[Row]:
    ranker = load_ranker(case.ranker, "auto")
    started = time.perf_counter()
    for found in rankshap.estimates(*case.texts(data), ranker, seed=seed, analyzer=case.analyzer):
        seconds = time.perf_counter() - started
        yield {"variant": f"budget {found.provenance['budget']:3}", "seconds": seconds, **judged(case, found)}


def pairs(case: Case, data: Path, seed: int) -> Iterator[Row]:
    """The reference of a pair is itself asked alone, with six times the calls."""
    asked = (*case.texts(data), load_ranker(case.ranker, "auto"))
    started = time.perf_counter()
    whole = rankshap.explain(*asked, seed=seed)
    whole_seconds = time.perf_counter() - started
    for ranks in PAIRS:
        pair = [whole.order[rank] for rank in ranks]
        started = time.perf_counter()
        alone = rankshap.why_above(*asked, *pair, seed=seed)
        seconds = time.perf_counter() - started
        reference = rankshap.why_above(*asked, *pair, seed=seed + 1000, budget=3000)
        truth = [reference[column].to_numpy() for column in ("attribution", "standard_error")]
        for variant, table, spent in [("alone", alone, seconds), ("top 10", whole.why_above(*pair), whole_seconds)]:
            values, errors = (table[column][reference.index].to_numpy() for column in ("attribution", "standard_error"))
            found = {"error": error(values, *truth), "coverage": coverage(values, errors, *truth)}
            yield {"variant": variant, "seconds": spent, **found}


if __name__ == "__main__":
    studies = {study.__name__: study for study in (precisions, steps, pairs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl20")
    parser.add_argument("study", choices=studies)
    parser.add_argument("cases", nargs="+", help="parts of case names")
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    rows = []
    for case in matching(arguments.cases):
        rankshap.explain(*rankshap.example(size=3), load_ranker(case.ranker, "auto"), budget=40)
        for seed in range(arguments.seeds):
            place = {"group": case.group, "query_id": case.query_id, "seed": seed}
            rows += [place | row for row in studies[arguments.study](case, arguments.data, seed)]
    table = pd.DataFrame(rows)
    means = table.drop(columns=["query_id", "seed"]).groupby(["group", "variant"]).mean()
    print(np.round(means, 3).to_string())
    replace_groups(RESULTS / f"surrogate-{arguments.study}.csv", table)
