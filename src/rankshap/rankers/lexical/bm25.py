"""BM25 as Anserini computes it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from rankshap import progress
from rankshap.features.analyzers import STOP_WORDS, WORD, fold, porter
from rankshap.features.documents import Document
from rankshap.features.masking import Pieces
from rankshap.rankers.base import Pair, Traits
from rankshap.rankers.lexical.bm25_masked import MaskedBM25, length_factor, length_factors, saturation
from rankshap.rankers.pairs import CachingScorer, PairRanker
from rankshap.rankers.scorers import Cost, Scorer


class Index(Protocol):
    """A collection's tokens and statistics. Empty documents count in neither figure."""

    n_documents: int
    mean_length: float

    def tokens(self, text: str) -> list[str]: ...

    def document_frequency(self, token: str) -> int: ...

    def search(self, query: str, depth: int) -> list[tuple[str, float]]: ...


@lru_cache(maxsize=200_000)
def _token(word: str) -> str | None:
    return None if fold(word) in STOP_WORDS else porter(word)


class MemoryIndex:
    """For collections that fit in memory. Needs no Java."""

    def __init__(self, documents: Iterable[tuple[str, str]]) -> None:
        self._doc_ids: list[str] = []
        self._postings: dict[str, list[int]] = defaultdict(list)
        self._lengths: list[int] = []
        for number, (doc_id, text) in enumerate(documents):
            tokens = self.tokens(text)
            for token in tokens:
                self._postings[token].append(number)
            self._doc_ids.append(doc_id)
            self._lengths.append(len(tokens))
        self.n_documents = int(np.count_nonzero(self._lengths))
        self.mean_length = sum(self._lengths) / self.n_documents if self.n_documents else 1.0

    def tokens(self, text: str) -> list[str]:
        return [token for token in map(_token, WORD.findall(text)) if token]

    def document_frequency(self, token: str) -> int:
        return len(set(self._postings.get(token, ())))

    def search(self, query: str, depth: int) -> list[tuple[str, float]]:
        ranker, scores = BM25(self), np.zeros(len(self._doc_ids))
        factors = length_factors(max(self._lengths), ranker.k1, ranker.b, self.mean_length)[self._lengths]
        for token, count in Counter(self.tokens(query)).items():
            frequencies = np.bincount(np.array(self._postings.get(token, []), dtype=int), minlength=len(scores))
            scores += count * idf(self, token) * frequencies / (frequencies + factors)
        found = sorted(np.flatnonzero(scores), key=lambda number: (-scores[number], self._doc_ids[number]))
        return [(self._doc_ids[number], float(scores[number])) for number in found[:depth]]


def idf(index: Index, token: str) -> float:
    frequency = index.document_frequency(token)
    return float(np.log(1 + (index.n_documents - frequency + 0.5) / (frequency + 0.5)))


class BM25(PairRanker):
    """Statistics come from `collection`, an index or texts. Without one they come from the documents explained."""

    name = "bm25"
    traits = Traits(Cost.COMPUTED, pointwise=True, needs_collection=True)

    def __init__(self, collection: Index | Iterable[str] | None = None, k1: float = 0.9, b: float = 0.4) -> None:
        self.k1 = k1
        self.b = b
        self.index: Any = collection if collection is None or hasattr(collection, "search") else _index(collection)

    def with_collection(self, open_index: Callable[[], Index]) -> "BM25":
        return self if self.index else BM25(open_index(), self.k1, self.b)

    def among(self, query: str, candidates: Sequence[Document], shown: Sequence[Document]) -> "BM25":
        return self.with_collection(lambda: _index(candidates))

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        return self.with_collection(lambda: _index(documents))([(query, str(text)) for text in documents])

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> list[float]:
        index = self.index or _index(list(dict.fromkeys(text for _, text in inputs)))
        weights = {query: self._query_weights(index, query) for query in {query for query, _ in inputs}}
        scores = []
        for query, text in inputs:
            tokens = Counter(index.tokens(text))
            factor = length_factor(tokens.total(), self.k1, self.b, index.mean_length)
            scores.append(sum(weight * saturation(tokens[token], factor) for token, weight in weights[query].items()))
        progress.advance(len(inputs))
        return scores

    @staticmethod
    def _query_weights(index: Index, query: str) -> dict[str, float]:
        return {token: count * idf(index, token) for token, count in Counter(index.tokens(query)).items()}

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        index = self.index or _index(pieces.text for pieces in documents)
        tokens_of = _remembering(index)
        owned = [
            [(token, slot) for piece, slot in zip(pieces.texts, pieces.slots) for token in tokens_of(piece)]
            for pieces in (query, *documents)
        ]
        for pieces, tokens in zip((query, *documents), owned):
            if [token for token, _ in tokens] != tokens_of(pieces.text):
                # The analyzer cuts through BM25's tokens, so only the masked text itself can be scored.
                scorer = CachingScorer(BM25(index, self.k1, self.b), query, documents)
                scorer.cost = Cost.CHEAP
                return scorer
        idfs = {token: idf(index, token) for token, _ in owned[0]}
        return MaskedBM25(owned[0], owned[1:], idfs, (self.k1, self.b, index.mean_length))

    def describe(self) -> dict[str, Any]:
        source = f"a collection of {self.index.n_documents:,} documents" if self.index else "the documents explained"
        return {"name": self.name, "k1": self.k1, "b": self.b, "statistics": source, "precision": "float64"}

    def notes(self) -> list[str]:
        return [] if self.index else ["BM25's term statistics come from these documents alone, not from a collection."]


@lru_cache(maxsize=1)
def _remembering(index: Index) -> Callable[[str], list[str]]:
    """The same words and documents come back in list after list."""
    return lru_cache(maxsize=100_000)(index.tokens)


def _index(texts: Any) -> MemoryIndex:
    return MemoryIndex(("", text) for text in (texts.values() if hasattr(texts, "values") else texts))
