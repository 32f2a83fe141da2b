"""A game: an instance, the scorers that play it, and what each order pays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from math import ceil

import numpy as np

from rankshap.features.instance import Instance
from rankshap.games.memory import Arrays, Memory
from rankshap.measures.payoff import Payoff
from rankshap.rankers.base import Ranker
from rankshap.rankers.scorers import Cost, Scorer


class Game:
    """What an explainer is given: a list's features, and a way to score any coalition of them.

    A coalition is the set of features that are kept. The ranker scores it against each *background*, which says what an
    absent feature is replaced by. Text has one background, and feature vectors have one for each background row.
    Only `rankshap.games.build` makes a game.

    Attributes:
        instance: the features, and which documents hold them.
        payoff: the unmasked scores, and the value of any order.
        cost: of the ranker's calls.
        noise: the standard deviation of a score from call to call. It is known once the budget is settled.
        memory: work that explainers share, if they do.
    """

    def __init__(
        self,
        instance: Instance,
        bind: Callable[[], Sequence[Scorer]],
        unmasked: np.ndarray,
        payoff_of: Callable[[np.ndarray], Payoff],
        cost: Cost,
        load_ranker: Callable[[], Ranker | None] = lambda: None,
    ) -> None:
        self.instance = instance
        self.payoff = payoff_of(unmasked)
        self.payoff_of = payoff_of
        self.cost = cost
        self.noise = 0.0
        self.probing_calls: int | None = None
        self.memory: Memory | None = None
        self.allowance: int | None = None
        self._later_calls = 0
        self._bind = bind
        self._load_ranker = load_ranker
        self._scorers: list[Scorer] = []

    def bind(self) -> None:
        """Bind the ranker to the list. That waits for first use, so a job with its scores in memory loads no model."""
        if not self._scorers:
            self._scorers = list(self._bind())
            self.allow(self.allowance)

    @property
    def scorers(self) -> list[Scorer]:
        """One for each background. The payoff is averaged over them."""
        self.bind()
        return self._scorers

    @property
    def scorer(self) -> Scorer:
        """The first of `scorers`. They are all of one kind, so it tells what the others can do."""
        return self.scorers[0]

    @property
    def ranker(self) -> Ranker | None:
        """For explainers that look inside the model. None for feature vectors."""
        return self._load_ranker()

    @property
    def cheap(self) -> bool:
        """Whether real walks cost less than fitting a surrogate."""
        return self.cost < Cost.COSTLY

    @property
    def calls(self) -> int:
        """The pairs scored, with those of any work that was taken from memory."""
        return sum(scorer.calls for scorer in self._scorers) + (self.memory.borrowed_calls if self.memory else 0)

    @property
    def probing_coalitions(self) -> int:
        """How much of a budget the probes have taken."""
        return ceil((self.probing_calls or 0) / self.instance.n_documents)

    @property
    def later_calls(self) -> int:
        """How many more pairs a later estimate will score. An early one takes the first of that one's pairs."""
        return self._later_calls

    @contextmanager
    def ahead_of(self, later_calls: int) -> Iterator[None]:
        """Inside the block, an estimate is an early one: a later one will score so many more pairs."""
        self._later_calls = later_calls
        try:
            yield
        finally:
            self._later_calls = 0

    def allow(self, pairs: int | None) -> None:
        """From now on each signal may score only so many pairs."""
        self.allowance = pairs
        for scorer in self._scorers:
            for part in scorer.metered():
                part.allow(pairs)

    def scores(self, coalitions: np.ndarray) -> np.ndarray:
        """Have the ranker score masked lists.

        Args:
            coalitions: booleans by coalition and feature, true where the feature is kept.

        Returns:
            Scores by background, coalition and document.

        Raises:
            OverBudget: if the budget does not pay for them.
        """
        return np.stack([scorer.score_coalitions(self.instance, coalitions) for scorer in self.scorers])

    def payoffs(self, coalitions: np.ndarray) -> np.ndarray:
        """What the ranker's order is worth under each coalition.

        Args:
            coalitions: booleans by coalition and feature, true where the feature is kept.

        Returns:
            Payoffs by coalition and column. The list's value is in `rankshap.measures.payoff.GREM_COLUMN`.

        Raises:
            OverBudget: if the budget does not pay for them.
        """
        return self.mean_payoff(scorer.score_coalitions(self.instance, coalitions) for scorer in self.scorers)

    def mean_payoff(self, scores_by_background: Iterable[np.ndarray]) -> np.ndarray:
        """Payoffs by coalition and column, for scores that are known already.

        Args:
            scores_by_background: as `scores` gives them.
        """
        payoffs = [self.payoff.of_scores(scores) for scores in scores_by_background]
        return sum(payoffs, np.zeros(())) / len(payoffs)

    def cached(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """Work that calls the ranker goes through here, so that explainers can share it."""
        return compute() if self.memory is None else self.memory.cached(name, compute, lambda: self.calls)

    @cached_property
    def empty_scores(self) -> np.ndarray:
        """With every feature absent, the scores by background and document."""
        nothing = np.zeros((1, self.instance.n_features), bool)
        return self.cached("empty", lambda: {"scores": self.scores(nothing)[:, 0]})["scores"]

    @cached_property
    def empty_payoff(self) -> np.ndarray:
        """With every feature absent, the payoff by column."""
        return self.payoff.of_scores(self.empty_scores).mean(0)

    @cached_property
    def full_payoff(self) -> np.ndarray:
        """With every feature kept, the payoff by column."""
        return self.payoff.of_scores(self.payoff.unmasked[None])[0]
