"""The `rankshap` command. Only the chosen subcommand is imported."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from rankshap import __version__
from rankshap.errors import RankshapError

COMMANDS = {
    "demo": "explain an example, with no file and no download",
    "explain": "explain one query's documents, or every query of a run",
    "diagnose": "where a ranker fails on a judged run, and the causes that an edit confirms",
    "serve": "open the pages in a browser, with the real ranker behind them",
    "show": "show a saved explanation, or ask it about one document, two documents or a word",
    "try": "try an edit on a whole run, such as dropping a word or cutting boilerplate",
    "compare": "can we ship it? what changed between two diagnosed runs, or two saved explanations",
    "summarise": "the terms that a folder of saved explanations rests on",
    "benchmark": "run the workflow; other arguments go to Snakemake",
    "cost": "estimate a config's ranker calls and hours",
    "check": "test your own ranker, explainer, metric or dataset for conformance",
    "report": "write a finished run's report, from its tables",
    "publish": "copy a run's tables, figures and provenance to results/published",
    "verify": "rerun a published config and compare the tables",
    "study": "analyse the responses of a user study",
    "stage": "run one job of the workflow (the rules call this)",
}
_PASSING_ON_TO_SNAKEMAKE = ("benchmark", "verify")  # the arguments that they do not know
_INTERRUPTED = 130  # the exit code by which shells report Ctrl-C
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def _collect_garbage_rarely() -> None:
    """Searching the imported libraries for garbage takes a fifth of a short command, at its start and its end."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> None:
    if argv is None:
        _collect_garbage_rarely()
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="rankshap", description="Why did the ranker put documents in this order?")
    parser.add_argument("--version", action="version", version=__version__)
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: choices.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in COMMANDS.items()
    }
    if not words or words[0] not in COMMANDS:
        parser.parse_args(words or ["--help"])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that is not UTF-8 must not cost a result
    sys.path.append(os.getcwd())  # an import path may name a module in the current folder
    try:
        name, *rest = words
        command = importlib.import_module(f"rankshap.cli.{name}")
        command.add_arguments(parsers[name])
        if name in _PASSING_ON_TO_SNAKEMAKE:
            command.run(*parsers[name].parse_known_args(rest))
        else:
            command.run(parsers[name].parse_args(rest))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (RankshapError, OSError) as error:
        sys.exit(f"rankshap: error: {error}")
    except KeyboardInterrupt:
        print("rankshap: interrupted; finished work is kept", file=sys.stderr)
        sys.exit(_INTERRUPTED)
