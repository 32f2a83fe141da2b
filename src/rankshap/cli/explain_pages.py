"""The pages that `rankshap explain` writes, and the further explanations that they show."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rankshap.cli.inputs import Inputs, QueryInput
from rankshap.datasets.trec import Qrels, read_qrels
from rankshap.errors import InputError
from rankshap.explain_options import ExplainOptions, text_signals
from rankshap.features.given import ID_FIELDS, read_documents
from rankshap.rankers.base import Ranker
from rankshap.rankers.stacks.stack import Stack
from rankshap.results.result import Result
from rankshap.storage import write_text
from rankshap.views.page import render_payload
from rankshap.views.site_files import file_stem

# Signals and fields are few, so their values are mostly exact.
_BY_PARTS: ExplainOptions = {"method": "rankshap", "estimator": "auto", "budget": None, "tolerance": None}


def pages_among(outputs: Iterable[Path]) -> list[Path]:
    return [path for path in outputs if path.suffix.lower() == ".html"]


def further_views(
    arguments: argparse.Namespace, options: ExplainOptions, ranker: Ranker, lists: Iterable[QueryInput]
) -> list[ExplainOptions]:
    """Those of --drill-down. Without it, a site still shows a stack's signals, unless they are paid for."""
    views: list[ExplainOptions] = []
    is_free = arguments.out_dir is not None and not ranker.traits.paid
    if isinstance(ranker, Stack) and (arguments.drill_down or is_free):
        views.append({**_BY_PARTS, "by": "signals", "signal": None})
    if arguments.drill_down:
        if all(map(_has_fields, lists)):
            views.append({**_BY_PARTS, "by": "fields", "signal": None})
        views.append({"by": "words", "signal": None})
        for name in text_signals(ranker):
            views.append({"by": "words", "signal": name})
    return [options | view for view in views if _features(view) != _features(options)]


def _features(options: ExplainOptions) -> tuple[str, str | None]:
    """One signal has no signals, so `explain` takes its words."""
    if options["signal"] and options["by"] == "signals":
        return "words", options["signal"]
    return options["by"], options["signal"]


def _has_fields(listed: QueryInput) -> bool:
    return len({name for each in read_documents(listed.documents) for name in each.fields} - set(ID_FIELDS)) > 1


def view_folder(out_dir: Path, options: ExplainOptions) -> Path:
    return out_dir / "views" / (f"words-of-{file_stem(options['signal'])}" if options["signal"] else options["by"])


def write_pages(
    paths: Iterable[Path], results: Sequence[Result], query_id: str, arguments: argparse.Namespace, given: Inputs
) -> None:
    from rankshap.views.site_explained import Explained, explained_payload

    qrels, _ = _judgments([query_id], arguments, given)
    page = render_payload(explained_payload(Explained(results, qrels.get(query_id), given.size)))
    for path in paths:
        write_text(path, page)
        print(f"Wrote {path}")


def write_site(
    out_dir: Path, results: Mapping[str, Sequence[Result]], arguments: argparse.Namespace, given: Inputs
) -> None:
    from rankshap.views.site_explained import Explained, write_explained_site

    qrels, notes = _judgments(list(results), arguments, given)
    queries = {query_id: Explained(each, qrels.get(query_id), given.size) for query_id, each in results.items()}
    print(f"Wrote {write_explained_site(queries, out_dir, notes)}")


def _judgments(query_ids: list[str], arguments: argparse.Namespace, given: Inputs) -> tuple[Qrels, list[str]]:
    """With notes. A collection's own were not asked for, so a fault in them does not cost the explanations' pages."""
    if arguments.qrels:
        qrels = read_qrels(arguments.qrels)
        if given.collection:
            return qrels, []
        judged_id = arguments.query_id[0] if arguments.query_id else next(iter(qrels))
        return {query_ids[0]: qrels[judged_id]}, []
    if given.collection is None:
        return {}, []
    try:
        return given.collection.qrels, []
    except InputError as error:
        note = f"No judgments are shown: {error}."
        print(note)
        return {}, [note]
