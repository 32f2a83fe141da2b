"""What a change does: an edit tried on a whole run, and two runs or two explanations compared."""

import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol, TypeAlias, overload, runtime_checkable

from rankshap.diagnosis.comparison import RunComparison, compare_runs
from rankshap.diagnosis.comparison_records import FILE_NAME, RunRecord
from rankshap.diagnosis.runs import Dataset, JudgedRun, Judgments, open_run
from rankshap.diagnosis.trying import TriedEdit, trial_of, tried
from rankshap.edits.edit import Edit
from rankshap.errors import InputError
from rankshap.evaluation.judged import DEFAULT_METRIC, Metric
from rankshap.progress import Progress, watching
from rankshap.registry import choose
from rankshap.results.comparisons import Comparison, compare_explanations
from rankshap.results.result import Result
from rankshap.storage import PathLike, write_text
from rankshap.views import comparison_text
from rankshap.views.escaping import spreadsheet_csv


def try_edit(
    dataset: Dataset,
    ranker: object,
    edit: Edit,
    judgments: Judgments | None = None,
    *,
    metric: str = DEFAULT_METRIC,
    depth: int | None = None,
    query_ids: Iterable[object] = (),
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
) -> TriedEdit:
    """Rank every query of a dataset before and after an edit, and measure what the edit changes.

    Each query keeps its candidates, so this does not show what an edited query would retrieve.

    Args:
        dataset: The name of a dataset, a folder, or a mapping from query id to `(query, documents)`.
        ranker: A `Stack`, or anything that `make_ranker` takes.
        edit: The change to make, such as `Edit.drop("how", where="queries")`.
        judgments: A file of judgments, or grades by query id and then by document id. By default, the dataset's own.
        metric: The metric, as ir_measures names it.
        depth: How many candidates of each query the ranker orders.
        query_ids: The ids of the queries to use. By default, all of them.
        progress: A function that is called with a `Progress` before each query.
        cancel: An event that another thread may set to stop the call.

    Returns:
        The change in the metric with its interval, and each query's own change. Print it for a summary.

    Raises:
        InputError: An argument is wrong, or the edit changes no query and no document.
        Cancelled: `cancel` was set.
    """
    if not isinstance(edit, Edit):
        raise InputError(f"edit must be an Edit, such as Edit.drop('word') or Edit.of_text(name, f), not {edit!r:.60}")
    measure = Metric(metric)
    with watching(None, cancel):
        return try_on(open_run(dataset, ranker, judgments, depth, query_ids), edit, measure, progress)


def try_on(run: JudgedRun, edit: Edit, metric: Metric, report: Callable[[Progress], object] | None) -> TriedEdit:
    """`try_edit` for a run that is open already."""
    if not any(ranked.is_changed_by(edit) for ranked in run.lists.values()):
        raise InputError(f"the edit changes no query and no document of this run: {edit}")
    outcomes = {}
    for done, (query_id, ranked) in enumerate(run.lists.items()):
        if report:
            report(Progress("queries", done, len(run.lists)))
        outcomes[query_id] = tried(edit, ranked)
    return trial_of(edit.name, run.lists, outcomes, run.qrels, metric)


@runtime_checkable
class Diagnosed(Protocol):
    """What `diagnose` returns."""

    @property
    def record(self) -> RunRecord | None: ...


Run: TypeAlias = Diagnosed | RunRecord | PathLike

WRITERS: dict[str, Callable[[RunComparison], str]] = {
    ".json": comparison_text.to_json,
    ".md": comparison_text.to_markdown,
    ".csv": lambda comparison: spreadsheet_csv(comparison.by_query),
}


