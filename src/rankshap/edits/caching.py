"""A ranker that scores only what it has not scored before, on lists that are edits of one list."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rankshap import progress
from rankshap.features.documents import Document
from rankshap.features.masking import Pieces
from rankshap.features.text import TextInstance
from rankshap.rankers.base import Ranker, cut_documents
from rankshap.rankers.lexical.index import Index
from rankshap.rankers.lists import ListRanker
from rankshap.rankers.pairs import PairRanker
from rankshap.rankers.scorers import Scorer
from rankshap.storage import digest

_MOST_PROBED_DOCUMENTS = 6


class _Scored(NamedTuple):
    query: str
    documents: Sequence[Document]
    key: bytes
    scores: np.ndarray


class CachingRanker(Ranker):
    """The first list that it ranks must be the unedited one. BM25 without a collection takes that of `open_index`.

    A function of pairs gets whole lists, until probes show that it scores each pair on its own.

    Attributes:
        known: the unedited list's scores by document id.
        calls: the pairs that reached the ranker. A list counts as its documents.
    """

    def __init__(
        self, ranker: Ranker, open_index: Callable[[], Index], known: Mapping[str, float] | None = None
    ) -> None:
        self.name = ranker.name
        self.traits = ranker.traits
        self.given = ranker
        self.known = dict(known or {})
        self.calls = 0
        self._ranker = ranker
        self._open_index = open_index
        self._is_pointwise = ranker.traits.pointwise
        self._may_be_pointwise = isinstance(ranker, PairRanker)
        self._reads_text_only = isinstance(ranker, PairRanker) and not isinstance(ranker, ListRanker)
        self._unedited: _Scored | None = None
        self._pairs: dict[bytes, float] = {}
        self._lists: dict[bytes, np.ndarray] = {}

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        progress.check_cancelled()
        if self._unedited is None:
            self._begin(query, documents)
        scores = self._scores(query, documents)
        if not self.known:
            self.known = {str(document.id): score for document, score in zip(documents, scores.tolist())}
        return scores

    def fork(self) -> "CachingRanker":
        """For another ranker of the same list. It shares the scores so far, and counts its own calls."""
        fork = copy.copy(self)
        fork.calls = 0
        fork.known = {}
        return fork

    def clear_cached_lists(self) -> None:
        """A ranker that is not pointwise may be noisy. It will be asked again, even for a list that it has seen."""
        self._lists.clear()

    def is_pointwise(self) -> bool:
        """Whether a document's score is independent of the others. The first answer may cost a few calls."""
        if self._may_be_pointwise and not self._is_pointwise:
            self._is_pointwise = self._passes_the_probes()
            self._may_be_pointwise = self._is_pointwise
        return self._is_pointwise

    def _begin(self, query: str, documents: Sequence[Document]) -> None:
        self._ranker = self.given.with_collection(self._open_index)
        doc_ids = [str(document.id) for document in documents]
        if self.known.keys() == set(doc_ids):
            scores = np.array([self.known[doc_id] for doc_id in doc_ids], dtype=float)
        else:
            scores = self._ask(query, documents)
        keys = [self._key(query, document) for document in documents]
        self.known = {}
        self._unedited = _Scored(query, documents, digest(keys), scores)
        self._pairs.update(zip(keys, scores.tolist()))

    def _scores(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        assert self._unedited is not None
        keys = [self._key(query, document) for document in documents]
        list_key = digest(keys)
        if list_key == self._unedited.key:
            return self._unedited.scores
        if not self.is_pointwise():
            if list_key not in self._lists:
                self._lists[list_key] = self._ask(query, documents)
            return self._lists[list_key]
        if fresh := {key: document for key, document in zip(keys, documents) if key not in self._pairs}:
            self._pairs.update(zip(fresh, self._ask(query, list(fresh.values())).tolist()))
        return np.array([self._pairs[key] for key in keys])

    def _ask(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        self.calls += len(documents)
        return self._ranker.rank(query, documents)

    def _key(self, query: str, document: Document) -> bytes:
        if self._reads_text_only:
            return digest(query, str(document))
        return digest(query, document.id, fingerprint(document))

    def _passes_the_probes(self) -> bool:
        """The probes of an explanation, on a few documents from the best to the worst."""
        assert self._unedited is not None
        query, documents, _, scores = self._unedited
        score_of = {str(document.id): score for document, score in zip(documents, scores)}
        best_first = sorted(documents, key=lambda document: -score_of[str(document.id)])
        places = np.unique(np.linspace(0, len(documents) - 1, _MOST_PROBED_DOCUMENTS).astype(int))
        query, probed = cut_documents(self._ranker, query, [best_first[place] for place in places])
        instance = TextInstance(query, {str(document.id): document for document in probed})
        if len(documents) < 2 or not instance.n_features:
            return False
        scorer = self._ranker.bind(instance.query_pieces, instance.pieces)
        if not scorer.by_pair:
            scorer.pin_unmasked(instance, np.array([score_of[doc_id] for doc_id in instance.doc_ids]))
            scorer = scorer.probed(instance)
        self.calls += scorer.calls
        return scorer.by_pair

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        return self._ranker.cut(query, documents)

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return self._ranker.bind(query, documents)

    def among(self, query: str, candidates: Sequence[Document], shown: Sequence[Document]) -> Ranker:
        return self._ranker.among(query, candidates, shown)

    def describe(self) -> dict[str, object]:
        return self.given.describe()

    def notes(self, query: str, documents: Sequence[str]) -> list[str]:
        return self.given.notes(query, documents)


def fingerprint(document: Document) -> bytes:
    """Equal for equal fields. An array counts by all its cells, which its text would leave out."""
    fields = document.fields.items()
    return digest([(name, value.tolist() if hasattr(value, "tolist") else repr(value)) for name, value in fields])
