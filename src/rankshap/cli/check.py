"""`rankshap check`."""

import argparse

from rankshap import conformance
from rankshap.cli.options import add_settings
from rankshap.datasets import open_source
from rankshap.evaluation.metrics import find_metric
from rankshap.rankers import make_ranker

CHECKS = {
    "ranker": lambda name, options: conformance.check_ranker(make_ranker(name, **options)),
    "explainer": lambda name, options: conformance.check_explainer(name, **options),
    "metric": lambda name, options: conformance.check_metric(find_metric(name)),
    "dataset": lambda name, options: conformance.check_dataset(open_source({"loader": name, "options": options})),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=CHECKS)
    parser.add_argument("name", help="module:attribute, as it would stand in a config")
    add_settings(parser, "one of its options")


def run(arguments: argparse.Namespace) -> None:
    CHECKS[arguments.kind](arguments.name, dict(arguments.set))
    print(f"{arguments.name} conforms.")
