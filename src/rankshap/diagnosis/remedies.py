"""The changes that put a suspected cause to the test."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankshap.diagnosis.trying import Outcome, tried
from rankshap.edits.caching import fingerprint
from rankshap.edits.edit import Edit, Replacement
from rankshap.edits.ranked_list import RankedList
from rankshap.features.documents import Document
from rankshap.rankers.base import Ranker


class Remedy(ABC):
    """`name` is an instruction, and `better` the new value if it changes a setting."""

    name: str
    better = ""
    is_free = False  # it needs next to no new call of a costly model

    @abstractmethod
    def outcome(self, ranked: RankedList) -> Outcome: ...

    def rescored_share(self, outcome: Outcome) -> float:
        """Of the list's documents, how many had to be scored again."""
        if self.is_free or not outcome.touched:
            return 0.0
        return float(outcome.edited.mean()) if outcome.edited.any() else 1.0


@dataclass
class Editing(Remedy):
    """An edit of the texts or the fields. It hands back the document itself where it has nothing to change."""

    edit: Edit

    def __post_init__(self) -> None:
        self.name = self.edit.name

    def outcome(self, ranked: RankedList) -> Outcome:
        return tried(self.edit, ranked)

    def changes(self, query: str, document: Document) -> bool:
        edited = self.edit.edited_document(query, document)
        return edited is not document and fingerprint(edited) != fingerprint(document)

    def only_in(self, doc_ids: Collection[str]) -> "Editing":
        def of_chosen(query: str, document: Document) -> Replacement:
            return self.edit.edited_document(query, document) if str(document.id) in doc_ids else document

        return Editing(replace(self.edit, document=of_chosen))


@dataclass
class Reconfiguring(Remedy):
    """The ranker with another setting."""

    name: str
    build: Callable[[], Ranker]
    better: str = ""
    is_free: bool = False

    @cached_property
    def _ranker(self) -> Ranker:
        return self.build()

    def outcome(self, ranked: RankedList) -> Outcome:
        return tried(self._ranker, ranked)


@dataclass
class Dropping(Remedy):
    """Moves some documents to the end of the ranked list. `chosen` marks them."""

    name: str
    chosen: Callable[[RankedList], np.ndarray]
    is_free = True

    def outcome(self, ranked: RankedList) -> Outcome:
        dropped = self.chosen(ranked)
        scores = ranked.scores - dropped * (np.ptp(ranked.scores) + 1)
        return Outcome(scores, dropped, bool(dropped.any()), 0)
