"""An explanation that is up for scoring, and what several metrics need to know of it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rankshap.evaluation.prediction import PlayedMasks, play_masks, with_ties
from rankshap.games.game import Game
from rankshap.measures.orders import tau

TOP_TERMS = 7


def top_terms(values: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The features of largest absolute attribution: never a zero, and ties by seed."""
    shuffled = np.random.default_rng([seed, len(values)]).permutation(len(values))
    best = shuffled[np.argsort(-np.abs(values[shuffled]), kind="stable")[:count]]
    return best[values[best] != 0]


@dataclass
class Trial:
    """What a metric is given.

    Attributes:
        values: the attributions, by feature.
        repeat: the same explainer's under the next seed.
        by_document: its values by feature and document, if it has some.
        intercepts: what those values are added to, for each document.
    """

    game: Game
    values: np.ndarray
    seed: int = 0
    repeat: np.ndarray | None = None
    by_document: np.ndarray | None = None
    intercepts: np.ndarray | None = None
    _agreements: dict[tuple[int, bool], float] = field(default_factory=dict, init=False, repr=False)

    def of_repeat(self) -> "Trial":
        """The next seed's explanation, on the same held-out masks."""
        assert self.repeat is not None
        trial = Trial(self.game, self.repeat, self.seed + 1)
        if "masks" in vars(self):
            trial.masks = self.masks
        return trial

    def top(self, count: int = TOP_TERMS) -> np.ndarray:
        """The numbers of so many top terms."""
        return top_terms(self.values, count, self.seed)

    def reconstruct(self, count: int = TOP_TERMS, features: np.ndarray | None = None) -> np.ndarray:
        """Each document's sum of the top terms' attributions, times their `features`: by default, their presence."""
        top = self.top(count)
        parts = (self.game.instance.presence if features is None else features)[:, top] * self.values[top]
        return with_ties(parts.sum(1), np.abs(parts).max(initial=0))

    @cached_property
    def reconstructed(self) -> np.ndarray:
        return self.reconstruct()

    @cached_property
    def masks(self) -> dict[float, PlayedMasks]:
        return play_masks(self.game)

    def agreement(self, count: int, keep: bool) -> float:
        """Tau between the unmasked order and the ranker's order with only, or without, the top terms."""
        if (count, keep) not in self._agreements:
            coalition = np.full((1, len(self.values)), not keep)
            coalition[0, self.top(count)] = keep
            taus = tau(self.game.scores(coalition)[:, 0], self.game.payoff.unmasked)
            self._agreements[count, keep] = float(taus.mean())
        return self._agreements[count, keep]
