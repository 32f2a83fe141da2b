"""`rankshap demo`."""

import argparse

from rankshap.api import explain
from rankshap.cli import options
from rankshap.cli.inputs import named_source
from rankshap.datasets.collection import Collection
from rankshap.datasets.embedded import example


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="?", default="6", help="a query of the embedded collection, 1 to 10")
    options.add_ranker(parser, "bm25")
    options.add_output(parser)


def run(arguments: argparse.Namespace) -> None:
    options.check_outputs(arguments.output)
    ranker = Collection(named_source("embedded")).ready(options.chosen_ranker(arguments))
    options.save_and_show(explain(*example(arguments.query), ranker), arguments.output)
