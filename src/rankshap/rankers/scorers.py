"""A ranker that is bound to one instance is a scorer: it turns coalitions into scores by document."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from typing import Protocol

import numpy as np

from rankshap.errors import OverBudget
from rankshap.features.instance import Instance

_MASK_CELLS_AT_ONCE = 2_000_000


class Cost(IntEnum):
    COMPUTED = 0  # compiled code: millions of pairs a second
    CHEAP = 1  # so fast that real walks beat fitting a surrogate
    COSTLY = 2


class PairLengths(Enum):
    """How long the masked pairs should be that a surrogate of this ranker learns from."""

    SHORT = auto()  # a term moves a short text most, and a short text is cheap
    LONGER = auto()  # for a bi-encoder, whose surrogate is less accurate with short ones
    ANY = auto()  # for a service, where a long pair costs no more than a short one


class Walker(Protocol):
    """A scorer, or a surrogate that stands in for one."""

    def score_walks(self, instance: Instance, orders: np.ndarray) -> np.ndarray: ...


class Scorer(ABC):
    """The base contract: a document's score may depend on the whole list."""

    cost = Cost.COSTLY
    caches = False  # whether asking for a pair again is free
    _calls = 0
    _most_calls: int | None = None

    @abstractmethod
    def score_coalitions(self, instance: Instance, coalitions: np.ndarray) -> np.ndarray:
        """Scores by coalition and document."""

    def score_unmasked(self, instance: Instance) -> np.ndarray:
        return self.score_coalitions(instance, np.ones((1, instance.n_features), bool))[0]

    def score_unmasked_again(self, instance: Instance) -> np.ndarray:
        """Past any cache, to learn whether the ranker repeats itself."""
        return self.score_unmasked(instance)

    def pin_unmasked(self, instance: Instance, scores: np.ndarray) -> None:  # noqa: B027
        """Make the unmasked list score exactly this from now on, where float noise could make it differ."""

    def probed(self, instance: Instance) -> "Scorer":
        """The fastest scorer that a few calls show to be right for this ranker."""
        return self

    @property
    def by_pair(self) -> bool:
        """Whether all that is costly here scores one pair at a time. A walk's step then rescores only a few pairs."""
        return False

    @property
    def lists_per_second(self) -> float:
        """A limit on walks besides the budget, for work that no ranker call pays for."""
        return np.inf

    def score_walks(self, instance: Instance, orders: np.ndarray) -> np.ndarray:
        """By walk, step and document, the scores just after that step's feature entered."""
        steps = np.arange(instance.n_features)[:, None]
        return np.stack([self.score_coalitions(instance, np.argsort(order) <= steps) for order in orders])

    @property
    def calls(self) -> int:
        """The pairs that really reached the ranker. A list counts as its documents."""
        return self._calls

    def metered(self) -> list["Scorer"]:
        """The parts that may each spend the budget."""
        return [self]

    def allow(self, pairs: int | None) -> None:
        """From now on, refuse to score more than so many pairs."""
        self._most_calls = None if pairs is None else self._calls + pairs

    def spend(self, pairs: int) -> None:
        """Called before the pairs go to the ranker."""
        if self._most_calls is not None and self._calls + pairs > self._most_calls:
            raise OverBudget(f"it asked for {pairs:,} more pairs with {self._most_calls - self._calls:,} left")
        self._calls += pairs


class PairScorer(Scorer):
    """A document's score depends on its own masked pair alone, which the fast estimators rely on."""

    pairs_per_request: int | None = None  # set where a paid request holds one query and at most so many documents
    training_lengths = PairLengths.SHORT

    @abstractmethod
    def score(self, documents: np.ndarray, masks: np.ndarray, for_training: bool = False) -> np.ndarray:
        """One score for each document and its mask. A surrogate's training pairs may be in lower precision."""

    @property
    def by_pair(self) -> bool:
        return True

    def score_coalitions(self, instance: Instance, coalitions: np.ndarray) -> np.ndarray:
        parts = batches(len(coalitions), instance.n_documents * instance.width)
        scores = [self.score(*instance.coalition_masks(coalitions[part])) for part in parts]
        return np.concatenate(scores).reshape(len(coalitions), instance.n_documents)

    def score_walks(self, instance: Instance, orders: np.ndarray) -> np.ndarray:
        """By walk and entry, the pair's score just after that feature entered."""
        steps = np.arange(len(orders) * len(instance.entry_terms))
        scores = [self.score(*instance.walk_masks(orders, steps[part])) for part in batches(len(steps), instance.width)]
        return np.concatenate(scores).reshape(len(orders), -1)


def batches(count: int, cells_each: int) -> Iterator[slice]:
    step = max(1, _MASK_CELLS_AT_ONCE // max(cells_each, 1))
    return (slice(start, start + step) for start in range(0, max(count, 1), step))
