"""`rankshap compare`."""

import argparse
import json
import sys
from pathlib import Path

from rich.console import Console

from rankshap.changes import WRITERS, ComparedRuns, compare
from rankshap.cli.options import check_outputs, file_ending_in
from rankshap.diagnosis import comparison_records, saved
from rankshap.errors import InputError, RankshapError
from rankshap.explanation import Explanation, load
from rankshap.results.comparisons import Comparison
from rankshap.views.terminal import frame_table

FAILED_GATE = 1
ERROR = 2  # as diff and grep have it, so that CI can tell a worse ranker from a broken job
_SHOWN_TERMS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, help="a folder that diagnose wrote, its run.json, or a saved explanation")
    parser.add_argument("second", type=Path, help="another of the same kind; changes are the second minus the first")
    runs = parser.add_argument_group("for two diagnosed runs")
    runs.add_argument(
        "--max-drop",
        type=float,
        metavar="AMOUNT",
        help=f"exit with code {FAILED_GATE} if the metric falls by more; an error has code {ERROR}",
    )
    runs.add_argument("--metric", help="as ir_measures names it (default: that of the diagnoses)")
    runs.add_argument("--query-id", action="extend", nargs="+", metavar="ID", help="only these queries")
    runs.add_argument("--shared-queries", action="store_true", help="leave out the queries that only one run has")
    runs.add_argument(
        "-o", "--output", type=file_ending_in(*WRITERS), action="append", default=[], metavar="FILE",
        help="write the result (.json), a summary (.md) or each query's metric (.csv); may be repeated",
    )  # fmt: skip
    runs.add_argument("--out-dir", type=Path, help="write the side-by-side pages, comparison.json and comparison.md")


def run(arguments: argparse.Namespace) -> None:
    try:
        found = _compared(arguments)
        written = _write(found, arguments) if isinstance(found, ComparedRuns) else []
    except (RankshapError, OSError) as error:
        print(f"rankshap: error: {error}", file=sys.stderr)
        sys.exit(ERROR)
    if isinstance(found, Comparison):
        console = Console(highlight=False)
        console.print("Ranks under each ranker:", frame_table(found.orders.reset_index()))
        console.print("\nTerms whose attributions differ most:", frame_table(found.terms.head(_SHOWN_TERMS)))
        return
    try:
        print(found, *(f"Wrote {path}" for path in written), sep="\n")
    finally:  # a closed pipe must not open the gate
        if not found.passed:
            sys.exit(FAILED_GATE)


def _compared(arguments: argparse.Namespace) -> Comparison | ComparedRuns:
    found = compare(
        _opened(arguments.first),  # type: ignore[arg-type]
        _opened(arguments.second),  # type: ignore[arg-type]
        metric=arguments.metric,
        query_ids=arguments.query_id,
        shared_queries=arguments.shared_queries,
        max_drop=arguments.max_drop,
    )
    if isinstance(found, Comparison) and (arguments.output or arguments.out_dir):
        raise InputError("--output and --out-dir go with two diagnosed runs, and these are explanations")
    return found


def _opened(path: Path) -> Explanation | Path:
    """A run stays a path, which also names it."""
    if path.name == saved.FILE_NAME:
        return path.parent
    if path.is_dir() or _stated_format(path) == comparison_records.FORMAT:
        return path
    return load(path)


def _stated_format(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())["format"]
    except (OSError, ValueError, KeyError, TypeError):  # whatever opens the file will say what is wrong with it
        return None


def _write(found: ComparedRuns, arguments: argparse.Namespace) -> list[Path]:
    check_outputs(arguments.output)
    pages = [found.write_site(arguments.out_dir)] if arguments.out_dir else []
    for path in arguments.output:
        found.save(path)
    return [*pages, *arguments.output]
