"""Options that several commands share."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from rich.console import Console

from rankshap.errors import InputError
from rankshap.explainers import EXPLAINERS
from rankshap.explanation import Explanation
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker
from rankshap.views.terminal import show

SUFFIXES = (".html", ".json", ".csv")
_HOW = ("method", "budget", "tolerance", "estimator", "measure", "analyzer", "seed", "by", "signal", "mask_query")


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    try:
        return name.replace("-", "_"), json.loads(value)
    except ValueError:
        return name.replace("-", "_"), value


def positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not '{text}'")
    return int(text)


def output_file(text: str) -> Path:
    if Path(text).suffix.lower() not in SUFFIXES:
        raise argparse.ArgumentTypeError(f"'{text}' must end in {', '.join(SUFFIXES)}")
    return Path(text)


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=output_file, action="append", default=[], metavar="FILE",
        help="write the page (.html), the whole explanation (.json) or the terms (.csv); may be repeated",
    )  # fmt: skip


def add_ranker(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "--ranker",
        default=default,
        help="bm25, a Hugging Face name or folder, a URL, a stack's .yaml file, a type, or module:function",
    )
    parser.add_argument(
        "--set", type=setting, action="append", default=[], metavar="NAME=VALUE",
        help="an option of the ranker, such as model=..., precision=float32, protocol=tei or long_documents=maxp",
    )  # fmt: skip


def chosen_ranker(arguments: argparse.Namespace) -> Ranker:
    return make_ranker(arguments.ranker, **dict(arguments.set))


def add_how(parser: argparse.ArgumentParser) -> None:
    how = parser.add_argument_group("how to explain")
    how.add_argument("--by", choices=["words", "signals", "fields"], default="words", help="what gets the credit")
    how.add_argument("--signal", metavar="NAME", help="the words of this one signal of a stack")
    how.add_argument("--method", default="rankshap", help=f"{', '.join(EXPLAINERS)}, or module:function")
    how.add_argument(
        "--budget", type=positive, help="ranker calls for each document (default: 250 for a neural ranker)"
    )
    how.add_argument("--tolerance", type=float, help="stop once no standard error is larger")
    how.add_argument("--estimator", default="auto", help="auto, surrogate, permutation, kernel or exact")
    how.add_argument("--measure", default="ndcg", help="ndcg, ndcg@5, rr, precision@3, ...")
    how.add_argument(
        "--analyzer", default="words", help="words, sentences, a language such as german, or module:function"
    )
    how.add_argument(
        "--mask-query", action=argparse.BooleanOptionalAction, default=True, help="delete words from the query too"
    )
    how.add_argument("--seed", type=int, default=0)


def chosen_how(arguments: argparse.Namespace) -> dict[str, Any]:
    """As arguments of `explain`."""
    return {name: getattr(arguments, name) for name in _HOW}


def check_outputs(paths: list[Path]) -> None:
    """Before any work is done, or paid for."""
    for path in paths:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")


def save_and_show(explanation: Explanation, outputs: list[Path]) -> None:
    for path in outputs:
        explanation.save(path)
    console = Console(highlight=False)
    show(console, explanation)
    for path in outputs:
        console.print(f"Wrote {path}", markup=False, soft_wrap=True)
