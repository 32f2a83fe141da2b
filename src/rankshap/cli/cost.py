"""`rankshap cost`."""

import argparse

from rich.console import Console

from rankshap.benchmark.config import load_config
from rankshap.benchmark.cost import estimate_cost
from rankshap.benchmark.plan import Plan
from rankshap.benchmark.requests import requests_of
from rankshap.cli.benchmark import packaged_config
from rankshap.views.terminal import frame_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--configfile", nargs="+", default=[], metavar="FILE")
    parser.add_argument(
        "--no-timing", action="store_true", help="load no model; hours then need pairs_per_second in the config"
    )


def run(arguments: argparse.Namespace) -> None:
    plan = Plan(load_config(map(packaged_config, arguments.configfile)))
    table = estimate_cost(plan, timing=not arguments.no_timing)
    Console(highlight=False).print(frame_table(table.assign(most_calls=table["most_calls"].map("{:,}".format))))
    print(f"\nThe explainers make at most {table['most_calls'].sum():,} ranker calls.")
    if timed := table["hours"].count():
        rows = "That is" if timed == len(table) else f"The {timed} rows that are timed take"
        print(f"{rows} about {table['hours'].sum():.2g} hours if one job runs at a time.")
    for ranker in table["ranker"].unique():
        if plan.traits[ranker].paid:
            print(f"'{ranker}' gets {requests_of(plan, ranker)}, with ranking and evaluation.")
