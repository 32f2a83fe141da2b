"""Ever sharper explanations, and the explanation of one pair."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from rankshap.api import explain
from rankshap.explanation import Explanation
from rankshap.features.documents import Document
from rankshap.progress import watching
from rankshap.rankers.base import Ranker

_EARLY_BUDGET = 30


def estimates(query: str, documents: Sequence[Document], ranker: Ranker, **how: Any) -> Iterator[Explanation]:
    if ranker.traits.neural and not ranker.traits.paid and how["by"] == "words":
        early: dict[str, Any] = how | {"budget": _EARLY_BUDGET}
        yield explain(query, documents, ranker, **early)
    yield explain(query, documents, ranker, **how)


def why_above(
    query: str, documents: Sequence[Document], ranker: Ranker, first: str, second: str, **how: Any
) -> pd.DataFrame:
    unexplained = explain(query, documents, ranker, method="random", **how)
    with watching(None, how["cancel"]):
        return unexplained.why_above(first, second)
