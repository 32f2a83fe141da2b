"""`how_to_swap` beside a full greedy search over the same edits, on TinyBERT's misranked pairs.

    python benchmarks/swaps.py [--dataset dl20] [--pairs 50]

A pair is a document of grade 0 in the ranker's top 10 and one of grade 2 or 3 below it, at any depth to 100. They are
drawn at random, from each query in turn. The search was tuned on DL 2019 alone. It uses no explanation, so its calls
are all that it costs. No method pays for the first ranking, which all share.
"""

import argparse
import random
from collections.abc import Callable
from functools import partial
from itertools import chain, zip_longest

import pandas as pd
from cases import MODELS, RESULTS

from rankshap.diagnosis.runs import JudgedRun, open_run
from rankshap.edits.moves import MOVES, edits_of
from rankshap.edits.ranked_list import RankedList
from rankshap.edits.swapping import LEVERS, MOST_EDITS, DocumentPair, how_to_swap
from rankshap.evaluation.judged import best_first

TOP = 10
LEAST_RELEVANT_GRADE = 2  # as TREC DL has it

Pair = tuple[str, str, str]  # the ids of a query, its upper document and its lower one


def misranked_pairs(run: JudgedRun, count: int) -> list[Pair]:
    by_query = []
    shuffler = random.Random(0)
    for query_id, ranked in run.lists.items():
        grades = run.qrels[query_id]
        order = best_first(dict(zip(ranked.doc_ids, ranked.scores)))
        pairs = [
            (query_id, upper, lower)
            for place, upper in enumerate(order[:TOP])
            for lower in order[place:]
            if grades.get(upper) == 0 and grades.get(lower, 0) >= LEAST_RELEVANT_GRADE
        ]
        shuffler.shuffle(pairs)
        by_query.append(pairs)
    return list(filter(None, chain(*zip_longest(*by_query))))[:count]


def ours(ranked: RankedList, upper: str, lower: str, lever: str) -> int | None:
    """The edits needed, once the swap has held in a call of its own."""
    for swap in how_to_swap(ranked, upper, lower, lever):
        scores = ranked.ranker.rank(swap.query, [swap.documents[upper], swap.documents[lower]])
        return len(swap.edits) if scores[1] > scores[0] else None
    return None


def greedy(ranked: RankedList, upper: str, lower: str, lever: str, stops_early: bool) -> int | None:
    """Each step tries every edit, and keeps the best. With `stops_early`, a success ends the step at once."""
    rivals = DocumentPair(ranked, upper, lower)
    moves = MOVES[lever](rivals.texts)
    chosen: set[int] = set()
    for step in range(1, min(MOST_EDITS, len(moves)) + 1):
        gaps = {}
        for move in (move for move in range(len(moves)) if move not in chosen):
            gaps[move] = rivals.gap(edits_of(moves, {*chosen, move}))
            if stops_early and gaps[move] > 0:
                break
        if max(gaps.values()) > 0:
            return step
        chosen.add(max(gaps, key=gaps.__getitem__))
    return None


METHODS: dict[str, Callable[[RankedList, str, str, str], int | None]] = {
    "how_to_swap": ours,
    "full greedy": partial(greedy, stops_early=False),
    "greedy that stops early": partial(greedy, stops_early=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="dl20", choices=["dl19", "dl20"])
    parser.add_argument("--pairs", type=int, default=50)
    arguments = parser.parse_args()
    run = open_run(arguments.dataset, MODELS["tinybert"])
    rows = []
    for query_id, upper, lower in misranked_pairs(run, arguments.pairs):
        first = run.lists[query_id]
        for lever in LEVERS:
            for method, search in METHODS.items():
                ranked = RankedList(first.query, first.documents, first.ranker, first.known)
                edits = search(ranked, upper, lower, lever)
                rows.append((query_id, upper, lower, lever, method, edits, ranked.calls))
    table = pd.DataFrame(rows, columns=["query_id", "upper", "lower", "lever", "method", "edits", "calls"])
    table.astype({"edits": "Int64"}).to_csv(RESULTS / f"swaps-{arguments.dataset}.csv", index=False)
    summary = table.groupby(["lever", "method"], sort=False).agg(
        swapped=("edits", "count"), mean_edits=("edits", "mean"), mean_calls=("calls", "mean")
    )
    full = summary["mean_calls"].xs("full greedy", level="method")
    print(summary.assign(share_of_calls=summary["mean_calls"].div(full, level="lever")).round(2))


if __name__ == "__main__":
    main()
