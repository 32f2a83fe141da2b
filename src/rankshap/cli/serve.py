"""`rankshap serve`."""

import argparse
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rankshap.cli import input_options, options
from rankshap.cli.input_options import DEFAULT_DEPTH, DEFAULT_SIZE
from rankshap.cli.inputs import Inputs
from rankshap.diagnosis.result import Diagnosis
from rankshap.diagnosis.saved import is_diagnosis, load_diagnosis
from rankshap.errors import InputError, require
from rankshap.evaluation.judged import DEFAULT_METRIC, Metric
from rankshap.explainers import find_method
from rankshap.explainers.problem import Settings
from rankshap.measures.grem import make_measure

if TYPE_CHECKING:
    from rankshap.web.workbench import Workbench

_QUERIES_CHECKED = 20  # for whether BM25 made the run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "site", nargs="?", type=Path, metavar="FOLDER", help="a folder that diagnose wrote: its index is the first page"
    )
    input_options.add_collection(parser)
    options.add_ranker(parser, None)
    options.add_explain_options(parser)
    parser.set_defaults(by=None)  # a stack opens on its signals
    parser.add_argument(
        "--metric", help=f"shown for judged queries, as ir_measures names it (default {DEFAULT_METRIC})"
    )
    parser.add_argument("--max-requests", type=options.positive, help="the most that an endpoint gets while this runs")
    parser.add_argument("--port", type=int, help="on localhost (default: 8642, or any that is free)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> None:
    for module in ("starlette", "uvicorn", "pydantic"):
        require(module, "serve")
    from rankshap.web.server import Server, listen
    from rankshap.web.warm_up import warm_up

    with listen(arguments.port) as listener:
        print("Loading the ranker…", file=sys.stderr)
        workbench = open_workbench(arguments)
        warm_up(workbench)
        server = Server(workbench, listener)
        print(f"Serving {workbench.ranker.name} until Ctrl-C. Open this address, and keep it to yourself:")
        print(f"\n    {server.address}\n", flush=True)
        if not arguments.no_browser:  # in a thread, as a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[server.launch_address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run()


def open_workbench(arguments: argparse.Namespace) -> "Workbench":
    from rankshap.web.catalogue import Catalogue
    from rankshap.web.workbench import Workbench

    _check_explain_options(arguments)
    diagnosis = _diagnosis(arguments.site)
    given = Inputs(arguments, needs_queries=False)
    made_by = diagnosis and diagnosis.provenance.get("ranker", {}).get("name")
    if diagnosis is not None and arguments.ranker is None:
        raise InputError(f"a folder never chooses the code that runs: name its ranker ({made_by}) with --ranker")
    if arguments.ranker is None:
        if given.collection is not None and given.collection.run is not None:
            given.check_that_bm25_made_the_run(given.lists(list(given.collection.queries)[:_QUERIES_CHECKED]))
        arguments.ranker = "bm25"
    ranker = given.ready(options.chosen_ranker(arguments))
    if diagnosis is not None and ranker.name != made_by:
        raise InputError(f"{arguments.site} diagnoses the ranker {made_by}, not {ranker.name}")
    if diagnosis is not None and ranker.traits.needs_collection and given.collection is None and not arguments.index:
        raise InputError("BM25 needs the statistics of the collection that was diagnosed: name it with --dataset")
    size = arguments.size or DEFAULT_SIZE
    catalogue = Catalogue(given.collection, arguments.depth or max(DEFAULT_DEPTH, size), given.qrels, diagnosis)
    is_against_judgments = arguments.relevance == "judgments"
    if is_against_judgments and not catalogue.qrels:
        raise InputError("--relevance judgments needs judgments: give --qrels")
    explain_options = options.explain_options(arguments)
    if arguments.by is None:
        del explain_options["by"]
    return Workbench(
        ranker,
        catalogue,
        size,
        explain_options,
        Metric(arguments.metric or (diagnosis.metric if diagnosis else DEFAULT_METRIC)),
        is_against_judgments,
        arguments.max_requests,
    )


def _check_explain_options(arguments: argparse.Namespace) -> None:
    """Now, and not on the first page."""
    find_method(arguments.method)
    make_measure(arguments.measure)
    Settings(arguments.budget or 1, arguments.seed, arguments.estimator, arguments.tolerance)


def _diagnosis(folder: Path | None) -> Diagnosis | None:
    if folder is not None and not is_diagnosis(folder):
        raise InputError(f"{folder} is no folder that diagnose wrote; a collection's folder goes after --dataset")
    return None if folder is None else load_diagnosis(folder)
