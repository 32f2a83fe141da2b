"""`rankshap try`."""

import argparse
import operator
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

from rich.console import Console

from rankshap.changes import try_on
from rankshap.cli import options
from rankshap.cli.confirming import ask_to_go_on
from rankshap.cli.diagnose import add_run_arguments, opened_run
from rankshap.diagnosis.comparison import LISTED_QUERIES, ROUNDING
from rankshap.diagnosis.trying import Trial
from rankshap.edits.edit import Edit, Where
from rankshap.errors import InputError
from rankshap.evaluation.judged import Metric
from rankshap.registry import resolve
from rankshap.storage import write_text
from rankshap.views.escaping import printable, spreadsheet_csv
from rankshap.views.terminal import frame_table, progress_bar

_PREFIXES: dict[Where, str] = {"documents": "--", "queries": "--query-"}


class _AddEdit(argparse.Action):
    """Keeps the edits in the order typed. `const` makes one from the option's values."""

    def __call__(self, parser: object, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        namespace.edits = [*namespace.edits, self.const(*values)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    parser.set_defaults(edits=[])
    group = parser.add_argument_group("the edit; several are made in the order given")

    def add(option: str, make: Callable[..., Edit], value: str, text: str, **more: Any) -> None:
        group.add_argument(option, action=_AddEdit, const=make, metavar=value, help=text, **{"nargs": 1, **more})

    for where, start in _PREFIXES.items():
        add(f"{start}drop", partial(Edit.drop, where=where), "PHRASE", f"delete these from {where}", nargs="+")
        add(f"{start}cut", partial(Edit.cut, where=where), "REGEX", f"delete what this matches in {where}")
        add(f"{start}prefix", partial(Edit.prefix, where=where), "TEXT", f"put this before {where}, as it is")
        add(f"{start}append", partial(Edit.append, where=where), "TEXT", f"add this at the end of {where}")
        add(f"{start}edit", partial(_own_edit, where=where), "MODULE:NAME", f"your Edit, or function, for {where}")
    add("--keep-first", Edit.keep_first, "WORDS", "cut documents after so many", type=options.positive)
    add("--set-field", lambda given: Edit.set_field(*given), "NAME=VALUE", "in all documents", type=_field_value)
    parser.add_argument("-o", "--output", type=_csv_file, metavar="FILE", help="write each query's change (.csv)")


def _own_edit(path: str, where: Where) -> Edit:
    if ":" not in path:
        raise InputError(f"an edit of your own is named as module:function, not '{path}'")
    found = resolve("edit", path, {})
    if not (isinstance(found, Edit) or callable(found)):
        raise InputError(f"'{path}' must be an Edit, or a function from a text to a text")
    return found if isinstance(found, Edit) else Edit.of_text(f"{path} on {where}", found, where)


def _field_value(text: str) -> tuple[str, object]:
    """Unlike an option's name, a field's keeps its hyphens."""
    return text.partition("=")[0], options.setting(text)[1]


def _csv_file(text: str) -> Path:
    if Path(text).suffix.lower() != ".csv":
        raise argparse.ArgumentTypeError(f"'{text}' must end in .csv")
    return Path(text)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.edits:
        raise InputError("name an edit to try, such as --drop PHRASE or --query-prefix TEXT")
    options.check_outputs([arguments.output] if arguments.output else [])
    metric = Metric(arguments.metric)
    opened = opened_run(arguments)
    if opened.ranker.traits.paid:
        pairs = sum(len(ranked.documents) for ranked in opened.lists.values())
        cost = f"{opened.ranker.name} ranks {pairs:,} pairs for {len(opened.lists)} queries, and then the edited ones."
        ask_to_go_on(cost, arguments.yes)
    with progress_bar("Trying") as report:
        trial = try_on(opened, reduce(operator.add, arguments.edits), metric, report)
    if arguments.output:
        write_text(arguments.output, spreadsheet_csv(trial.by_query))
    _show(trial)
    if arguments.output:
        print(f"Wrote {arguments.output}")


def _show(trial: Trial) -> None:
    print(*map(printable, repr(trial).splitlines()), sep="\n")
    changed = trial.by_query[trial.by_query["change"].abs() > ROUNDING].sort_values("change", kind="stable")
    table = changed[["query", "before", "after", "change"]].round(4).reset_index()
    console = Console(highlight=False)
    for verb, rows in [("lose", table[table["change"] < 0]), ("win", table[table["change"] > 0][::-1])]:
        if len(rows):
            console.print(f"\nQueries that {verb} most, of {len(rows):,}:", frame_table(rows.head(LISTED_QUERIES)))
