"""Rankers whose network reads the query and the document together, so that both must fit in its length."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from rankshap.errors import InputError
from rankshap.features.masking import Pieces
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.base import NeuralRanker
from rankshap.rankers.pairs import CachingScorer


class JointRanker(NeuralRanker[bytes]):
    @abstractmethod
    def written(self, pairs: Sequence[Pair]) -> Sequence[str | Pair]:
        """What the tokenizer gets for each pair."""

    def encode(self, pairs: list[Pair]) -> list[bytes]:
        return self.tokens.packed(self.written(pairs))

    def network_inputs(self, inputs: Sequence[bytes]) -> list[bytes]:
        return list(inputs)

    def computed(self, inputs: Sequence[bytes], rounded: bool, report: Callable[[int], None]) -> np.ndarray:
        return self.runtime.outputs(inputs, rounded, report).astype(float)

    def fast_scorer(self, query: Pieces, documents: Sequence[Pieces]) -> CachingScorer:
        return CachingScorer(self, query, documents)

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        lengths = self.tokens.uncut_lengths(self.written([(query, text) for text in documents]))
        if max(lengths) <= self.max_length:
            return query, documents
        if self.is_long(query):
            return self.cut_long_query(query, documents)
        return query, [self._fit(query, text, length) for text, length in zip(documents, lengths)]

    def is_long(self, query: str) -> bool:
        """Whether it takes more than half of the room for text."""
        return self._first_tokens(query, self._room() // 2) != query

    def cut_long_query(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        return self.cut(self._first_tokens(query, self._room() // 2), documents)

    def _room(self) -> int:
        room = self.max_length - self._length("", "")
        if room < 2:
            raise InputError(f"max_length {self.max_length} leaves ranker '{self.name}' no room for text")
        return room

    def _fit(self, query: str, text: str, length: int) -> str:
        while text and length > self.max_length:
            text = self._first_tokens(text, self.max_length - length)
            length = self._length(query, text)
        return text

    def _length(self, query: str, text: str) -> int:
        return self.tokens.uncut_lengths(self.written([(query, text)]))[0]

    def _first_tokens(self, text: str, count: int) -> str:
        """The text of the first `count` tokens; a negative count drops that many from the end."""
        offsets = self.tokens.of_text(text).offsets
        kept = offsets[:count]
        dropped = offsets[count:]
        if not dropped:
            return text if count > 0 else ""
        return text[: min(kept[-1][1], dropped[0][0], len(text) - 1)] if kept else ""
