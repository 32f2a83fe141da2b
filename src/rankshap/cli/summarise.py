"""`rankshap summarise`."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console

from rankshap.cli.resume import saved_in
from rankshap.explanation import Explanation, load
from rankshap.results.comparisons import summarise
from rankshap.storage import write_text
from rankshap.views.escaping import spreadsheet_csv
from rankshap.views.terminal import frame_table

_SHOWN = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="as written by `rankshap explain --out-dir`")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.csv", help="write all the terms")


def run(arguments: argparse.Namespace) -> None:
    report_summary(map(load, saved_in(arguments.folder)), arguments.output)


def report_summary(explanations: Iterable[Explanation], path: Path | None) -> None:
    summary = summarise(explanations)
    console = Console(highlight=False)
    if path:
        write_text(path, spreadsheet_csv(summary.assign(examples=summary["examples"].str.join(" | "))))
    console.print("Terms that the orders rest on most, summed over queries:", style="bold")
    console.print(frame_table(summary[["word", "total", "queries", "in_queries", "examples"]].head(_SHOWN)))
    if path:
        console.print(f"Wrote {path}", markup=False, soft_wrap=True)
