"""`rankshap cost`."""

import argparse

from rich.console import Console

from rankshap.benchmark.config import load_config
from rankshap.benchmark.cost import estimate_cost
from rankshap.benchmark.plan import Plan
from rankshap.cli.benchmark import packaged_config
from rankshap.views.terminal import frame_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--configfile", nargs="+", default=[], metavar="FILE")
    parser.add_argument(
        "--no-timing", action="store_true", help="load no model; hours then need pairs_per_second in the config"
    )


def run(arguments: argparse.Namespace) -> None:
    table = estimate_cost(Plan(load_config(map(packaged_config, arguments.configfile))), timing=not arguments.no_timing)
    console, unknown = Console(highlight=False), table["hours"].isna().sum()
    console.print(frame_table(table.assign(most_calls=table["most_calls"].map("{:,}".format))))
    hours = f"about {table['hours'].sum():.2g} hours if one job runs at a time" + (
        f", and {unknown} rows are not timed" if unknown else ""
    )
    console.print(f"\nAt most {table['most_calls'].sum():,} ranker calls; {hours}.")
