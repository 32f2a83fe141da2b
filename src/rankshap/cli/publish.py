"""`rankshap publish`."""

import argparse
from pathlib import Path

from rankshap.benchmark.publishing.published import publish


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="the name in the run's config")
    parser.add_argument(
        "--attributions-up-to", type=int, default=10, metavar="SIZE",
        help="publish the attributions of lists up to this size (default %(default)s)",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> None:
    name = Path(arguments.name).name
    target = Path("results", "published", name)
    publish(Path("results", name), target, arguments.attributions_up_to)
    print(f"Wrote {target}")
