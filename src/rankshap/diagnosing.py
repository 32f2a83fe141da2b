"""The library's door from a run to its diagnosis, and to the folder that holds it."""

import json
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from rankshap.diagnosis import comparison_records, journal, saved
from rankshap.diagnosis.procedure import Plan, diagnosed
from rankshap.diagnosis.result import Diagnosis
from rankshap.diagnosis.runs import Dataset, JudgedRun, Judgments, open_run
from rankshap.diagnosis.split_run import Report
from rankshap.errors import InputError
from rankshap.evaluation.judged import DEFAULT_METRIC, Metric
from rankshap.progress import Progress, watching
from rankshap.storage import PathLike, write_text
from rankshap.views.escaping import spreadsheet_csv
from rankshap.views.site import write_site
from rankshap.views.site_files import check_site_folder

_QUERIES = "queries.csv"
_FINDINGS = "findings.csv"
_TRIPLES = "triples.jsonl"


def diagnose(
    dataset: Dataset,
    ranker: object,
    judgments: Judgments | None = None,
    *,
    out_dir: PathLike | None = None,
    depth: int | None = None,
    query_ids: Iterable[object] = (),
    metric: str = DEFAULT_METRIC,
    worst: int | None = None,
    effort: float = 1,
    seed: int = 0,
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
) -> Diagnosis:
    """Find where a ranker fails on a run, and which causes an edit confirms on held-out queries.

    Args:
        dataset: a collection's name, folder or ir_datasets id, or a mapping from query id to `(query, documents)`.
            The documents are in any form that `explain` takes.
        ranker: anything that `make_ranker` takes, or a `Stack`.
        judgments: a qrels file, grades by query id and document id, or the qrels of PyTerrier or ir_datasets. By
            default, the collection's own. With none, or with `{}`, only what the ranker leans on is reported.
        out_dir: gets the pages, the tables and the training triples. An interrupted call resumes from it.
        depth: how many candidates of each query are ranked: by default 100 of a collection's, and all of a mapping's.
        query_ids: only these queries.
        metric: as ir_measures names it.
        worst: how many of the worst queries get a pair explained. By default a quarter, and all for BM25.
        effort: multiplies the number of tests for harm, and the ranker calls that they may take.
        seed: one seed gives one answer. It also draws the held-out queries.
        progress: called with a `Progress` after each query, pair or suspect.
        cancel: once this is set, the call raises `Cancelled` after the batch in hand.

    Returns:
        The metric and its loss by query, the explained pairs, and the findings.

    Example:
        >>> diagnosis = diagnose("embedded", "bm25")
        >>> diagnosis.loss, diagnosis.findings_table()
    """
    plan = Plan(Metric(metric), seed, worst, effort)
    folder = None if out_dir is None else checked_folder(out_dir)
    with watching(None, cancel):
        return diagnose_run(open_run(dataset, ranker, judgments, depth, query_ids), plan, folder, progress)


def checked_folder(out_dir: PathLike) -> Path:
    """An earlier diagnosis is replaced, but never a file of the user's that has one of our names."""
    folder = Path(out_dir)
    check_site_folder(folder, "diagnose")
    if not (saved.is_diagnosis(folder) or (folder / journal.FILE_NAME).exists()):
        for name in (_QUERIES, _FINDINGS, _TRIPLES, comparison_records.FILE_NAME):
            if (folder / name).exists():
                raise InputError(
                    f"{folder / name} is not from a diagnosis, and would be overwritten: use another folder"
                )
    return folder


def diagnose_run(run: JudgedRun, plan: Plan, folder: Path | None, report: Report | None) -> Diagnosis:
    with journal.journal_in(folder) as steps:
        if folder is not None:  # if this run stops, a gate must not pass on the last one's record
            (folder / comparison_records.FILE_NAME).unlink(missing_ok=True)
        diagnosis = diagnosed(run, plan, steps, report)
        if folder is not None:
            write_diagnosis(diagnosis, folder)
    return diagnosis


def write_diagnosis(diagnosis: Diagnosis, folder: Path) -> None:
    saved.save_diagnosis(diagnosis, folder)
    write_text(folder / _QUERIES, spreadsheet_csv(diagnosis.queries_table(), index=False))
    write_text(folder / _FINDINGS, spreadsheet_csv(diagnosis.findings_table(), index=False))
    if triples := diagnosis.triples():
        write_text(folder / _TRIPLES, "".join(json.dumps(triple._asdict()) + "\n" for triple in triples))
    else:
        (folder / _TRIPLES).unlink(missing_ok=True)
    write_site(diagnosis, folder)
