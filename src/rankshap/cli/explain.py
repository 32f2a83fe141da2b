"""`rankshap explain`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from rich.console import Console

from rankshap.api import explain
from rankshap.benchmark.fingerprints import settings_digest
from rankshap.cli import inputs, options
from rankshap.cli.resume import explain_into
from rankshap.cli.summarise import report_summary
from rankshap.errors import InputError
from rankshap.explainers import EXPLAINERS
from rankshap.games.budget import usual_budget
from rankshap.rankers.base import Ranker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    options.add_ranker(parser, "bm25")
    how = parser.add_argument_group("how to explain")
    how.add_argument("--method", default="rankshap", help=f"{', '.join(EXPLAINERS)}, or module:function")
    how.add_argument(
        "--budget", type=options.positive, help="ranker calls for each document (default: 250 for a neural ranker)"
    )
    how.add_argument("--tolerance", type=float, help="stop once no standard error is larger")
    how.add_argument("--estimator", default="auto", help="auto, surrogate, permutation, kernel or exact")
    how.add_argument("--measure", default="ndcg", help="ndcg, ndcg@5, rr, precision@3, ...")
    how.add_argument(
        "--analyzer", default="words", help="words, sentences, a language such as german, or module:function"
    )
    how.add_argument("--seed", type=int, default=0)
    options.add_output(parser)
    parser.add_argument(
        "--out-dir", type=Path, help="for several queries: one JSON file and page each; a rerun resumes"
    )
    parser.add_argument("--dry-run", action="store_true", help="only count the ranker calls")
    parser.add_argument("--yes", action="store_true", help="call an endpoint without asking first")


def run(arguments: argparse.Namespace) -> None:
    how = {
        name: getattr(arguments, name)
        for name in ("method", "budget", "tolerance", "estimator", "measure", "analyzer", "seed")
    }
    lists, collection = inputs.read_lists(arguments)
    if arguments.out_dir is None and len(lists) > 1 and not arguments.dry_run:
        raise InputError(f"there are {len(lists)} queries: give --out-dir for all of them, or pick one with --query-id")
    if arguments.out_dir and arguments.output:
        raise InputError("give --output for one query or --out-dir for several, not both")
    ranker = options.chosen_ranker(
        arguments, **({"collection": collection()} if arguments.ranker.lower() == "bm25" else {})
    )
    if arguments.dry_run:
        print(_count(list(lists.values()), ranker, how))
        return

    def before_calling(todo: list[inputs.Listed]) -> None:
        if todo and hasattr(ranker, "url"):
            _confirm(_count(todo, ranker, how), arguments.yes)

    if arguments.out_dir is None:
        before_calling(list(lists.values()))
        with Console(stderr=True).status("Explaining"):
            explanation = explain(*next(iter(lists.values())), ranker, **how)
        options.deliver(explanation, arguments.output)
    else:
        identity = [
            how,
            ranker.describe(),
            arguments.set,
            settings_digest({**how, **dict(arguments.set), "ranker": {"model": arguments.ranker}}),
        ]
        explanations = explain_into(
            arguments.out_dir, lists, identity, lambda listed: explain(*listed, ranker, **how), before_calling
        )
        report_summary(explanations, arguments.out_dir / "summary.csv")


def _count(lists: list[inputs.Listed], ranker: Ranker, how: dict[str, Any]) -> str:
    sizes = [len(documents) for _, documents in lists]
    calls = sum(
        size * (how["budget"] or usual_budget(ranker.traits.cost, True, size, how["estimator"], None)) for size in sizes
    )
    return f"At most {calls:,} pairs go to {ranker.name}, for {len(lists)} {'query' if len(lists) == 1 else 'queries'}."


def _confirm(count: str, agreed: bool) -> None:
    print(count, file=sys.stderr)
    if not agreed and not (sys.stdin.isatty() and input("Go on? [y/N] ").strip().lower() in ("y", "yes")):
        raise InputError("nothing was sent; add --yes to go on")
