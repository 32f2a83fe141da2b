"""`rankshap publish`."""

import argparse
from pathlib import Path

from rankshap.benchmark.publishing.published import publish


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="the name in the run's config")


def run(arguments: argparse.Namespace) -> None:
    name = Path(arguments.name).name
    publish(Path("results", name), target := Path("results", "published", name))
    print(f"Wrote {target}")
