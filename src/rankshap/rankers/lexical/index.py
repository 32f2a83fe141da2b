"""Where BM25 gets a collection's statistics."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import count
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from rankshap.rankers.lexical.bm25_masked import length_factors
from rankshap.rankers.lexical.statistics import Statistics
from rankshap.rankers.lexical.tokens import lucene_tokens

K1 = 0.9  # Anserini's defaults
B = 0.4


class Index(Protocol):
    """A collection's tokens and statistics. Empty documents count in neither figure."""

    n_documents: int
    mean_length: float

    def tokens(self, text: str) -> list[str]: ...

    def document_frequency(self, token: str) -> int: ...

    def search(self, query: str, depth: int) -> list[tuple[str, float]]: ...


class MemoryIndex:
    """For collections that fit in memory. Needs no Java."""

    def __init__(self, documents: Iterable[tuple[str, str]]) -> None:
        self._doc_ids: list[str] = []
        numbers: dict[str, int] = defaultdict(count().__next__)
        occurrences = array("i")
        lengths = []
        for doc_id, text in documents:
            tokens = lucene_tokens(text)
            occurrences.extend(map(numbers.__getitem__, tokens))
            self._doc_ids.append(doc_id)
            lengths.append(len(tokens))
        self._numbers = dict(numbers)
        self._lengths = np.array(lengths, dtype=np.int64)
        by_document = csr_array(
            (np.ones(len(occurrences), np.int32), np.array(occurrences), np.cumsum([0, *lengths])),
            shape=(len(lengths), len(numbers)),
        )
        self._frequencies = by_document.tocsc()
        self._frequencies.sum_duplicates()
        self.n_documents = int(np.count_nonzero(lengths))
        self.mean_length = sum(lengths) / self.n_documents if self.n_documents else 1.0

    tokens = staticmethod(lucene_tokens)

    def _postings(self, token: str) -> slice:
        number = self._numbers.get(token)
        return slice(0, 0) if number is None else slice(*self._frequencies.indptr[number : number + 2])

    def document_frequency(self, token: str) -> int:
        return len(self._frequencies.indices[self._postings(token)])

    def search(self, query: str, depth: int) -> list[tuple[str, float]]:
        return self.search_by(self, query, depth)

    def search_by(self, statistics: Index, query: str, depth: int) -> list[tuple[str, float]]:
        scores = np.zeros(len(self._doc_ids))
        factors = length_factors(self._lengths.max(initial=0), K1, B, statistics.mean_length)
        for token, repeats in Counter(self.tokens(query)).items():
            documents = self._frequencies.indices[self._postings(token)]
            frequencies = self._frequencies.data[self._postings(token)]
            weight = repeats * idf(statistics, token)
            scores[documents] += weight * frequencies / (frequencies + factors[self._lengths[documents]])
        found = np.flatnonzero(scores)
        if len(found) > depth:
            found = found[scores[found] >= np.partition(scores[found], -depth)[-depth]]
        best_first = sorted(found, key=lambda number: (-scores[number], self._doc_ids[number]))
        return [(self._doc_ids[number], float(scores[number])) for number in best_first[:depth]]


class StatedIndex:
    """The statistics of a whole collection, of which `open_sample` indexes the part that is at hand.

    A token that the statistics do not list is taken to be as common in the whole as it is in that part.
    """

    def __init__(self, statistics: Statistics, open_sample: Callable[[], Index]) -> None:
        self.n_documents = int(statistics.documents)
        self.mean_length = statistics.tokens / statistics.documents
        self._frequencies = statistics.document_frequencies
        self._open_sample = open_sample

    @cached_property
    def _sample(self) -> Index:
        return self._open_sample()

    tokens = staticmethod(lucene_tokens)

    def is_estimated(self, token: str) -> bool:
        return token not in self._frequencies

    def document_frequency(self, token: str) -> int:
        if not self.is_estimated(token):
            return self._frequencies[token]
        return round(self._sample.document_frequency(token) * self.n_documents / max(self._sample.n_documents, 1))

    def search(self, query: str, depth: int) -> list[tuple[str, float]]:
        if isinstance(self._sample, MemoryIndex):
            return self._sample.search_by(self, query, depth)
        return self._sample.search(query, depth)


def index_when_needed(texts: Iterable[str]) -> Callable[[], Index]:
    """For `with_collection`, where a list's own documents are all the collection that there is."""
    return cache(lambda: MemoryIndex(("", str(text)) for text in texts))


def idf(index: Index, token: str) -> float:
    """Lucene's form, whose added 1 keeps it above 0."""
    frequency = index.document_frequency(token)
    return float(np.log(1 + (index.n_documents - frequency + 0.5) / (frequency + 0.5)))
