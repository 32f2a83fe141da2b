"""A list as the ranker orders it after some edits, and what the judgments say of that order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankshap.diagnosis.losses import CostlyPair, costliest_pairs, values_of
from rankshap.edits.texts import shortened
from rankshap.evaluation.judged import Metric, best_first
from rankshap.features.documents import Document
from rankshap.results.comparisons import ranks
from rankshap.views.payload import Payload, score_texts
from rankshap.web.changes import Texts

_SNIPPET_LENGTH = 160  # characters


class Order:
    """Scores by document id. Tied documents share their best rank."""

    def __init__(self, documents: Sequence[Document], scores: np.ndarray) -> None:
        self.scores = {str(document.id): score for document, score in zip(documents, scores.tolist())}
        self.ids = best_first(self.scores)
        self.ranks: dict[str, int] = ranks(pd.Series(self.scores)).to_dict()


@dataclass(frozen=True)
class Judged:
    """One query's judgments, and what they say of an order."""

    grades: Mapping[str, float]
    metric: Metric

    def costly(self, order: Order) -> list[CostlyPair]:
        return costliest_pairs(order.ids, self.grades, self.metric)


@dataclass(frozen=True)
class ShownList:
    """`before` is the unedited order, if there are edits. `deep` holds the ids that are shown beside the best."""

    texts: Texts
    order: Order
    before: Order | None
    judged: Judged | None
    costly: list[CostlyPair]
    size: int
    deep: list[str]
    notes: list[str]

    @property
    def shown(self) -> list[Document]:
        """In the candidates' order."""
        chosen = {*self.order.ids[: self.size], *self.deep}
        return [document for document in self.texts.documents if str(document.id) in chosen]

    def figures(self) -> dict[str, str]:
        if self.judged is None:
            return {}
        metric = self.judged.metric
        new, old = values_of([self.order.ids, (self.before or self.order).ids], self.judged.grades, metric)
        figures = {metric.name: f"{new:.3f}"}
        if self.before:
            figures["Before the edits"] = f"{old:.3f}"
            figures["Change"] = f"{new - old:+.3f}".replace("-", "−")
        return figures

    def others(self) -> list[Payload]:
        """The candidates that are not shown, best first."""
        shown = {str(document.id) for document in self.shown}
        text_of = {str(document.id): document for document in self.texts.documents}
        scores = score_texts([self.order.scores[doc_id] for doc_id in self.order.ids])
        return [
            {"id": doc_id, "score": score, "start": shortened(text_of[doc_id], _SNIPPET_LENGTH), **self._place(doc_id)}
            for doc_id, score in zip(self.order.ids, scores)
            if doc_id not in shown
        ]

    def _place(self, doc_id: str) -> Payload:
        before = (self.before or self.order).ranks[doc_id]
        return {
            "rank": self.order.ranks[doc_id],
            "before": before,
            "hasLeft": before <= self.size < self.order.ranks[doc_id],
            "grade": self.judged and self.judged.grades.get(doc_id),
        }
