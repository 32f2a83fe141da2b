"""The arguments of `explain` that the command and the server set once, for all their queries."""

from collections.abc import Sequence
from typing import TypedDict

from rankshap.explainers import find_method
from rankshap.explainers.requests import Requests, most_requests
from rankshap.explainers.traits import traits_of
from rankshap.features.analyzers import make_analyzer
from rankshap.features.documents import Document
from rankshap.rankers.base import Ranker
from rankshap.rankers.stacks.field import FieldSignal
from rankshap.rankers.stacks.stack import Stack


class ExplainOptions(TypedDict, total=False):
    method: str
    budget: int | None
    tolerance: float | None
    estimator: str
    measure: str
    analyzer: str
    seed: int
    by: str
    signal: str | None
    mask_query: bool
    size: int | None
    include: list[str]


def requests_for(
    ranker: Ranker, query: str, documents: Sequence[Document], shown: int, options: ExplainOptions
) -> Requests:
    """The most requests that a paid ranker gets for one explanation of so many of the documents."""
    return most_requests(
        ranker,
        query,
        documents,
        options["budget"],
        traits_of(find_method(options["method"])),
        options["estimator"],
        size=shown,
        tolerance=options["tolerance"],
        by=options["by"],
        analyzer=make_analyzer(options["analyzer"]),
    )


def text_signals(ranker: Ranker) -> list[str]:
    """The signals of a stack that read text, and so can be explained by words."""
    if not isinstance(ranker, Stack):
        return []
    return [name for name, part in ranker.parts.items() if not isinstance(part, FieldSignal)]
