"""BM25 as Anserini computes it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import cast

import numpy as np

from rankshap import progress
from rankshap.features.documents import Document
from rankshap.features.masking import Pieces
from rankshap.rankers.base import Alternative, Pair, Traits
from rankshap.rankers.lexical.bm25_masked import MaskedBM25, length_factor, saturation
from rankshap.rankers.lexical.index import K1, B, Index, MemoryIndex, StatedIndex, idf
from rankshap.rankers.lexical.statistics import Statistics, read_statistics
from rankshap.rankers.pairs import CachingScorer, PairRanker
from rankshap.rankers.scorers import Cost, Scorer
from rankshap.storage import PathLike

# The values that a diagnosis tries. Beside Anserini's defaults, 1.2 and 0.75 are Lucene's.
_USUAL_K1 = (0.5, K1, 1.2, 2.0)
_USUAL_B = (0.1, B, 0.75, 1.0)


class BM25(PairRanker):
    """BM25 as Anserini computes it, with Lucene's tokens and Porter stems. Masking leaves the statistics as they are.

    Without `collection` and `statistics`, they come from the documents explained.

    Args:
        collection: where the statistics come from: an index, or texts as a list or by id.
        k1: how quickly a term's frequency saturates.
        b: how much a document's length counts, from 0 to 1.
        statistics: a whole collection's, or their JSON file. `collection` then serves only for tokens that they lack.
    """

    name = "bm25"
    traits = Traits(Cost.COMPUTED, pointwise=True, needs_collection=True)

    def __init__(
        self,
        collection: Index | Iterable[str] | None = None,
        k1: float = K1,
        b: float = B,
        statistics: PathLike | Statistics | None = None,
    ) -> None:
        self.k1 = k1
        self.b = b
        if statistics is not None and not isinstance(statistics, Statistics):
            statistics = read_statistics(statistics)
        self._statistics = statistics
        self.index = None if collection is None else self._stated(lambda: _as_index(collection))

    def _stated(self, open_index: Callable[[], Index]) -> Index:
        return StatedIndex(self._statistics, open_index) if self._statistics else open_index()

    def with_collection(self, open_index: Callable[[], Index]) -> "BM25":
        return self if self.index else BM25(self._stated(open_index), self.k1, self.b)

    def among(self, query: str, candidates: Sequence[Document], shown: Sequence[Document]) -> "BM25":
        return self.with_collection(lambda: _index(candidates))

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        return self.with_collection(lambda: _index(documents))([(query, str(text)) for text in documents])

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> list[float]:
        index = self.index or self._stated(lambda: _index(list(dict.fromkeys(text for _, text in inputs))))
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
        index = self.index or self._stated(lambda: _index(pieces.text for pieces in documents))
        tokens_of = index.tokens
        owned = [
            [(token, bit) for piece, bit in zip(pieces.texts, pieces.bits) for token in tokens_of(piece)]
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

    def alternatives(self) -> list[Alternative]:
        build = partial(BM25, self.index, statistics=None if self.index else self._statistics)
        return [
            *(Alternative("k1", self.k1, k1, partial(build, k1, self.b)) for k1 in _USUAL_K1 if k1 != self.k1),
            *(Alternative("b", self.b, b, partial(build, self.k1, b)) for b in _USUAL_B if b != self.b),
            Alternative(
                "statistics",
                f"those of {self.describe()['statistics']}",
                "those of this collection",
                partial(BM25, None, self.k1, self.b),
            ),
        ]

    def describe(self) -> dict[str, object]:
        if self.index:
            source = f"a collection of {self.index.n_documents:,} documents"
        elif self._statistics:
            source = f"a collection of {self._statistics.documents:,} documents"
        else:
            source = "the documents explained"
        return {"name": self.name, "k1": self.k1, "b": self.b, "statistics": source, "precision": "float64"}

    def notes(self, query: str, documents: Sequence[str]) -> list[str]:
        if not (self.index or self._statistics):
            return ["BM25's term statistics come from these documents alone, not from a collection."]
        index = self.index or self._stated(lambda: _index(documents))
        if not isinstance(index, StatedIndex):
            return []
        unlisted = set(filter(index.is_estimated, index.tokens(query)))
        held = [token for token in unlisted if any(token in index.tokens(text) for text in documents)]
        tokens = ", ".join(sorted(held))
        note = f"The collection's statistics lack {tokens}, so BM25 estimates them from the documents at hand."
        return [note] if tokens else []


def _as_index(collection: Index | Iterable[str]) -> Index:
    if hasattr(collection, "search"):
        return cast(Index, collection)
    return _index(collection.values() if hasattr(collection, "values") else collection)


def _index(texts: Iterable[str]) -> MemoryIndex:
    return MemoryIndex(("", text) for text in texts)
