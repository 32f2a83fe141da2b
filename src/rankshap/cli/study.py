"""`rankshap study`."""

import argparse
from pathlib import Path

from rich.console import Console

from rankshap.benchmark.experiments.study_analysis import Responses, analyse
from rankshap.errors import InputError
from rankshap.rankers import make_ranker
from rankshap.rankers.pairs import PairRanker
from rankshap.storage import write_text
from rankshap.views.escaping import printable, spreadsheet_csv
from rankshap.views.terminal import frame_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("key", type=Path, help="the study's key.json")
    parser.add_argument("responses", type=Path, nargs="+", help="the files that participants saved")
    parser.add_argument(
        "--similarity", default="sentence-transformers/all-MiniLM-L6-v2",
        help="a sentence-embedding model (default %(default)s), "
        "or module:function from (query, guess) pairs to numbers in [0, 1]",
    )  # fmt: skip
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.csv")


def run(arguments: argparse.Namespace) -> None:
    responses = Responses(arguments.key, arguments.responses)
    name = arguments.similarity
    similarity = make_ranker(name) if ":" in name else make_ranker("bi-encoder", model=name)
    if not isinstance(similarity, PairRanker):
        raise InputError("--similarity must be a function of a list of (query, guess) pairs")
    table = analyse(responses, similarity)
    if arguments.output:
        write_text(arguments.output, spreadsheet_csv(table, index=False))
    print(*map(printable, responses.counts()), "", sep="\n")
    Console(highlight=False).print(frame_table(table))
    print("\nUnits are participants, and for agreement the sets that two or more of them saw with that method.")
    if table["ci_low"].isna().any():
        print("A mean over one unit has no interval.")
