"""`rankshap report`."""

import argparse
from pathlib import Path

from rankshap.benchmark.report.outline import Report
from rankshap.benchmark.report.results import Results
from rankshap.benchmark.report.writing import PAGE, as_page, filled
from rankshap.storage import write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a finished run or a published one, such as results/default")
    parser.add_argument(
        "--fill", type=Path, nargs="+", default=[], metavar="FILE.md",
        help="also set the marked regions of these files from the run's tables",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> None:
    found = Report(Results(arguments.folder))
    texts = {arguments.folder / PAGE: as_page(found)} | {path: filled(path, found) for path in arguments.fill}
    for path, text in texts.items():
        write_text(path, text)
        print(f"Wrote {path}")
