"""The surrogate of a ranker that scores pairs, or of a stack of such. Real walks correct it at large budgets."""

from collections.abc import Callable

import numpy as np

from rankshap.estimators.game import Estimate, Game, Moments
from rankshap.estimators.permutation import affordable_pairs, antithetic_orders, mean_contributions, replicate_sizes
from rankshap.estimators.surrogate.design import TERMS_IN_A_PASSAGE
from rankshap.estimators.surrogate.ensemble import MEMBERS, each_member, pairs_of_walks
from rankshap.estimators.surrogate.fitted import TrainingSet
from rankshap.features.instance import Instance
from rankshap.games.budget import LARGEST_TRAINING_BUDGET, SURROGATE_BUDGET, USUAL_DOCUMENTS
from rankshap.rankers.scorers import Cost, PairScorer, Scorer, Walker
from rankshap.rankers.stacks.scorer import StackScorer

_FEWEST_CORRECTING_PAIRS = 16  # of walks: with fewer, their own errors are only a rough guide

# For `_calibration`. Tuned on TinyBERT: the power of the length on TIME's articles, and the rest on DL 2019.
_SPREADS = 1.3  # the error over the members' spread, for ten passages at the default budget
_SPREADS_RANGE = (1.15, 2.4)
_BUDGET_POWER = 0.25
_LENGTH_POWER = 0.25
_DOCUMENTS_RANGE = (4, 100)
_DOCUMENTS_POWER = -0.27

Fit = Callable[[np.random.Generator], Walker]


def surrogate_of_pairs(game: Game, budget: int, seed: int) -> Estimate:
    instance = game.instance
    empty = game.empty_scores[0]
    correcting_pairs = affordable_pairs(game, budget - LARGEST_TRAINING_BUDGET)
    is_corrected = correcting_pairs >= _FEWEST_CORRECTING_PAIRS
    training_budget = LARGEST_TRAINING_BUDGET if is_corrected else budget
    fit = _fitter(game, game.scorer, (training_budget - 2) * instance.n_documents, seed)
    pairs = pairs_of_walks(game, budget)

    def member(number: int, rng: np.random.Generator) -> tuple[Walker, np.ndarray]:
        surrogate = fit(rng)
        orders = antithetic_orders(instance.n_features, pairs, rng)
        return surrogate, mean_contributions(game, surrogate, empty, orders)

    members = each_member(member, seed)
    spread = Moments()
    for _, values in members:
        spread.add(values)
    fitted = Estimate(spread.mean, _calibration(training_budget, instance) * np.sqrt(spread.variance), "surrogate")
    if is_corrected:
        return _corrected(game, [surrogate for surrogate, _ in members], fitted, correcting_pairs, seed)
    return fitted


def _fitter(game: Game, scorer: Scorer, count: int, seed: int) -> Fit:
    """In a stack each costly signal gets a network of its own, and the others are computed along the walks."""
    if isinstance(scorer, PairScorer):
        if scorer is not game.scorer and not scorer.caches:  # a signal is asked for its two ends once more
            count = max(count - 2 * game.instance.n_documents, 1)
        return TrainingSet(game, scorer, count, seed).fit
    assert isinstance(scorer, StackScorer)
    is_all_computed = all(part.cost is Cost.COMPUTED for part in game.scorer.metered())
    fits = {}
    for name in scorer.deciding:
        part = scorer.parts[name]
        if part.cost > Cost.COMPUTED or (is_all_computed and part.calls):
            fits[name] = _fitter(game, part, count, seed)
    return lambda rng: scorer.with_walkers({name: fit(rng) for name, fit in fits.items()})


def _calibration(budget: int, instance: Instance) -> float:
    """Members differ where the evidence leaves the ranker open. The error is this multiple of their spread."""
    for_budget = np.clip(_SPREADS * (SURROGATE_BUDGET / budget) ** _BUDGET_POWER, *_SPREADS_RANGE)
    # In a long document each term is seen too seldom, and there the members all fall back on the same guess.
    for_length = max(instance.sizes.mean() / TERMS_IN_A_PASSAGE, 1) ** _LENGTH_POWER
    # A long list's values are sums over many documents, whose errors partly cancel.
    for_documents = (np.clip(instance.n_documents, *_DOCUMENTS_RANGE) / USUAL_DOCUMENTS) ** _DOCUMENTS_POWER
    return float(for_budget * for_length * for_documents)


def _corrected(game: Game, surrogates: list[Walker], fitted: Estimate, pairs: int, seed: int) -> Estimate:
    """Add the gap between real and surrogate walks, weighted by how well it is known. The weight tends to 1."""
    rng = np.random.default_rng([seed, MEMBERS + 1])
    empty = game.empty_scores[0]
    gaps = Moments()
    replicates, each = replicate_sizes(pairs)
    for _ in range(replicates):
        orders = antithetic_orders(game.instance.n_features, each, rng)
        predicted = sum(mean_contributions(game, member, empty, orders) for member in surrogates) / MEMBERS
        gaps.add(mean_contributions(game, game.scorer, empty, orders) - predicted)
    noise = gaps.variance / replicates
    columns = game.payoff.document_columns
    stated_bias = np.sum(fitted.errors[:, columns] ** 2)  # squared, as the next is
    seen_bias = np.sum(gaps.mean[:, columns] ** 2 - noise[:, columns])
    bias = max(stated_bias, seen_bias)
    weight = bias / (bias + noise[:, columns].sum()) if bias else 0.0
    errors = np.sqrt(((1 - weight) * fitted.errors) ** 2 + weight**2 * noise)
    return Estimate(fitted.values + weight * gaps.mean, errors, "surrogate")
