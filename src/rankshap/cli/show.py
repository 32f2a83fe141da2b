"""`rankshap show`."""

import argparse
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.text import Text

from rankshap.cli import input_options, options
from rankshap.cli.confirming import ask_to_go_on
from rankshap.cli.inputs import Inputs
from rankshap.edits import swapping
from rankshap.edits.swapping import Swap
from rankshap.errors import InputError
from rankshap.explanation import Explanation, load
from rankshap.rankers.base import Ranker
from rankshap.views.escaping import printable
from rankshap.views.terminal import bar_table, frame_table, marked_text

_SHOWN = 12  # terms
_LONGEST_TEXT = 5000  # characters
_LEVER_NAMES = {"query": "the query", "lower": "the lower document", "upper": "the upper document"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="an explanation saved as .json")
    question = parser.add_mutually_exclusive_group()
    question.add_argument("--document", metavar="ID", help="why is this document here?")
    question.add_argument("--above", nargs=2, metavar=("A", "B"), help="why is A above B?")
    question.add_argument(
        "--without", nargs="+", metavar="WORD", help="the order once these words are gone; needs --ranker"
    )
    question.add_argument(
        "--swap", nargs=2, metavar=("UPPER", "LOWER"), help="the smallest edits that swap two documents; needs --ranker"
    )
    parser.add_argument(
        "--most-edits", type=options.positive, default=swapping.MOST_EDITS, help="in one swap (default %(default)s)"
    )
    what_if = parser.add_argument_group("what if? These may be combined, and need --ranker")
    what_if.add_argument("--new-query", metavar="TEXT", help="the order for this query")
    what_if.add_argument(
        "--new-text", nargs=2, action="append", default=[], metavar=("ID", "TEXT"), help="a document's new text"
    )
    what_if.add_argument(
        "--new-field", nargs=3, action="append", default=[], metavar=("ID", "FIELD", "VALUE"), help="a new value"
    )
    options.add_ranker(parser, None)
    parser.add_argument("--yes", action="store_true", help="let --swap call an endpoint without asking first")
    _add_origin(parser)
    options.add_output(parser)


def _add_origin(parser: argparse.ArgumentParser) -> None:
    origin = parser.add_argument_group("as given to explain, for BM25's statistics and the candidates not explained")
    origin.add_argument("--dataset", help="a folder or a name")
    for name in ("--docs", "--queries", "--run"):
        origin.add_argument(name, type=Path, metavar="FILE")
    origin.add_argument("--index", type=Path, metavar="FOLDER")
    origin.add_argument("--id-column", metavar="NAME")
    origin.add_argument("--text-columns", nargs="+", metavar="NAME")


def run(arguments: argparse.Namespace) -> None:
    explanation = load(arguments.file)
    console = Console(highlight=False)
    is_edited = arguments.new_query is not None or arguments.new_text or arguments.new_field
    is_asked = arguments.document or arguments.above or arguments.without or arguments.swap
    if not (is_edited or is_asked):
        options.save_and_show(explanation, arguments.output)
        return
    if is_edited and is_asked:
        raise InputError("--new-query, --new-text and --new-field do not go with another question")
    if arguments.output:
        raise InputError("--output writes the whole explanation, so it does not go with a question")
    if arguments.document:
        _show_document(console, explanation, arguments.document)
        return
    ranker, candidates = _origin(arguments, explanation)
    if arguments.above:
        first, second = arguments.above
        print_pair(first, second, explanation.why_above(first, second, ranker, candidates))
    elif arguments.swap:
        upper, lower = arguments.swap
        most = arguments.most_edits
        if ranker is not None and ranker.traits.paid:
            trials = len(swapping.LEVERS) * swapping.BUDGET
            ask_to_go_on(f"{ranker.name} is called for each edit that is tried, up to {trials} times.", arguments.yes)
        swaps = explanation.how_to_swap(upper, lower, most_edits=most, ranker=ranker, candidates=candidates)
        console.print(Text(_swap_report(swaps, upper, lower, most)), soft_wrap=True)
    elif arguments.without:
        order = explanation.without(*arguments.without, ranker=ranker, candidates=candidates)
        console.print(frame_table(order.reset_index()))
    else:
        documents = _new_documents(arguments, explanation)
        order = explanation.what_if(arguments.new_query, documents, ranker=ranker, candidates=candidates)
        console.print(frame_table(order.reset_index()))


