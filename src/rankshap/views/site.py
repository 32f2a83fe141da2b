"""The site of a diagnosis: where the metric is lost, the findings with their examples, and the queries."""

from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import urlencode

from rankshap.diagnosis.result import LOSS_LABELS, Diagnosis, Example, Finding, RankedQuery
from rankshap.storage import PathLike
from rankshap.views import diagnosis_text
from rankshap.views.page import Neighbours, render_payload, templates
from rankshap.views.site_files import Site
from rankshap.views.site_queries import diagnosed_payload, example_documents
from rankshap.views.site_table import Cell, Column, Row, listed_words, query_table

COMMAND = "diagnose"
_FILES = {"queries.csv": "the queries", "findings.csv": "the findings", "triples.jsonl": "training triples"}


def write_site(diagnosis: Diagnosis, folder: PathLike) -> Path:
    """Write an index and a page for each query, which open from disk, and return the index.

    Args:
        diagnosis: as `rankshap.diagnose` gives it.
        folder: where they go. One that holds another kind of site is refused.
    """
    site = Site(Path(folder), COMMAND, {query.query_id: query.text for query in _in_order(diagnosis)}, "queries")
    examples = example_documents(diagnosis)

    def page_of(query_id: str, neighbours: Neighbours) -> str:
        return render_payload(diagnosed_payload(diagnosis, diagnosis.queries[query_id], examples[query_id]), neighbours)

    files = [(name, meaning) for name, meaning in _FILES.items() if Path(folder, name).exists()]
    return site.write(render_index(diagnosis, site.address, files), page_of)


def render_index(diagnosis: Diagnosis, link: Callable[[str], str], files: Sequence[tuple[str, str]] = ()) -> str:
    """`link` gives the address of a query's page, and `files` are addresses of downloads with their meanings."""
    return templates().get_template("diagnosis.html").render(index_context(diagnosis, link, files))


def index_context(
    diagnosis: Diagnosis, link: Callable[[str], str], files: Sequence[tuple[str, str]] = ()
) -> dict[str, object]:
    """What diagnosis.html is rendered with, or a template that extends it."""

    def example_link(finding: Finding, example: Example) -> str:
        state = {"view": "words" if finding.terms else [], "word": finding.terms, "doc": example.doc_id}
        return f"{link(example.query_id)}#{urlencode(state, doseq=True)}"

    return {
        "command": COMMAND,
        "diagnosis": diagnosis,
        "text": diagnosis_text,
        "loss_labels": LOSS_LABELS,
        "example_link": example_link,
        "table": _table(diagnosis, link),
        "files": files,
    }


def _in_order(diagnosis: Diagnosis) -> list[RankedQuery]:
    return [*diagnosis.judged, *(query for query in diagnosis.queries.values() if query.loss is None)]


def _table(diagnosis: Diagnosis, link: Callable[[str], str]) -> dict[str, object]:
    is_judged = bool(diagnosis.judged)
    scores = [
        Column("score", diagnosis.metric, "score"),
        Column("loss", "Lost", "number", on_phones=False),
        Column("cause", "Largest part", on_phones=False),
    ]
    pair = Column("pair", "Explained pair", on_phones=False)
    rows = (
        Row(query.query_id, query.text, link(query.query_id), [*(_scores(query) if is_judged else []), _pair(query)])
        for query in _in_order(diagnosis)
    )
    return query_table([*scores, pair] if is_judged else [pair], rows, "-loss" if is_judged else "")


def _scores(query: RankedQuery) -> list[Cell]:
    if query.loss is None:
        return [None, None, "no judgments"]
    parts = query.loss._asdict()
    cause = LOSS_LABELS[max(parts, key=parts.__getitem__)] if round(query.loss.total, 3) else ""
    return [query.value, query.loss.total, cause]


def _pair(query: RankedQuery) -> str:
    """The ranks, and what most puts the upper document above."""
    if not query.pairs:
        return ""
    pair = query.pairs[0]
    table = pair.terms if pair.signals is None else pair.signals
    reasons = listed_words(table["word"][table["attribution"] > 0])
    ranks = f"{query.ranks[pair.upper]} above {query.ranks[pair.lower]}"
    return f"{ranks}: {reasons}" if reasons else ranks
