"""`rankshap verify`."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from rich.console import Console

from rankshap.benchmark.config import checked_config
from rankshap.benchmark.plan import Plan
from rankshap.benchmark.published_run import PublishedRun
from rankshap.benchmark.publishing.published import differences, rerun_config
from rankshap.cli.benchmark import snakemake_command
from rankshap.cli.options import positive
from rankshap.storage import write_text
from rankshap.views.terminal import frame_table

TOLERANCE = 0.03
_MOST_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "published", nargs="?", default="results/published/laptop", help="a published run (default %(default)s)"
    )
    parser.add_argument("--rankers", nargs="+")
    parser.add_argument("--datasets", nargs="+")
    parser.add_argument("--sizes", nargs="+", type=positive)
    parser.add_argument("--queries", type=positive, help="rerun only this many queries of each row")
    parser.add_argument("--tolerance", type=float, default=TOLERANCE, help="for each mean (default %(default)s)")
    parser.add_argument("--profile", default="laptop")


def run(arguments: argparse.Namespace, others: list[str]) -> None:
    published = PublishedRun(arguments.published)
    only = {key: value for key in ("rankers", "datasets", "sizes", "queries") if (value := getattr(arguments, key))}
    config = rerun_config(published, only)
    Plan(checked_config(config))
    rerun = Path("results", config["name"])
    write_text(rerun / "request.json", json.dumps(config))
    if subprocess.run(snakemake_command([rerun / "request.json"], arguments.profile, others)).returncode:
        sys.exit("rankshap: error: the rerun failed")
    found = differences(published, rerun)
    failed = found[~(found["difference"] <= arguments.tolerance)]
    if len(failed):
        Console(highlight=False).print(frame_table(failed.head(_MOST_SHOWN)))
        sys.exit(f"{len(failed)} of {len(found)} means differ by more than {arguments.tolerance}.")
    largest = found["difference"].max()
    print(f"All {len(found)} means agree within {arguments.tolerance}; the largest difference is {largest:.4f}.")
