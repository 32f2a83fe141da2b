"""An indexed `bm25s.BM25`, with its own formula and its collection's statistics."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.optimize
import scipy.sparse
import Stemmer

from rankshap import progress
from rankshap.errors import InputError, RankerError
from rankshap.features.documents import Document
from rankshap.features.masking import Pieces
from rankshap.rankers.base import Pair, Traits
from rankshap.rankers.pairs import PairRanker
from rankshap.rankers.scorers import Cost, Scorer

Tokenize = Callable[[list[str]], list[list[str]]]
_MEAN_LENGTHS = (1e-2, 1e7)  # the collection's is looked for between these
_SAME_SCORE = 1e-4  # relative: the index stores its scores in float32


class Bm25s(PairRanker):
    """The index keeps neither its tokenizer nor its mean length. Both are found from the documents explained.

    Args:
        retriever: a `bm25s.BM25` whose index holds those documents.
        tokenize: from texts to lists of tokens, for an index that was not made by a usual call of `bm25s.tokenize`.
    """

    name = "bm25s"
    traits = Traits(Cost.CHEAP, pointwise=True)

    def __init__(self, retriever: Any, tokenize: Tokenize | None = None) -> None:
        from bm25s import scoring

        if not hasattr(retriever, "scores"):
            raise InputError("the bm25s object has no index yet: call its index method first")
        stored = retriever.scores
        shape = (stored["num_docs"], len(stored["indptr"]) - 1)
        self.retriever = retriever
        self._by_token = scipy.sparse.csc_array((stored["data"], stored["indices"], stored["indptr"]), shape)
        self._distinct_tokens = np.bincount(stored["indices"], minlength=shape[0])
        self._idf = partial(scoring._select_idf_scorer(retriever.idf_method), N=shape[0])
        formula = scoring._select_tfc_scorer(retriever.method)
        self._saturation = partial(formula, k1=retriever.k1, b=retriever.b, delta=retriever.delta)
        self._given_tokenize = tokenize
        self._found: tuple[Tokenize, float] | None = None

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        self._learn_from(list(map(str, documents)))
        return super().rank(query, documents)

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        self._learn_from([pieces.text for pieces in documents])
        return super().bind(query, documents)

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> list[float]:
        tokenize, mean_length = self._learn_from([text for _, text in inputs])
        queries = tokenize([query for query, _ in inputs])
        texts = tokenize([text for _, text in inputs])
        scores = []
        for asked, tokens in zip(queries, texts):
            counts = Counter(filter(None, tokens))
            known = [token for token in asked if token and self._frequency(token)]
            scores.append(sum(self._score(token, counts, mean_length) for token in known))
        progress.advance(len(inputs))
        return scores

    def _frequency(self, token: str) -> int:
        column = self.retriever.vocab_dict.get(token)
        starts = self._by_token.indptr
        return 0 if column is None or column + 1 >= len(starts) else int(starts[column + 1] - starts[column])

    def _score(self, token: str, counts: Counter[str], mean_length: float) -> float:
        length = counts.total() if counts[token] else mean_length  # bm25s scores an absent token at the mean length
        return self._idf(self._frequency(token)) * self._saturation(counts[token], length, mean_length)

    def _learn_from(self, texts: list[str]) -> tuple[Tokenize, float]:
        """The tokenizer under which the most texts have exactly the scores that the index stores."""
        if self._found is None:
            tried = []
            tokenizers = [self._given_tokenize] if self._given_tokenize else list(_usual_tokenizers())
            for tokenize in tokenizers:
                found = [self._mean_length(Counter(filter(None, tokens))) for tokens in tokenize(texts)]
                tried.append((tokenize, [length for length in found if length]))
            tokenize, lengths = max(tried, key=lambda each: len(each[1]))
            if len(lengths) < sum(map(any, tokenize(texts))) or not lengths:
                raise RankerError(
                    "not all of these documents are in the bm25s index, or it has a tokenizer of its own: give that "
                    "as make_ranker(retriever, tokenize=function from texts to lists of tokens)"
                )
            self._found = tokenize, float(np.median(lengths))
        return self._found

    def _mean_length(self, counts: Counter[str]) -> float | None:
        """The one that gives a document with these tokens its stored scores. None if the index has no such one."""
        if not counts or not all(map(self._frequency, counts)):
            return None
        columns = [self.retriever.vocab_dict[token] for token in counts]
        held = self._by_token[:, columns].tocsr()
        has_these_only = (np.diff(held.indptr) == len(counts)) & (self._distinct_tokens == len(counts))
        absent = 0 if self.retriever.nonoccurrence_array is None else self.retriever.nonoccurrence_array[columns]

        def scores(mean_length: float) -> np.ndarray:
            return np.array([self._score(token, counts, mean_length) for token in counts])

        for stored in held[np.flatnonzero(has_these_only)].toarray() + absent:
            low, high = (scores(length).sum() - stored.sum() for length in _MEAN_LENGTHS)
            found = 1.0  # any will do if lengths do not count
            if low * high < 0:
                found = scipy.optimize.brentq(
                    lambda length, to: scores(length).sum() - to, *_MEAN_LENGTHS, stored.sum()
                )
            if np.allclose(scores(found), stored, rtol=_SAME_SCORE):
                return found
        return None

    def describe(self) -> dict[str, object]:
        return {"name": self.name, "method": self.retriever.method, "k1": self.retriever.k1, "b": self.retriever.b}


def _usual_tokenizers() -> Iterator[Tokenize]:
    import bm25s

    for stemmer in (None, Stemmer.Stemmer("english"), Stemmer.Stemmer("porter")):
        for stopwords in ("en", None, "en_plus"):
            yield partial(bm25s.tokenize, stopwords=stopwords, stemmer=stemmer, return_ids=False, show_progress=False)
