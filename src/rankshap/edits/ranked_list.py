"""One query's candidates under the real ranker, as they are and as they would be."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from rankshap.edits.caching import CachingRanker, fingerprint
from rankshap.edits.edit import Edit, Replacement, replaced
from rankshap.errors import InputError
from rankshap.features.documents import DocId, Document
from rankshap.features.given import Documents, read_documents
from rankshap.features.text import check_texts
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker
from rankshap.rankers.lexical.index import index_when_needed
from rankshap.rankers.stacks.rules import NORMALISERS, Weighted
from rankshap.rankers.stacks.stack import Stack
from rankshap.registry import MOST_DOCUMENTS_NAMED, unknown
from rankshap.results.comparisons import ranks
from rankshap.results.result import ById

Known = Mapping[str, Mapping[str, float]]
_ONLY_SIGNAL = "ranker"


class RankedList:
    """A query and all its candidates, which can be edited and ranked again.

    Each signal scores only the pairs that it has not seen, and a list ranker gets the whole list. BM25 keeps the
    statistics of the unedited documents. Nothing is scored until it is needed.

    Args:
        query: the query's text.
        documents: the candidates, in any form that `explain` takes.
        ranker: anything that `make_ranker` takes, or a `Stack`.
        known: what `known` gave for the same query, documents and ranker, to save scoring them again.

    Attributes:
        parts: by name, each signal and stage with its cache. A plain ranker is its own one part.
    """

    def __init__(self, query: str, documents: Documents, ranker: object, known: Known | None = None) -> None:
        self.documents = read_documents(documents)
        self.doc_ids = [str(document.id) for document in self.documents]
        check_texts(query, dict(zip(self.doc_ids, self.documents)))
        self.query = query
        self.ranker = make_ranker(ranker)
        open_index = index_when_needed(self.documents)
        known = known or {}
        self.parts = {
            name: CachingRanker(part, open_index, known.get(name)) for name, part in _parts(self.ranker).items()
        }

    @cached_property
    def scores(self) -> np.ndarray:
        """Of the unedited list, in the order of `documents`."""
        return self.cached_ranker().rank(self.query, self.documents)

    def ensure_scored(self) -> np.ndarray:
        """Each signal's cache must see the unedited list before any other."""
        return self.scores

    @property
    def calls(self) -> int:
        """The pairs that have reached the ranker so far, over all signals."""
        return sum(part.calls for part in self.parts.values())

    @property
    def known(self) -> dict[str, dict[str, float]]:
        """By signal and document id, the unedited scores."""
        self.ensure_scored()
        return {name: part.known for name, part in self.parts.items()}

    @property
    def signals(self) -> pd.DataFrame:
        """By document and signal, the unedited scores. NaN where a document did not reach a stage."""
        return pd.DataFrame(self.known, pd.Index(self.doc_ids, name="doc_id"), dtype=float)

    def cached_ranker(self) -> Ranker:
        """The ranker, with this list's cache in each signal. Call `ensure_scored` before it ranks an edited list."""
        return with_parts(self.ranker, self.parts)

    def with_ranker(self, ranker: object) -> "RankedList":
        """The same list under another ranker. A signal that is the same object in both is not asked again."""
        self.ensure_scored()
        other = RankedList(self.query, self.documents, ranker)
        shared = {id(part.given): part for part in self.parts.values()}
        other.parts = {name: shared.get(id(part.given), part).fork() for name, part in other.parts.items()}
        return other

    def is_pointwise(self) -> bool:
        """Whether each document's score is known to be independent of the others. Probes may cost a few calls."""
        self.ensure_scored()
        return _combines_by_document(self.ranker) and all(part.is_pointwise() for part in self.parts.values())

    def position(self, doc_id: DocId) -> int:
        if str(doc_id) not in self.doc_ids:
            raise unknown("document", doc_id, self.doc_ids[:MOST_DOCUMENTS_NAMED])
        return self.doc_ids.index(str(doc_id))

    def rescore(
        self, query: str | None = None, documents: ById[Replacement] | None = None, edit: Edit | None = None
    ) -> np.ndarray:
        """Every candidate's score with another query, new texts or fields by document id, and then an edit."""
        query = self.query if query is None else query
        if not isinstance(documents, Mapping | None):
            raise InputError(f"documents must be a mapping from id to the new text, not {type(documents).__name__}")
        if not isinstance(edit, Edit | None):
            raise InputError(f"edit must be an Edit, such as Edit.drop('word'), not {edit!r:.60}")
        edited = list(self.documents)
        for doc_id, new in (documents or {}).items():
            at = self.position(doc_id)
            edited[at] = replaced(edited[at], new)
        if edit is not None:
            query, edited = edit.apply(query, edited)
        return self.scores_of(query, edited)

    def under(self, edit: Edit) -> np.ndarray:
        """Every candidate's score after the edit."""
        return self.rescore(edit=edit)

    def scores_of(self, query: str, edited: Sequence[Document]) -> np.ndarray:
        """The scores of an edited copy of the list."""
        check_texts(query, {str(document.id): document for document in edited})
        self.ensure_scored()
        return self.cached_ranker().rank(query, edited)

    def changed(self, edited: Sequence[Document]) -> np.ndarray:
        """By document, whether an edited copy of the list differs from this one."""
        pairs = zip(self.documents, edited, strict=True)
        return np.array([old is not new and fingerprint(old) != fingerprint(new) for old, new in pairs])

    def is_changed_by(self, edit: Edit) -> bool:
        query, edited = edit.apply(self.query, self.documents)
        return query != self.query or bool(self.changed(edited).any())

    def what_if(
        self,
        query: str | None = None,
        documents: ById[Replacement] | None = None,
        shown: Collection[DocId] | None = None,
        edit: Edit | None = None,
    ) -> pd.DataFrame:
        """The order that `rescore` gives, beside the old one. With `shown`, the order of those documents alone."""
        index = pd.Index([document.id for document in self.documents], name="doc_id")
        after = pd.Series(self.rescore(query, documents, edit), index)
        before = pd.Series(self.scores, index)
        rows = slice(None) if shown is None else sorted(set(map(self.position, shown)))
        return order_table(before.iloc[rows], after.iloc[rows])


def order_table(before: pd.Series, after: pd.Series) -> pd.DataFrame:
    """Two scorings of the same documents, in the later one's order. Tied documents share their best rank."""
    table = pd.DataFrame({"rank": ranks(after), "rank_before": ranks(before), "score": after, "score_before": before})
    return table.sort_values(["rank", "rank_before"])


def _parts(ranker: Ranker, path: str = "") -> dict[str, Ranker]:
    """The signals and stages by name. Those of a stack within a stack are named `outer/inner`."""
    if not isinstance(ranker, Stack):
        return {path.removesuffix("/") or _ONLY_SIGNAL: ranker}
    return {name: leaf for key, part in ranker.parts.items() for name, leaf in _parts(part, f"{path}{key}/").items()}


def _combines_by_document(ranker: Ranker) -> bool:
    if not isinstance(ranker, Stack):
        return True
    is_plain_sum = isinstance(ranker.rule, Weighted) and ranker.rule.normalise is NORMALISERS["none"]
    return is_plain_sum and not ranker.depths and all(map(_combines_by_document, ranker.parts.values()))


def with_parts(ranker: Ranker, parts: Mapping[str, Ranker]) -> Ranker:
    """The ranker with these in the place of its own, which are named and ordered as in `RankedList.parts`."""
    in_order = iter(parts.values())

    def substitute(part: Ranker) -> Ranker:
        return part.with_each_part(substitute) if isinstance(part, Stack) else next(in_order)

    return substitute(ranker)