def _show_document(console: Console, explanation: Explanation, typed_id: str) -> None:
    doc_id = explanation.find_document(typed_id)
    console.print(marked_text(explanation, doc_id, console, longest=_LONGEST_TEXT))
    console.print("\nPositive values lift it, negative ones sink it:")
    console.print(bar_table(explanation.why_here(doc_id).head(_SHOWN), "lift"))


def _swap_report(swaps: list[Swap], upper: str, lower: str, most_edits: int) -> str:
    by_lever = {swap.lever: swap for swap in swaps}
    lines = [f"What would put {lower} above {upper}? Each answer was checked on the ranker."]
    for lever, name in _LEVER_NAMES.items():
        lines += ["", f"Editing {name}:"]
        if swap := by_lever.get(lever):
            lines += [f"  {edit}" for edit in swap.edits]
            lines.append(f"  Then {lower} scores {swap.lower_score:.6g}, and {upper} {swap.upper_score:.6g}.")
        else:
            lines.append(f"  Nothing was found with --most-edits {most_edits}.")
    return "\n".join(map(printable, lines))


def _new_documents(arguments: argparse.Namespace, explanation: Explanation) -> dict[str, str | Mapping[str, object]]:
    """A text field takes its value as it was typed, and any other field as JSON if it is that."""
    text_fields = {name for document in explanation.documents.values() for name in getattr(document, "text_fields", ())}
    fields: dict[str, dict[str, object]] = {}
    for doc_id, name, typed in arguments.new_field:
        fields.setdefault(doc_id, {})[name] = typed if name in text_fields else options.json_or_text(typed)
    texts = dict(arguments.new_text)
    if twice := fields.keys() & texts.keys():
        raise InputError(f"document '{min(twice)}' has both --new-text and --new-field: give its text as a field")
    return {**texts, **fields}


def _origin(arguments: argparse.Namespace, explanation: Explanation) -> tuple[Ranker | None, dict[str, str] | None]:
    """The ranker with its collection's statistics, and the candidates if the file lacks some or holds them cut."""
    if not arguments.ranker:
        return None, None
    defaults = argparse.ArgumentParser()
    input_options.add_arguments(defaults)
    named = argparse.Namespace(**vars(defaults.parse_args([])) | vars(arguments))
    named.query = None if arguments.dataset or arguments.queries else explanation.query
    named.depth = explanation.provenance.get("candidates")
    named.include = explanation.provenance.get("included", [])
    given = Inputs(named)
    is_partial = explanation.ranks or explanation.cut_documents
    candidates = _candidates(given, explanation) if is_partial and (arguments.dataset or arguments.docs) else None
    return given.ready(options.chosen_ranker(arguments)), candidates


def _candidates(given: Inputs, explanation: Explanation) -> dict[str, str] | None:
    """None if the collection has no list that the explanation could be of."""
    queries = {} if given.collection is None else given.collection.queries
    query_ids = [query_id for query_id, query in queries.items() if query == explanation.query]
    if given.collection is not None and not query_ids:
        return None
    explained = set(map(str, explanation.documents))
    for listed in given.lists(query_ids).values():
        documents = dict(listed.documents)
        surplus = len(documents) - explanation.provenance.get("candidates", len(documents))
        # An included document took a place past the depth, so the depth was less than the count.
        last_first = [doc_id for doc_id in reversed(documents) if doc_id not in explained]
        for doc_id in last_first[: max(surplus, 0)]:
            del documents[doc_id]
        if explained <= documents.keys():
            return documents
    return None


def print_pair(first: str, second: str, terms: pd.DataFrame) -> None:
    heading = Text(printable(f"Positive values put {first} above {second}:"))
    Console(highlight=False).print(heading, bar_table(terms.head(_SHOWN)))
