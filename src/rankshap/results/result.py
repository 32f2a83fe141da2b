"""An explanation as plain data, in the caller's document order."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rankshap.errors import InputError
from rankshap.features.analyzers import Span
from rankshap.features.documents import DocId
from rankshap.registry import unknown

Z_95 = 1.96
CUT_QUERY_NOTE = "The ranker reads only the start of the query."


@dataclass(eq=False, repr=False)
class Result:
    query: str
    documents: dict[DocId, str]  # as the ranker read them, with their fields; empty texts for feature vectors
    scores: pd.Series
    attributions: pd.Series
    standard_errors: pd.Series  # NaN where the method has none
    words: pd.Series  # each term as it was most often written
    by_document: pd.DataFrame  # NaN where the method has none
    ranker_calls: int
    provenance: dict[str, Any]
    query_spans: list[Span] = field(default_factory=list)
    spans: dict[DocId, list[Span]] = field(default_factory=dict)
    pairwise: dict[tuple[DocId, DocId], dict[str, tuple[float, float]]] = field(default_factory=dict)
    cut_documents: list[DocId] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ranks: dict[DocId, int] = field(default_factory=dict)  # among all the candidates, if only some are explained
    signals: pd.DataFrame = field(default_factory=pd.DataFrame)  # by document and signal, when those are the features

    @property
    def unit(self) -> str:
        """What one feature is: a word, a signal, a field, or a feature of a vector."""
        return "feature" if "background_rows" in self.provenance else self.provenance.get("by", "words")[:-1]

    def rank_of(self, doc_id: DocId) -> int:
        return self.ranks.get(doc_id) or self.order.index(doc_id) + 1

    @property
    def order(self) -> list[DocId]:
        """Document ids, best first."""
        return self.scores.sort_values(ascending=False, kind="stable").index.tolist()

    def to_frame(self) -> pd.DataFrame:
        """One row for each term, largest effect first."""
        return self._table(self.attributions, self.standard_errors)

    def why_here(self, doc_id: DocId) -> pd.DataFrame:
        """The terms that lift (positive) or sink (negative) one document. Other documents' terms can do either."""
        doc_id = self.find_document(doc_id)
        if self.by_document[doc_id].isna().any():
            raise InputError(f"the method '{self.provenance['method']}' gives no values by document")
        frame = self._table(self.by_document[doc_id]).rename(columns={"attribution": "lift"})
        return frame.assign(in_document=frame.index.isin([term for _, _, term in self.spans.get(doc_id, [])]))

    def stored_pairwise(self, first: DocId, second: DocId) -> pd.DataFrame | None:
        for pair, sign in [((first, second), 1), ((second, first), -1)]:
            if pair in self.pairwise:
                cells = pd.DataFrame.from_dict(
                    self.pairwise[pair], orient="index", columns=["value", "error"], dtype=float
                )
                return self._table(sign * cells["value"], cells["error"])
        return None

    def find_document(self, doc_id: DocId) -> DocId:
        by_name = {str(known): known for known in self.documents}
        if str(doc_id) not in by_name:
            raise unknown("document", doc_id, list(by_name)[:30])
        return by_name[str(doc_id)]

    def _table(self, values: pd.Series, errors: pd.Series | None = None) -> pd.DataFrame:
        return table_of_terms(self.words, values, errors)


def table_of_terms(words: pd.Series, values: pd.Series, errors: pd.Series | None = None) -> pd.DataFrame:
    """One row for each term of `values`, largest effect first."""
    frame = pd.DataFrame({"word": words[values.index], "attribution": values}).rename_axis("term")
    frame = frame if errors is None else frame.assign(standard_error=errors)
    return frame.iloc[np.argsort(-values.abs().to_numpy(), kind="stable")]


def labelled(
    terms: list[str], doc_ids: list[DocId], words: list[str], scores: Any, values: Any, errors: Any, by_document: Any
) -> dict[str, Any]:
    """The fields of a `Result` that are pandas objects."""
    index, columns = pd.Index(terms, name="term", dtype=object), pd.Index(doc_ids, name="doc_id")
    return {
        "scores": pd.Series(scores, columns, float, "score"),
        "attributions": pd.Series(values, index, float, "attribution"),
        "standard_errors": pd.Series(errors, index, float, "standard_error"),
        "words": pd.Series(np.array(words, object), index, object, "word"),
        "by_document": pd.DataFrame(by_document, index, columns, float),
    }
