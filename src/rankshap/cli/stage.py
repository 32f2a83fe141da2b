"""`rankshap stage`: one job of the workflow. The rules call this."""

import argparse
import json
from pathlib import Path

from rankshap.benchmark.job import STAGES, Job
from rankshap.registry import resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("settings", type=json.loads, help="JSON")
    parser.add_argument("files", type=json.loads, help='JSON: {"inputs": {name: [paths]}, "outputs": {name: [paths]}}')


def run(arguments: argparse.Namespace) -> None:
    job = Job(arguments.settings, _paths(arguments.files["inputs"]), _paths(arguments.files["outputs"]))
    stage = resolve("stage", arguments.stage, STAGES)
    stage(job)


def _paths(by_name: dict[str, list[str]]) -> dict[str, list[Path]]:
    return {name: [Path(path) for path in paths] for name, paths in by_name.items()}
