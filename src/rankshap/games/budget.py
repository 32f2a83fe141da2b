"""Budgets: the default, what the probes take of one, and holding an explainer to the rest.

A budget of B lets each signal score B times as many pairs as there are documents, the unmasked ones included.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rankshap import progress
from rankshap.features.instance import Instance
from rankshap.games.game import Game
from rankshap.games.memory import Arrays
from rankshap.limits import check_limit
from rankshap.rankers.agreement import differ
from rankshap.rankers.scorers import Cost, Scorer

# The defaults. The first is the smallest measured that beats the best peer on DL 2020: see docs/performance.md.
SURROGATE_BUDGET = 250
PAIR_BUDGET = 400  # more, since two documents alone learn nothing from the others
LIST_BUDGET = 500  # more, since a list ranker's surrogate learns from orders alone
TABLE_BUDGET = 500
PAPER_BUDGET = 5000
_COMPUTED_PAIRS = 2_000_000  # compiled code scores them in about a second or less
_MOST_FEATURES_SOLVED_EXACTLY = 10  # for signals and fields

USUAL_DOCUMENTS = 10  # the length of list that budgets are stated for, and that the surrogate was tuned on
SMALLEST_CALIBRATED_BUDGET = 30  # of a surrogate of pairs
LARGEST_TRAINING_BUDGET = 5000  # past it, real walks correct the surrogate

# In coalitions.
_PROBES_OF_A_STEADY_RANKER = 4
_REPEATS_OF_A_NOISY_RANKER = 3
MOST_PROBES = _PROBES_OF_A_STEADY_RANKER + _REPEATS_OF_A_NOISY_RANKER
SMALLEST_SAMPLE = 4  # the empty and the full coalition, and one more with its complement
SMALLEST_PROBED_BUDGET = MOST_PROBES + SMALLEST_SAMPLE


def usual_budget(cost: Cost, by_pair: bool, documents: int, estimator: str | None, tolerance: float | None) -> int:
    """For words. `estimator` is None for a method that takes none."""
    if estimator in ("auto", "permutation", "exact") and cost is Cost.COMPUTED and by_pair:
        return max(_COMPUTED_PAIRS // max(documents, USUAL_DOCUMENTS), PAPER_BUDGET)
    is_fitted = estimator == "surrogate" or (estimator == "auto" and cost is Cost.COSTLY)
    if is_fitted and tolerance is None:
        return SURROGATE_BUDGET if by_pair else LIST_BUDGET
    return PAPER_BUDGET


def default_budget(game: Game, estimator: str | None, tolerance: float | None) -> int:
    instance = game.instance
    if instance.unit == "feature":
        return TABLE_BUDGET
    if instance.unit != "word":
        exact = 2 ** min(instance.n_features, _MOST_FEATURES_SOLVED_EXACTLY) + MOST_PROBES
        return max(exact, SURROGATE_BUDGET)
    if estimator is not None and has_an_order(game):
        _probe(game)
    return usual_budget(game.cost, game.scorer.by_pair, instance.n_documents, estimator, tolerance)


def has_an_order(game: Game) -> bool:
    differs = np.ptp(game.payoff.unmasked) or np.ptp(game.payoff.gains)
    return bool(game.instance.n_features and differs)


def is_exact_within(n_features: int, budget: int) -> bool:
    """Whether all 2^n coalitions fit in the budget."""
    return n_features < budget.bit_length()


@contextmanager
def held_to(game: Game, budget: int, masks: bool = True) -> Iterator[int]:
    """Probe the ranker, and yield what is left of the budget. Inside the block, spending more raises `OverBudget`.

    Without probes a ranker is called once for each coalition, which is always right. So they are left out where they
    would cost the exact answer, or most of the budget.
    """
    n_documents = game.instance.n_documents
    n_features = game.instance.n_features
    check_limit("budget x documents", budget * n_documents)
    costs_exactness = is_exact_within(n_features, budget) and not is_exact_within(
        n_features, max(budget - MOST_PROBES, 1)
    )
    pays_for_probes = budget * n_documents >= SMALLEST_PROBED_BUDGET * min(n_documents, USUAL_DOCUMENTS)
    if masks and pays_for_probes and not costs_exactness:
        _probe(game)
    left = max(budget - game.probing_coalitions, 1)
    pairs = (left - 1) * n_documents  # the unmasked list is scored already
    game.allow(pairs)
    progress.begin("scoring", pairs)
    try:
        yield left
    finally:
        game.allow(None)


def _probe(game: Game) -> None:
    if game.probing_calls is None:
        found = game.cached("probes", lambda: _probes(game))
        game.probing_calls = int(found["calls"])
        game.noise = float(found["noise"])


def _probes(game: Game) -> Arrays:
    """Does the ranker score each pair on its own? If it does not, does it at least repeat itself?"""
    scorer = game.scorer
    instance = game.instance
    unmasked = game.payoff.unmasked
    calls_before = max(part.calls for part in scorer.metered())
    scorer = scorer.probed(instance)
    game.scorers[0] = scorer
    noise = 0.0 if scorer.by_pair else _noise(scorer, instance, unmasked)
    calls = max(part.calls for part in scorer.metered()) - calls_before
    return {"calls": np.array(calls), "noise": np.array(noise)}


def _noise(scorer: Scorer, instance: Instance, unmasked: np.ndarray) -> float:
    """The standard deviation of a score from call to call."""
    again = scorer.score_unmasked_again(instance)
    if not differ(again, unmasked, unmasked):
        return 0.0
    more = [scorer.score_unmasked_again(instance) for _ in range(_REPEATS_OF_A_NOISY_RANKER)]
    return np.sqrt(np.var([unmasked, again, *more], axis=0, ddof=1).mean())
