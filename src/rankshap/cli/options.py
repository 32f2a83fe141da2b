"""Options that several commands share."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from rankshap.errors import InputError
from rankshap.explain_options import ExplainOptions
from rankshap.explainers import EXPLAINERS
from rankshap.explanation import Explanation
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker
from rankshap.views.terminal import show


def setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    return name.replace("-", "_"), json_or_text(value)


def json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not '{text}'")
    return int(text)


def file_ending_in(*suffixes: str) -> Callable[[str], Path]:
    """The type of an option."""

    def checked(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"'{text}' must end in {', '.join(suffixes)}")
        return Path(text)

    return checked


def add_output(parser: argparse.ArgumentParser) -> None:
    output_file = file_ending_in(".html", ".json", ".csv")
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
    examples = "model=..., precision=float32, protocol=tei or long_documents=maxp"
    add_settings(parser, f"an option of the ranker, such as {examples}")


def add_settings(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help=meaning)


def add_spending(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="call an endpoint without asking first")
    parser.add_argument("--max-requests", type=positive, help="stop before an endpoint gets more than this")


def chosen_ranker(arguments: argparse.Namespace) -> Ranker:
    return make_ranker(arguments.ranker, **dict(arguments.set))


def add_explain_options(parser: argparse.ArgumentParser) -> None:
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


def explain_options(arguments: argparse.Namespace) -> ExplainOptions:
    """A folder of results holds a digest of these in this order. In another order no earlier folder would resume."""
    return {
        "method": arguments.method,
        "budget": arguments.budget,
        "tolerance": arguments.tolerance,
        "estimator": arguments.estimator,
        "measure": arguments.measure,
        "analyzer": arguments.analyzer,
        "seed": arguments.seed,
        "by": arguments.by,
        "signal": arguments.signal,
        "mask_query": arguments.mask_query,
    }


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
