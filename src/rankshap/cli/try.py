"""`rankshap try`."""

import argparse
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from rich.console import Console

from rankshap.changes import try_on
from rankshap.cli import options
from rankshap.cli.diagnose import add_run_arguments, confirm_if_paid, opened_run
from rankshap.diagnosis.comparison import LISTED_QUERIES, ROUNDING
from rankshap.diagnosis.trying import TriedEdit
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

    def __call__(
        self, parser: object, namespace: argparse.Namespace, values: Sequence[object] | None, option: str | None = None
    ) -> None:
        assert values is not None  # every edit's option takes a value
        namespace.edits = [*namespace.edits, self.const(*values)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    parser.set_defaults(edits=[])
    group = parser.add_argument_group("the edit; several are made in the order given")

    def add(
        option: str,
        make: Callable[..., Edit],
        value: str,
        text: str,
        nargs: int | str = 1,
        parse: Callable[[str], object] = str,
    ) -> None:
        group.add_argument(option, action=_AddEdit, const=make, metavar=value, help=text, nargs=nargs, type=parse)

    for where, start in _PREFIXES.items():
        add(f"{start}drop", partial(Edit.drop, where=where), "PHRASE", f"delete these from {where}", nargs="+")
        add(f"{start}cut", partial(Edit.cut, where=where), "REGEX", f"delete what this matches in {where}")
        add(f"{start}prefix", partial(Edit.prefix, where=where), "TEXT", f"put this before {where}, as it is")
        add(f"{start}append", partial(Edit.append, where=where), "TEXT", f"add this at the end of {where}")
        add(f"{start}edit", partial(_own_edit, where=where), "MODULE:NAME", f"your Edit, or function, for {where}")
    add("--keep-first", Edit.keep_first, "WORDS", "cut documents after so many", parse=options.positive)
    add("--set-field", lambda given: Edit.set_field(*given), "NAME=VALUE", "in all documents", parse=_field_value)
    csv_file = options.file_ending_in(".csv")
    parser.add_argument("-o", "--output", type=csv_file, metavar="FILE", help="write each query's change (.csv)")


def _own_edit(path: str, where: Where) -> Edit:
    if ":" not in path:
        raise InputError(f"an edit of your own is named as module:function, not '{path}'")
    found = resolve("edit", path, {})
    if isinstance(found, Edit):
        return found
    if not callable(found):
        raise InputError(f"'{path}' must be an Edit, or a function from a text to a text")
    return Edit.of_text(f"{path} on {where}", found, where)


def _field_value(text: str) -> tuple[str, object]:
    """Unlike an option's name, a field's keeps its hyphens."""
    return text.partition("=")[0], options.setting(text)[1]


def run(arguments: argparse.Namespace) -> None:
    if not arguments.edits:
        raise InputError("name an edit to try, such as --drop PHRASE or --query-prefix TEXT")
    options.check_outputs([arguments.output] if arguments.output else [])
    metric = Metric(arguments.metric)
    opened = opened_run(arguments)
    confirm_if_paid(opened, "the edited ones", arguments.yes)
    with progress_bar("Trying") as report:
        trial = try_on(opened, reduce(operator.add, arguments.edits), metric, report)
    if arguments.output:
        write_text(arguments.output, spreadsheet_csv(trial.by_query))
    _show(trial)
    if arguments.output:
        print(f"Wrote {arguments.output}")


def _show(trial: TriedEdit) -> None:
    print(*map(printable, repr(trial).splitlines()), sep="\n")
    changed = trial.by_query[trial.by_query["change"].abs() > ROUNDING].sort_values("change", kind="stable")
    table = changed[["query", "before", "after", "change"]].round(4).reset_index()
    console = Console(highlight=False)
    for verb, rows in [("lose", table[table["change"] < 0]), ("win", table[table["change"] > 0][::-1])]:
        if len(rows):
            console.print(f"\nQueries that {verb} most, of {len(rows):,}:", frame_table(rows.head(LISTED_QUERIES)))
