"""`rankshap verify`."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from rich.console import Console

from rankshap.benchmark.publishing.published import differences, narrowed
from rankshap.cli.benchmark import snakemake_command
from rankshap.cli.options import positive
from rankshap.storage import read_yaml, write_text
from rankshap.views.terminal import frame_table

TOLERANCE = 0.03


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("published", type=Path, help="a folder under results/published")
    parser.add_argument("--rankers", nargs="+", default=[])
    parser.add_argument("--datasets", nargs="+", default=[])
    parser.add_argument("--sizes", nargs="+", type=positive, default=[])
    parser.add_argument("--queries", type=positive, help="rerun only this many queries of each row")
    parser.add_argument("--tolerance", type=float, default=TOLERANCE, help="for each mean (default %(default)s)")
    parser.add_argument("--profile", default="laptop")


def run(arguments: argparse.Namespace, others: list[str]) -> None:
    part = arguments.rankers, arguments.datasets, arguments.sizes, arguments.queries
    config = narrowed(read_yaml(arguments.published / "config.yaml"), *part)
    rerun = Path("results", config["name"])
    write_text(rerun / "request.json", json.dumps(config))
    if subprocess.run(snakemake_command([rerun / "request.json"], arguments.profile, others)).returncode:
        sys.exit("rankshap: error: the rerun failed")
    found = differences(arguments.published, rerun, arguments.tolerance)
    failed = found[found["difference"] > found["allowed"]]
    if len(failed):
        Console(highlight=False).print(frame_table(failed.head(20)))
        sys.exit(f"{len(failed)} of {len(found)} means differ by more than is allowed.")
    largest = found["difference"].max()
    print(f"All {len(found)} means agree within the tolerance; the largest difference is {largest:.4f}.")
