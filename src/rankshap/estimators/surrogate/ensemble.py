"""Fitting and walking several networks side by side. Their spread gives the errors."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from rankshap import progress
from rankshap.estimators.game import Game
from rankshap.estimators.permutation import pairs_within_the_rules_time
from rankshap.games.budget import USUAL_DOCUMENTS
from rankshap.limits import usable_cores

MEMBERS = 8  # the errors were calibrated with so many

# How many pairs of walks a member takes. They cost time and no calls, and these were chosen, not tuned.
_PAIRS_BEFORE_SLOWING = 2000  # about here, they stop keeping pace with the budget...
_BUDGET_PER_LATER_PAIR = 10  # ...and grow only at this rate
_DOCUMENTS_POWER = 0.4  # a walk of a long list averages over more documents, so fewer do
_MOST_STEPS = 6_000_000  # so that long documents do not take minutes
_FEWEST_PAIRS = 16

# The limit on BLAS threads is the whole process's. Two fits at once could leave it at 1 for good.
_FITTING = threading.RLock()

T = TypeVar("T")


def each_member(work: Callable[[int, np.random.Generator], T], seed: int) -> list[T]:
    """What `work` gives for each member's number and random generator."""
    progress.begin("fitting", MEMBERS)
    results = []
    with _FITTING, ThreadPoolExecutor(usable_cores()) as pool, threadpool_limits(1, "blas"):
        running = [
            pool.submit(contextvars.copy_context().run, work, number, np.random.default_rng([seed, number + 1]))
            for number in range(MEMBERS)
        ]
        try:
            for member in running:
                results.append(member.result())
                progress.advance(1)
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def pairs_of_walks(game: Game, budget: int) -> int:
    """For each member: enough that the walks' own noise is small beside the surrogate's error."""
    instance = game.instance
    for_budget = min(budget, _PAIRS_BEFORE_SLOWING + budget / _BUDGET_PER_LATER_PAIR)
    for_documents = min(1.0, (USUAL_DOCUMENTS / instance.n_documents) ** _DOCUMENTS_POWER)
    most = _MOST_STEPS // (2 * len(instance.entry_terms))
    pairs = max(min(round(for_budget * for_documents), most), _FEWEST_PAIRS)
    return min(pairs, pairs_within_the_rules_time(game) // MEMBERS)
