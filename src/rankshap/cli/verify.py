"""`rankshap verify`."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
from rich.console import Console

from rankshap.benchmark.config import checked_config
from rankshap.benchmark.plan import Plan
from rankshap.benchmark.published_run import PublishedRun
from rankshap.benchmark.publishing.seeds import UNMEASURED_ALLOWANCE
from rankshap.benchmark.publishing.verifying import differences, rerun_config
from rankshap.cli.benchmark import snakemake_command
from rankshap.cli.options import positive
from rankshap.storage import write_text
from rankshap.views.terminal import frame_table

_MOST_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "published", nargs="?", default="results/published/paper-claims", help="a published run (default %(default)s)"
    )
    parser.add_argument("--rankers", nargs="+")
    parser.add_argument("--datasets", nargs="+")
    parser.add_argument("--sizes", nargs="+", type=positive)
    parser.add_argument("--queries", type=positive, help="rerun only this many queries of each row")
    parser.add_argument(
        "--tolerance", type=float, help="for each mean (default: what follows from the run's spread between seeds)"
    )
    parser.add_argument("--profile", default="laptop")


def run(arguments: argparse.Namespace, others: list[str]) -> None:
    published = PublishedRun(arguments.published)
    only = {key: value for key in ("rankers", "datasets", "sizes", "queries") if (value := getattr(arguments, key))}
    config = rerun_config(published, only)
    Plan(checked_config(config))
    rerun = Path("results", config["name"])
    write_text(rerun / "request.json", json.dumps(config))
    if subprocess.run(
        snakemake_command([rerun / "request.json"], arguments.profile, [*others, "--until", "tabulate"])
    ).returncode:
        sys.exit("rankshap: error: the rerun failed")
    _judge(differences(published, rerun, arguments.tolerance), arguments.tolerance)


def _judge(found: pd.DataFrame, tolerance: float | None) -> None:
    if len(measured := found["allowance"][found["is_measured"]]):
        sizes = f"the median is {measured.median():.3f} and the largest {measured.max():.3f}"
        print(f"{len(measured)} means are allowed what follows from the spread between seeds: {sizes}.")
    if tolerance is None and len(measured) < len(found):
        print(f"{len(found) - len(measured)} means have no measured spread, and are allowed {UNMEASURED_ALLOWANCE}.")
    failed = found[~(found["difference"] <= found["allowance"])]
    allowed = "their allowance" if tolerance is None else tolerance
    if len(failed):
        Console(highlight=False).print(frame_table(failed.drop(columns="is_measured").head(_MOST_SHOWN)))
        sys.exit(f"{len(failed)} of {len(found)} means differ by more than {allowed}.")
    print(f"All {len(found)} means agree within {allowed}; the largest difference is {found['difference'].max():.4f}.")
