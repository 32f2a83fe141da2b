"""`rankshap compare`."""

import argparse
from pathlib import Path

from rich.console import Console

from rankshap.explanation import load
from rankshap.results.comparisons import compare
from rankshap.views.terminal import frame_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, help="an explanation saved as .json")
    parser.add_argument("second", type=Path, help="one of the same documents under another ranker")


def run(arguments: argparse.Namespace) -> None:
    found, console = compare(load(arguments.first), load(arguments.second)), Console(highlight=False)
    console.print("Ranks under each ranker:", frame_table(found.orders.reset_index()))
    console.print("\nTerms whose attributions differ most:", frame_table(found.terms.head(12)))
