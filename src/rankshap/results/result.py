"""An explanation as plain data, in the caller's document order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, TypedDict, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankshap.errors import InputError
from rankshap.features.analyzers import Span
from rankshap.features.documents import DocId
from rankshap.registry import MOST_DOCUMENTS_NAMED, unknown
from rankshap.results.provenance import Provenance

Z_95 = 1.96  # standard errors to either side of a 95% interval
CUT_QUERY_NOTE = "The ranker reads only the start of the query."

Value = TypeVar("Value")
ById: TypeAlias = Mapping[str, Value] | Mapping[int, Value] | Mapping[DocId, Value]
Pairwise: TypeAlias = dict[tuple[DocId, DocId], dict[str, tuple[float, float]]]


@dataclass(eq=False, repr=False)
class Result:
    """The numbers and texts of an explanation.

    A *term* is the name of one feature. For words it is the stem, so `run` stands for "run", "runs" and "running".

    Attributes:
        query: The query, as far as the ranker read it.
        documents: The explained documents by id, as far as the ranker read them. For feature vectors they are empty.
        scores: The ranker's scores of the unmasked documents, by id, in the order that they were given.
        attributions: Each term's share of the credit for the order, by term. A positive one supports the order, and a
            negative one works against it. RankSHAP's add up to the order's value minus its value with no features.
        standard_errors: The standard error of each attribution, by term. They are NaN if the method has none.
        words: Each term as it was most often written, by term.
        by_document: How much each term (a row) lifts each document (a column). A negative value sinks the document.
            The cells are NaN if the method has no such values.
        ranker_calls: How many pairs of a query and a document the ranker scored.
        provenance: The settings that the explanation was made with.
        query_spans: Where the features stand in `query`, as `(start, end, term)`.
        spans: Where the features stand in each document, by id.
        pairwise: What `why_above` answers without a ranker: for two ids, each term's value and standard error.
        cut_documents: The ids of the documents of which the ranker reads only the start.
        notes: Sentences on what a reader should know about this explanation.
        ranks: Each document's rank among all the candidates, by id. It is empty if all of them were explained.
        signals: Each signal's score (a column) of each document (a row). It is empty unless `by` was `"signals"`.
    """

    query: str
    documents: dict[DocId, str]
    scores: pd.Series
    attributions: pd.Series
    standard_errors: pd.Series
    words: pd.Series
    by_document: pd.DataFrame
    ranker_calls: int
    provenance: Provenance
    query_spans: list[Span] = field(default_factory=list)
    spans: dict[DocId, list[Span]] = field(default_factory=dict)
    pairwise: Pairwise = field(default_factory=dict)
    cut_documents: list[DocId] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ranks: dict[DocId, int] = field(default_factory=dict)
    signals: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def unit(self) -> str:
        """What one feature is: a `"word"`, a `"signal"`, a `"field"`, or a `"feature"` of a vector."""
        if "background_rows" in self.provenance:
            return "feature"
        return self.provenance.get("by", "words").removesuffix("s")

    @property
    def order(self) -> list[DocId]:
        """The ids of the explained documents, best first."""
        return self.scores.sort_values(ascending=False, kind="stable").index.tolist()

    def rank_of(self, doc_id: DocId) -> int:
        """Look up where the ranker put a document.

        Args:
            doc_id: The id of an explained document.

        Returns:
            Its rank among all the candidates. The best has rank 1.
        """
        return self.ranks.get(doc_id) or self.order.index(doc_id) + 1

    def to_frame(self) -> pd.DataFrame:
        """Answer "why this order?" with a table.

        Returns:
            A row for each term, largest effect first, with the columns `word`, `attribution` and `standard_error`.
        """
        return table_of_terms(self.words, self.attributions, self.standard_errors)

    def why_here(self, doc_id: DocId) -> pd.DataFrame:
        """Say which terms lift or sink one document. A term of another document can do either, by moving that one.

        Args:
            doc_id: The id of an explained document.

        Returns:
            A row for each term, largest effect first. The columns are `word`, `lift`, which is negative for a term
                that sinks the document, and `in_document`, which says whether the document holds the term.

        Raises:
            InputError: The id is unknown, or the method gives no values by document.
        """
        doc_id = self.find_document(doc_id)
        lifts = self.by_document[doc_id]
        if lifts.isna().any():
            raise InputError(f"the method '{self.provenance['method']}' gives no values by document")
        frame = table_of_terms(self.words, lifts).rename(columns={"attribution": "lift"})
        own_terms = [term for _, _, term in self.spans.get(doc_id, [])]
        return frame.assign(in_document=frame.index.isin(own_terms))

    def stored_pairwise(self, first: DocId, second: DocId) -> pd.DataFrame | None:
        """Give the table of `why_above` if that needs no ranker.

        Args:
            first: The id of one document, as it stands in `documents`.
            second: The id of the other.

        Returns:
            The table, or None if this pair was not computed with the explanation.
        """
        is_reversed = (first, second) not in self.pairwise
        stored = self.pairwise.get((second, first) if is_reversed else (first, second))
        if stored is None:
            return None
        cells = pd.DataFrame.from_dict(stored, orient="index", columns=["value", "error"], dtype=float)
        values = -cells["value"] if is_reversed else cells["value"]
        return table_of_terms(self.words, values, cells["error"])

    def find_document(self, doc_id: DocId) -> DocId:
        """Look up a document's id, whether it is typed as a number or as a string.

        Args:
            doc_id: Such as `3` or `"3"`.

        Returns:
            The id as it stands in `documents`.

        Raises:
            InputError: No explained document has this id.
        """
        by_name = {str(known): known for known in self.documents}
        if str(doc_id) not in by_name:
            raise unknown("document", doc_id, list(by_name)[:MOST_DOCUMENTS_NAMED])
        return by_name[str(doc_id)]


def table_of_terms(words: pd.Series, values: pd.Series, errors: pd.Series | None = None) -> pd.DataFrame:
    """One row for each term of `values`, largest effect first."""
    frame = pd.DataFrame({"word": words[values.index], "attribution": values}).rename_axis("term")
    if errors is not None:
        frame = frame.assign(standard_error=errors)
    return frame.iloc[np.argsort(-values.abs().to_numpy(), kind="stable")]


class Labelled(TypedDict):
    """The fields of a `Result` that are indexed by term or by document."""

    scores: pd.Series
    attributions: pd.Series
    standard_errors: pd.Series
    words: pd.Series
    by_document: pd.DataFrame


def labelled(
    terms: list[str],
    doc_ids: list[DocId],
    words: list[str],
    scores: ArrayLike,
    values: ArrayLike = np.nan,
    errors: ArrayLike = np.nan,
    by_document: ArrayLike = np.nan,
) -> Labelled:
    index = pd.Index(terms, name="term", dtype=object)
    columns = pd.Index(doc_ids, name="doc_id")
    return {
        "scores": pd.Series(scores, columns, float, "score"),
        "attributions": pd.Series(values, index, float, "attribution"),
        "standard_errors": pd.Series(errors, index, float, "standard_error"),
        "words": pd.Series(np.array(words, object), index, object, "word"),
        "by_document": pd.DataFrame(by_document, index, columns, float),
    }
