"""Rankers that tokenise for themselves and run a network of ours, as long as it agrees with the model's library."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Generic, Self, TypeVar, cast

import numpy as np

from rankshap import progress
from rankshap.features.documents import Document
from rankshap.features.masking import Pieces
from rankshap.rankers.agreement import reproduces
from rankshap.rankers.base import Alternative, Pair, Ranker, Traits
from rankshap.rankers.neural import TRAITS, samples
from rankshap.rankers.neural.engine import Engine, Loader, Runtime
from rankshap.rankers.neural.onnx_runtime import OnnxRuntime
from rankshap.rankers.pairs import CachingScorer, PairRanker
from rankshap.rankers.scorers import Scorer

if TYPE_CHECKING:
    import torch
    import transformers

    from rankshap.rankers.neural.library import LibraryRanker

Encoded = TypeVar("Encoded", bound=Hashable)

_CHECKED_SHARES = (0.0, 0.3, 0.6, 0.9)  # of the words kept, in the masked pairs that are checked
_CHECKED_WHOLE_PAIRS = 8  # outside an explanation, on a ranker's first use
# As a share of the scores' spread. benchmarks/surrogate.py measures what such noise does to the values.
MOST_ROUNDING_NOISE = 0.05
# What a model raises when our network misreads it.
_MISREADINGS = (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError)


class NeuralRanker(PairRanker, Generic[Encoded]):
    """A model that rankshap runs itself: the manual's fast path.

    With `precision="auto"`, only a surrogate's training pairs are scored in a lower precision.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.facts = engine.facts
        self.tokens = engine.tokens
        self.name = self.facts.name
        self.max_length = self.facts.max_length
        self._known: dict[Encoded, float] = {}

    @abstractmethod
    def encode(self, pairs: list[Pair]) -> list[Encoded]: ...

    @abstractmethod
    def network_inputs(self, inputs: Sequence[Encoded]) -> list[bytes]:
        """What the network must read to score these."""

    @abstractmethod
    def computed(self, inputs: Sequence[Encoded], rounded: bool, report: Callable[[int], None]) -> np.ndarray:
        """Scores from the runtime. `report` gets the number of pairs that each batch finishes."""

    @abstractmethod
    def fast_scorer(self, query: Pieces, documents: Sequence[Pieces]) -> CachingScorer: ...

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return replace(TRAITS, gradients=self.facts.gradients and self.matches_library)

    @property
    def matches_library(self) -> bool:
        return self.engine.matches_library

    @property
    def runtime(self) -> Runtime:
        return self.engine.runtime(lambda: self.network_inputs(self.encode(samples.calibration_pairs())))

    @property
    def library(self) -> "LibraryRanker":
        return self.engine.loaded.library

    @property
    def model(self) -> "torch.nn.Module":
        """To read. Scores do not follow a change to it, unless it came from `changeable_model`."""
        return self.engine.loaded.model

    @property
    def tokenizer(self) -> "transformers.PreTrainedTokenizerBase":
        return self.engine.loaded.tokenizer

    def changeable_model(self) -> "torch.nn.Module":
        """The model, whose weights may then be changed in place."""
        self.engine.stop_exporting()
        return self.model

    def score_encoded(self, inputs: list[Encoded], rounded: bool) -> np.ndarray:
        known = {} if rounded else self._known
        new = [each for each in inputs if each not in known]
        progress.advance(len(inputs) - len(new))
        fresh = iter(self.computed(new, rounded, progress.advance).tolist() if new else [])
        return np.array([known[each] if each in known else next(fresh) for each in inputs])

    def is_rounded(self, for_training: bool) -> bool:
        wanted = self.engine.precision == "bfloat16" or (self.engine.precision == "auto" and for_training)
        return wanted and self.matches_library and self.engine.may_round(self._passes_rounding)

    def _passes_rounding(self, engine: Engine) -> bool:
        ranker = type(self)(engine)
        if ranker.runtime.lower_precision is None:
            return False
        return ranker.rounding_noise(samples.checking_pairs()) <= MOST_ROUNDING_NOISE

    def rounding_noise(self, pairs: list[Pair]) -> float:
        """How far the lower precision moves these pairs' scores on average, as a share of their spread."""
        inputs = self.encode(pairs)
        try:
            exact = self.computed(inputs, False, _unreported)
            gaps = self.computed(inputs, True, _unreported) - exact
        except _MISREADINGS:
            return np.inf
        return float(np.abs(gaps).mean() / exact.std()) if exact.std() else np.inf

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        return self([(query, str(document)) for document in documents])

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._score_whole([(query, text) for query, text in pairs])  # the tokenizer cuts them

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        if self.matches_library:
            scorer = self.fast_scorer(query, documents)
            sample = _checked_masks(query, documents)
            pairs = scorer.pairs(*sample)
            inputs = list(scorer.inputs(*sample))
            if self.engine.was_checked and self.engine.is_ours and inputs == self.encode(pairs):
                return scorer
            scorer.ranker = self._checked(pairs, inputs)  # type: ignore[arg-type]
            if self.matches_library:
                return scorer
        library = copy.copy(self.library)
        library.stores = self.stores
        return library.bind(query, documents)

    def _score_whole(self, pairs: list[Pair]) -> np.ndarray:
        if not pairs:
            return np.empty(0)
        if not self.engine.was_checked:
            query = pairs[0][0]
            sample = [*pairs[:_CHECKED_WHOLE_PAIRS], (query, query), (query, "")]  # so that the scores have a range
            return self._checked(sample, self.encode(sample))._score_whole(pairs)
        return super()._score_whole(pairs) if self.matches_library else self.library(pairs)

    def _checked(self, pairs: list[Pair], inputs: list[Encoded]) -> Self:
        """Compares our scores with the library's. Returns a copy of this ranker that need not compute them again."""
        engine = self.engine
        if engine.is_ours and not engine.was_checked:  # later lists are not compared
            pairs = [*pairs, *samples.AWKWARD]
            inputs = [*inputs, *self.encode(samples.AWKWARD)]
        if isinstance(self.runtime, OnnxRuntime) and engine.precision == "auto":
            engine.may_round(self._passes_rounding)  # it may choose another runtime, which must score from the start
        expected = self.library(pairs)
        try:
            scores = self.computed(inputs, False, _unreported)
        except _MISREADINGS:
            scores = np.full(len(pairs), np.nan)
        engine.record_comparison(reproduces(scores, expected))
        checked = copy.copy(self)
        checked._known = dict(zip(inputs, scores))
        return checked

    def alternatives(self) -> list[Alternative]:
        return [each._replace(build=partial(self._beside, each.build)) for each in self.library.alternatives()]

    def _beside(self, build_library: Callable[[], Ranker]) -> Self:
        return type(self)(self.engine.with_library(cast("LibraryRanker", build_library())))

    def describe(self) -> dict[str, object]:
        if not self.matches_library:
            return dict(self.facts.described)
        precision = "float32"
        if self.is_rounded(for_training=True):
            lower = str(self.runtime.lower_precision)
            precision = lower if self.is_rounded(for_training=False) else f"float32, surrogate pairs in {lower}"
        return {**self.facts.described, "precision": precision, "scored_by": "fast path"}


def opened(
    kind: Callable[[Engine], PairRanker], loader: Loader, precision: str, batch_tokens: int | None
) -> PairRanker:
    """A ranker of this kind, or the library's own where no network of ours can serve."""
    engine = Engine.opened(loader, precision, batch_tokens)
    return kind(engine) if isinstance(engine, Engine) else engine


def _unreported(_: int) -> None:
    progress.check_cancelled()


def _checked_masks(query: Pieces, documents: Sequence[Pieces]) -> tuple[np.ndarray, np.ndarray]:
    """The documents and masks of every unmasked pair, and of a few masked ones."""
    width = 1 + max(max(pieces.bits, default=0) for pieces in [query, *documents])
    random = np.random.default_rng(0)
    rows = np.concatenate([np.arange(len(documents)), random.integers(len(documents), size=len(_CHECKED_SHARES))])
    shares = np.concatenate([np.ones(len(documents)), _CHECKED_SHARES])
    return rows, random.random((len(rows), max(width, 1))) < shares[:, None]