class ComparedRuns(RunComparison):
    """What `compare` returns for two diagnosed runs: a `RunComparison` that can be printed and saved."""

    def to_markdown(self) -> str:
        """Summarise the comparison for a pull request.

        Returns:
            The summary in Markdown, with the queries that lost and won most.
        """
        return comparison_text.to_markdown(self)

    def save(self, path: PathLike) -> None:
        """Write the comparison to a file.

        Args:
            path: Its suffix chooses what is written: `.json` for programs, `.md` for the summary, or `.csv` for each
                query's metric.
        """
        write_text(path, choose("file type", Path(path).suffix.lower(), WRITERS)(self))

    def write_site(self, out_dir: PathLike) -> Path:
        """Write pages that show both rankings of each query side by side, with `comparison.json` and `comparison.md`.

        Args:
            out_dir: The folder to write to.

        Returns:
            The path of the index page.
        """
        from rankshap.views.site_comparison import write_comparison

        index = write_comparison(self, out_dir)
        for name in ("comparison.json", "comparison.md"):
            self.save(Path(out_dir, name))
        return index

    def __repr__(self) -> str:
        return comparison_text.plain_text(self)

    _repr_markdown_ = to_markdown


@overload
def compare(first: Result, second: Result) -> Comparison: ...


@overload
def compare(
    first: Run,
    second: Run,
    *,
    metric: str | None = None,
    query_ids: Iterable[object] | None = None,
    shared_queries: bool = False,
    max_drop: float | None = None,
) -> ComparedRuns: ...


def compare(
    first: Result | Run,
    second: Result | Run,
    *,
    metric: str | None = None,
    query_ids: Iterable[object] | None = None,
    shared_queries: bool = False,
    max_drop: float | None = None,
) -> Comparison | ComparedRuns:
    """Say what changed between two diagnosed runs, or between two explanations of the same documents.

    No ranker is called. The arguments after `second` go with runs only.

    Args:
        first: A diagnosis, the folder that it was written to, or the `run.json` in that folder. Or an explanation.
        second: Another of the same kind. Every change is the second minus the first.
        metric: The metric, as ir_measures names it. By default, that of the diagnoses.
        query_ids: The ids of the queries to compare. By default, all that are judged.
        shared_queries: Whether to leave out the queries that only one run has. Otherwise they are an error.
        max_drop: The most that the metric's mean may fall. If it falls by more, the result's `passed` is false.

    Returns:
        A `ComparedRuns` for two runs. For two explanations a `Comparison`, which unpacks as `terms, orders`.

    Raises:
        InputError: The two cannot be compared, as when their queries, documents or judgments differ.
    """
    if isinstance(first, Result) and isinstance(second, Result):
        if (metric, query_ids, shared_queries, max_drop) != (None, None, False, None):
            raise InputError("two explanations have no metric to measure or to gate: compare two diagnosed runs")
        return compare_explanations(first, second)
    if isinstance(first, Result) or isinstance(second, Result):
        raise InputError("an explanation cannot be compared with a diagnosed run: give two of the same kind")
    if isinstance(query_ids, str | int):
        query_ids = [query_ids]
    asked = None if query_ids is None else list(map(str, query_ids))
    runs = (_record(first), _record(second))
    comparison = compare_runs(runs, _names(first, second), metric, asked, shared_queries, max_drop)
    return ComparedRuns(**vars(comparison))


def _record(run: Run) -> RunRecord:
    if isinstance(run, str | os.PathLike):
        return RunRecord.load(run)
    record = run.record if isinstance(run, Diagnosed) else run
    if not isinstance(record, RunRecord):
        raise InputError(f"compare takes two diagnoses, their folders or two explanations, not {type(run).__name__}")
    return record


def _names(first: Run, second: Run) -> tuple[str, str]:
    """No whole path, since a summary is made to be shared."""
    first_name = _name(first, "first")
    second_name = _name(second, "second")
    if first_name == second_name:
        return f"{first_name} (first)", f"{second_name} (second)"
    return first_name, second_name


def _name(run: Run, otherwise: str) -> str:
    if not isinstance(run, str | os.PathLike):
        return otherwise
    path = Path(os.path.abspath(run))
    return path.parent.name if path.name == FILE_NAME else path.name
