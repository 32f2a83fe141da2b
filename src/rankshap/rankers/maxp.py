"""MaxP: a long document scores as its best passage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankshap.errors import InputError
from rankshap.features.analyzers import words
from rankshap.features.masking import ALWAYS, Pieces
from rankshap.rankers.base import Pair, Ranker
from rankshap.rankers.pairs import CachingScorer, PairRanker
from rankshap.rankers.scorers import PairScorer, Scorer


def best_passage(ranker: Ranker) -> Ranker:
    if type(ranker).cut is Ranker.cut:  # it reads any length, so a document is its own one passage
        return ranker
    if not isinstance(ranker, PairRanker):
        raise InputError(f"long_documents='maxp' needs a ranker of pairs: set it on a signal of '{ranker.name}'")
    return MaxP(ranker)


class MaxP(PairRanker):
    """Passages are fixed on the unmasked text: each is the longest run of whole spans that the ranker can read."""

    def __init__(self, ranker: PairRanker) -> None:
        self.ranker = ranker
        self.name = ranker.name
        self.traits = replace(ranker.traits, pointwise=True, gradients=False)

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        return self.ranker.cut(query, documents)[0], documents

    def passages(self, query: str, document: Pieces) -> list[Pieces]:
        found: list[Pieces] = []
        rest = document
        while True:
            _, (read,) = self.ranker.cut(query, [rest.text])
            fitting = len(read)
            ends = np.cumsum([len(text) for text in rest.texts])
            if fitting >= len(rest.text.rstrip()):
                return [*found, rest]
            # Trailing space is no token, so a span fits if the rest of it does.
            whole = sum(end - len(text) + len(text.rstrip()) <= fitting for end, text in zip(ends, rest.texts))
            if not whole:  # one span is too long, so it is split
                first = rest.texts[0]
                at = max(fitting, 1)
                rest = Pieces([first[:at], first[at:], *rest.texts[1:]], [rest.bits[0], *rest.bits])
                whole = 1
            found.append(Pieces(rest.texts[:whole], rest.bits[:whole]))
            rest = Pieces(rest.texts[whole:], rest.bits[whole:])

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> list[float]:
        scores = []
        for query, text in inputs:
            texts = [text[start:end] for start, end, _ in words(text)]
            passages = self.passages(query, Pieces(texts, [ALWAYS] * len(texts)))
            scores.append(self.ranker([(query, passage.text) for passage in passages]).max())
        return scores

    def is_rounded(self, for_training: bool) -> bool:
        return self.ranker.is_rounded(for_training)

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        split = [self.passages(query.text, document) for document in documents]
        flat = [passage._replace(document=None) for passages in split for passage in passages]
        scorer = self.ranker.bind(query, flat) if self.ranker.traits.pointwise else None
        if not isinstance(scorer, PairScorer):
            scorer = CachingScorer(self.ranker, query, flat)
        return _BestPassage(scorer, np.array([len(passages) for passages in split]))

    def describe(self) -> dict[str, object]:
        return {**self.ranker.describe(), "long_documents": "maxp"}

    def notes(self, query: str, documents: Sequence[str]) -> list[str]:
        return self.ranker.notes(query, documents)


class _BestPassage(PairScorer):
    def __init__(self, passages: PairScorer, counts: np.ndarray) -> None:
        self.pairs_per_request = passages.pairs_per_request
        self.training_lengths = passages.training_lengths
        self._passages = passages
        self._counts = counts
        self._firsts = np.cumsum(counts) - counts

    def score(self, documents: np.ndarray, masks: np.ndarray, for_training: bool = False) -> np.ndarray:
        self.spend(len(documents))
        counts = self._counts[documents]
        starts = np.cumsum(counts) - counts
        passages = np.repeat(self._firsts[documents] - starts, counts) + np.arange(counts.sum())
        scores = self._passages.score(passages, np.repeat(masks, counts, axis=0), for_training)
        return np.maximum.reduceat(scores, starts) if len(starts) else scores
