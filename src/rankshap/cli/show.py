"""`rankshap show`."""

import argparse
from pathlib import Path

from rich.console import Console
from rich.text import Text

from rankshap.cli import options
from rankshap.cli.inputs import named_source
from rankshap.datasets.collection import Collection
from rankshap.errors import InputError
from rankshap.explanation import load
from rankshap.views.escaping import printable
from rankshap.views.terminal import bar_table, frame_table, marked_text

_SHOWN = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="an explanation saved as .json")
    question = parser.add_mutually_exclusive_group()
    question.add_argument("--document", metavar="ID", help="why is this document here?")
    question.add_argument("--above", nargs=2, metavar=("A", "B"), help="why is A above B?")
    question.add_argument(
        "--without", nargs="+", metavar="WORD", help="the order once these words are gone; needs --ranker"
    )
    options.add_ranker(parser, None)
    parser.add_argument("--dataset", help="for bm25: the folder or name of the collection that gave its statistics")
    options.add_output(parser)


def run(arguments: argparse.Namespace) -> None:
    explanation, console = load(arguments.file), Console(highlight=False)
    if not (arguments.document or arguments.above or arguments.without):
        options.deliver(explanation, arguments.output)
        return
    if arguments.output:
        raise InputError("--output writes the whole explanation, so it does not go with a question")
    ranker = options.chosen_ranker(arguments) if arguments.ranker else None
    if ranker and arguments.dataset:
        ranker = Collection(named_source(arguments.dataset)).ready(ranker)
    if arguments.document:
        doc_id = explanation.find_document(arguments.document)
        console.print(
            marked_text(explanation, doc_id, console, longest=5000),
            "\nPositive values lift it, negative ones sink it:",
            sep="\n",
        )
        console.print(bar_table(explanation.why_here(doc_id).head(_SHOWN), "lift"))
    elif arguments.above:
        frame = explanation.why_above(arguments.above[0], arguments.above[1], ranker)
        console.print(
            Text("Positive values put {} above {}:".format(*map(printable, arguments.above))),
            bar_table(frame.head(_SHOWN)),
        )
    else:
        console.print(frame_table(explanation.without(*arguments.without, ranker=ranker).reset_index()))
