"""Rankers that tokenise for themselves and run a network of ours, as long as it agrees with the model's library."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from rankshap import progress
from rankshap.errors import InputError
from rankshap.features.masking import Pieces
from rankshap.rankers.base import Pair
from rankshap.rankers.neural import TRAITS
from rankshap.rankers.neural.library import LibraryRanker
from rankshap.rankers.neural.loading import check_precision, torch, transformers
from rankshap.rankers.neural.logits import log_odds
from rankshap.rankers.neural.networks import Network, answering_inputs
from rankshap.rankers.neural.runtime import Runtime, pack
from rankshap.rankers.pairs import CachingScorer, PairRanker
from rankshap.rankers.scorers import Scorer

_CHECKED_SHARES = (0.0, 0.3, 0.6, 0.9)  # of the words kept, in the masked pairs that are checked
_CHECKED_WHOLE_PAIRS = 8  # outside an explanation, on a ranker's first use
# Two float32 passes differ by less than this share of the scores' range, plus this share of their size.
_RANGE_TOLERANCE = 1e-3
_SIZE_TOLERANCE = 1e-5


class NeuralRanker(PairRanker):
    """`model` and `tokenizer` are ours alone, and the model is ready to score: see `private`.

    `precision="auto"` uses bfloat16 only for a surrogate's training pairs. Hardware without it keeps float32.
    """

    traits = TRAITS
    label = 0  # the logit that means relevant

    def __init__(
        self,
        name: str,
        model: transformers.PreTrainedModel,
        tokenizer: transformers.PreTrainedTokenizerBase,
        network: Network,
        max_length: int,
        precision: str,
        batch_tokens: int | None,
        library: LibraryRanker | None = None,
    ) -> None:
        check_precision(precision)
        self.name = name
        self.model = model
        self.tokenizer = tokenizer
        self.max_length = max_length
        self.precision = precision
        self.runtime = Runtime(name, network, tokenizer.pad_token_id or 0, max_length, batch_tokens)
        self.device = self.runtime.device
        self.library = library or _PlainForward(self)
        self.matches_library = True  # until a check finds otherwise; from then on the library scores
        self._was_checked = False
        self._known: dict[bytes, float] = {}

    @abstractmethod
    def tokenize(self, pairs: Sequence[Pair]) -> transformers.BatchEncoding:
        """The tokenizer's output for these pairs, neither cut nor padded."""

    def model_inputs(self, pairs: Sequence[Pair]) -> transformers.BatchEncoding:
        """The tokens that are scored."""
        return self.tokenize(pairs)

    def label_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """By row and label, from what the model's own forward pass gives for unpadded rows."""
        return logits

    def relevance(self, logits: torch.Tensor) -> torch.Tensor:
        return log_odds(logits, self.label)

    def call_tokenizer(self, *texts: str | list[str], **options: object) -> transformers.BatchEncoding:
        with self.library.lock:
            return self.tokenizer(*texts, return_attention_mask=False, verbose=False, **options)

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Without special tokens."""
        return self.call_tokenizer(list(texts), add_special_tokens=False)["input_ids"]

    def encode(self, pairs: list[Pair]) -> list[bytes]:
        return pack(self.model_inputs(pairs))

    def score_encoded(self, inputs: list[bytes], rounded: bool) -> np.ndarray:
        known = {} if rounded else self._known
        new = [each for each in inputs if each not in known]
        progress.advance(len(inputs) - len(new))
        fresh = iter(self.relevance(torch.from_numpy(self.runtime.logits(new, rounded))).tolist() if new else [])
        return np.array([known[each] if each in known else next(fresh) for each in inputs])

    def is_rounded(self, draft: bool) -> bool:
        wanted = self.precision == "bfloat16" or (self.precision == "auto" and draft)
        return wanted and self.matches_library and self.runtime.rounds

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        if self.matches_library:
            scorer = self.fast_scorer(query, documents)
            sample = _checked_masks(query, documents)
            pairs = scorer.pairs(*sample)
            inputs = list(scorer.inputs(*sample))
            # The user's object may do anything with a text. A model that we loaded sees only the tokens.
            sees_only_tokens = isinstance(self.library, _PlainForward)
            if self._was_checked and sees_only_tokens and inputs == self.encode(pairs):
                return scorer
            scorer.ranker = self._checked(pairs, inputs)
            if self.matches_library:
                return scorer
        library = copy.copy(self.library)
        library.stores = self.stores
        return library.bind(query, documents)

    def fast_scorer(self, query: Pieces, documents: Sequence[Pieces]) -> CachingScorer:
        return CachingScorer(self, query, documents)

    def _score_whole(self, pairs: list[Pair]) -> np.ndarray:
        if not pairs:
            return np.empty(0)
        if not self._was_checked:
            query = pairs[0][0]
            sample = [*pairs[:_CHECKED_WHOLE_PAIRS], (query, query), (query, "")]  # so that the scores have a range
            return self._checked(sample, self.encode(sample))._score_whole(pairs)
        return super()._score_whole(pairs) if self.matches_library else self.library(pairs)

    def _checked(self, pairs: list[Pair], inputs: list[Any]) -> Self:
        """Compares our scores with the library's. Returns a copy of this ranker that need not compute them again."""
        expected = self.library(pairs)
        try:
            scores = self.score_encoded(inputs, False)
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):  # a model that our network misreads
            scores = np.full(len(pairs), np.nan)
        tolerance = _RANGE_TOLERANCE * np.ptp(expected) + _SIZE_TOLERANCE * np.abs(expected).max()
        if not np.allclose(scores, expected, rtol=0, atol=tolerance):
            self.matches_library = False
            self.traits = self.library.traits
        self._was_checked = True
        checked = copy.copy(self)
        checked._known = dict(zip(inputs, scores))
        return checked

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        lengths = [len(ids) for ids in self.tokenize([(query, text) for text in documents])["input_ids"]]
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
        return len(self.tokenize([(query, text)])["input_ids"][0])

    def _first_tokens(self, text: str, count: int) -> str:
        """The text of the first `count` tokens; a negative count drops that many from the end."""
        offsets = self.call_tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        kept = offsets[:count]
        dropped = offsets[count:]
        if not dropped:
            return text if count > 0 else ""
        return text[: min(kept[-1][1], dropped[0][0], len(text) - 1)] if kept else ""

    def describe(self) -> dict[str, object]:
        described = {**self.library.describe(), "max_length": self.max_length}
        if not self.matches_library:
            return described
        precision = "float32, surrogate pairs in bfloat16" if self.is_rounded(draft=True) else "float32"
        return {
            **described,
            "precision": "bfloat16" if self.is_rounded(draft=False) else precision,
            "scored_by": "fast path",
        }


