"""`rankshap diagnose`."""

import argparse
from dataclasses import replace
from pathlib import Path

from rankshap.cli import input_options, options
from rankshap.cli.confirming import ask_to_go_on
from rankshap.cli.inputs import Inputs
from rankshap.diagnosing import checked_folder, diagnose_run
from rankshap.diagnosis.procedure import Plan
from rankshap.diagnosis.runs import JudgedRun, dataset_name, open_run
from rankshap.errors import InputError
from rankshap.evaluation.judged import DEFAULT_METRIC, Metric
from rankshap.rankers.endpoint import cap_requests
from rankshap.views.diagnosis_text import diagnosis_text
from rankshap.views.terminal import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    how = parser.add_argument_group("how to diagnose")
    how.add_argument(
        "--worst", type=int, metavar="N", help="explain a pair in so many of the worst queries (default: a quarter)"
    )
    how.add_argument("--effort", type=float, default=1, help="multiplies the tests for harm (default 1)")
    how.add_argument("--seed", type=int, default=0, help="also draws the held-out queries")
    parser.add_argument("--out-dir", type=Path, help="for the pages, the tables and the triples; a rerun resumes")


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """A collection, its judgments and a ranker."""
    what = input_options.add_collection(parser)
    what.add_argument("--query-id", action="extend", nargs="+", metavar="ID", help="only these queries")
    what.add_argument("--no-judgments", action="store_true", help="leave the collection's judgments aside")
    what.add_argument("--metric", default=DEFAULT_METRIC, help="as ir_measures names it (default %(default)s)")
    options.add_ranker(parser, None)
    options.add_spending(parser)


def opened_run(arguments: argparse.Namespace) -> JudgedRun:
    if not (arguments.dataset or (arguments.docs and arguments.queries)):
        raise InputError("give --dataset, or --queries with --docs and perhaps --run")
    if arguments.no_judgments and arguments.qrels:
        raise InputError("give --qrels or --no-judgments, not both")
    given = Inputs(arguments)
    assert given.collection is not None
    if arguments.ranker is None:
        given.check_that_bm25_made_the_run(given.lists(arguments.query_id))
        arguments.ranker = "bm25"
    ranker = options.chosen_ranker(arguments)
    if arguments.max_requests:
        cap_requests(ranker, arguments.max_requests)
    judgments = {} if arguments.no_judgments else arguments.qrels
    opened = open_run(given.collection, ranker, judgments, arguments.depth, arguments.query_id)
    return replace(opened, name=arguments.dataset and dataset_name(arguments.dataset))


def confirm_if_paid(opened: JudgedRun, afterwards: str, is_agreed: bool) -> None:
    if opened.ranker.traits.paid:
        pairs = sum(len(ranked.documents) for ranked in opened.lists.values())
        ranking = f"{opened.ranker.name} ranks {pairs:,} pairs for {len(opened.lists)} queries"
        ask_to_go_on(f"{ranking}, and then {afterwards}.", is_agreed)


def run(arguments: argparse.Namespace) -> None:
    plan = Plan(Metric(arguments.metric), arguments.seed, arguments.worst, arguments.effort)
    folder = arguments.out_dir and checked_folder(arguments.out_dir)
    opened = opened_run(arguments)
    more = "gets several times as many for explanations and edits (--max-requests caps the requests)"
    confirm_if_paid(opened, more, arguments.yes)
    with progress_bar("Diagnosing") as report:
        diagnosis = diagnose_run(opened, plan, folder, report)
    print(diagnosis_text(diagnosis))
    if folder:
        print(f"\nWrote {folder / 'index.html'}")