class _PlainForward(LibraryRanker):
    """What transformers gives for each pair alone, with no padding and no shortcut."""

    def __init__(self, ranker: NeuralRanker) -> None:
        super().__init__(ranker.name, ranker.model, batch_size=1)
        self._ranker = ranker

    def read(self, pairs: list[Pair]) -> list[bytes]:
        return self._ranker.encode(pairs)

    def predictor(self) -> Callable[[list[Pair]], Sequence[float]]:
        return self._predict

    def _predict(self, pairs: list[Pair]) -> list[float]:
        tokenized = self._ranker.model_inputs(pairs)
        inputs = {name: torch.tensor(rows, device=self.model.device) for name, rows in tokenized.items()}
        ids = inputs["input_ids"]
        outputs = self.model(**inputs, attention_mask=torch.ones_like(ids), **answering_inputs(self.model, ids))
        return self._ranker.relevance(self._ranker.label_logits(outputs.logits)).tolist()


def _checked_masks(query: Pieces, documents: Sequence[Pieces]) -> tuple[np.ndarray, np.ndarray]:
    """The documents and masks of every unmasked pair, and of a few masked ones."""
    width = 1 + max(max(pieces.slots, default=0) for pieces in [query, *documents])
    random = np.random.default_rng(0)
    rows = np.concatenate([np.arange(len(documents)), random.integers(len(documents), size=len(_CHECKED_SHARES))])
    shares = np.concatenate([np.ones(len(documents)), _CHECKED_SHARES])
    return rows, random.random((len(rows), max(width, 1))) < shares[:, None]
