"""The surrogate of a ranker that sees whole lists.

Networks learn a score for each pair from the orders that the ranker gave. Each is then tested on lists that it has not
seen. What it gets wrong there corrects the values and widens their errors, so a ranker that is no function of single
pairs does not get false intervals.
"""

from typing import NamedTuple

import numpy as np

from rankshap.estimators.game import Estimate, Game, Moments
from rankshap.estimators.permutation import antithetic_orders, mean_contributions
from rankshap.estimators.surrogate.ensemble import MEMBERS, each_member, pairs_of_walks
from rankshap.estimators.surrogate.fitted import Surrogate, layout_for
from rankshap.estimators.surrogate.network import Layout, Weights, loss_gradient, new_weights
from rankshap.estimators.surrogate.training import Examples, fit, make_examples
from rankshap.features.instance import Instance
from rankshap.measures.orders import mid_ranks

# These were tuned on DL 2019, with BM25 and TinyBERT fused into an order.
_SIZE_POWER = 1.6  # above 1, small coalitions are drawn more often: a term moves a short text most
_LISTS_PER_REPEAT_OF_THE_ENDS = 50  # every walk meets the empty and the full list, so they are learnt more often
_CALIBRATION = 1.35  # the error over the members' spread
_DOUBT = 2.0  # how much of a half-believed gap goes into the variance
_CLEAR_GAP = 9.0  # squared standard errors, past which one term's gap is believed on its own
_MOST_WALKING_BUDGET = 500

_TIE_BREAK = 1e-9  # keeps documents apart that the ranker does not tie


class _Sample(NamedTuple):
    coalitions: np.ndarray
    chances: np.ndarray  # of each one's size


def surrogate_of_lists(game: Game, budget: int, seed: int) -> Estimate:
    instance = game.instance
    empty = game.empty_scores[0]
    unmasked = game.payoff.unmasked
    sample = _draw(instance.n_features, budget - 2, np.random.default_rng(seed))
    scores = game.scores(sample.coalitions)[0]
    count = len(scores)
    ends = instance.end_coalitions()
    examples = _list_examples(instance, np.vstack([sample.coalitions, ends]), np.vstack([scores, empty, unmasked]))
    layout = layout_for(instance, empty, unmasked)
    folds = np.arange(count) % MEMBERS
    end_lists = np.array([count, count + 1])
    pairs = pairs_of_walks(game, min(budget, _MOST_WALKING_BUDGET))

    def member(number: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        repeated_ends = end_lists.repeat(1 + count // _LISTS_PER_REPEAT_OF_THE_ENDS)
        learnt = np.concatenate([np.flatnonzero(folds != number), repeated_ends])
        weights = fit(instance, layout, examples, rng, learnt)
        predicted = _predict(instance, weights, layout, examples, np.append(np.flatnonzero(folds == number), end_lists))
        own_empty = _in_the_order_of(empty, predicted[-2])
        own_unmasked = _in_the_order_of(unmasked, predicted[-1])
        surrogate = Surrogate(weights, layout, own_unmasked, lambda steps: steps.astype(float))
        orders = antithetic_orders(instance.n_features, pairs, rng)
        return mean_contributions(game, surrogate, own_empty, orders), predicted[:-2]

    spread = Moments()
    held_out = np.empty_like(scores)
    for number, (values, predicted) in enumerate(each_member(member, seed)):
        spread.add(values)
        held_out[folds == number] = predicted
    residuals = game.payoff.of_scores(scores) - game.payoff.of_scores(held_out)
    return _corrected(game, spread.mean, _CALIBRATION**2 * spread.variance, sample, residuals)


def _draw(n_features: int, count: int, rng: np.random.Generator) -> _Sample:
    edges = np.linspace(0, 1, n_features) ** (1 / _SIZE_POWER)
    sizes = np.searchsorted(edges, (np.arange(count) + rng.random(count)) / count, "right")
    return _Sample(rng.permuted(np.arange(n_features) < sizes[:, None], axis=1), np.diff(edges)[sizes - 1])


def _list_examples(instance: Instance, coalitions: np.ndarray, scores: np.ndarray) -> Examples:
    n_documents = instance.n_documents
    documents, masks = instance.coalition_masks(coalitions)
    examples = make_examples(instance, documents, masks, -mid_ranks(scores).ravel(), np.ones(len(documents)))
    importance_by_list = examples.importance.reshape(-1, n_documents).mean(1)
    return examples._replace(importance=importance_by_list.repeat(n_documents), list_size=n_documents)


def _predict(instance: Instance, weights: Weights, layout: Layout, examples: Examples, lists: np.ndarray) -> np.ndarray:
    n_documents = instance.n_documents
    _, unused = new_weights(instance, weights.terms.shape[1])
    rows = (n_documents * lists[:, None] + np.arange(n_documents)).ravel()
    return loss_gradient(weights, unused, layout, *examples, rows).reshape(-1, n_documents).astype(float)


def _in_the_order_of(real: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The predictions, handed out again so that they have the real order and ties. Walks then add up exactly."""
    _, ranks = np.unique(real, return_inverse=True)
    means = np.bincount(np.sort(ranks), np.sort(predicted)) / np.bincount(ranks)
    return (means + _TIE_BREAK * np.arange(len(means)))[ranks]


def _corrected(
    game: Game, values: np.ndarray, variance: np.ndarray, sample: _Sample, residuals: np.ndarray
) -> Estimate:
    """Add an unbiased estimate of the residuals' Shapley values, each term's as far as it stands out from its noise."""
    n_features = game.instance.n_features
    count = len(residuals)
    sizes = sample.coalitions.sum(1, keepdims=True)
    shares = np.where(sample.coalitions, 1 / sizes, -1 / (n_features - sizes)) / (count * sample.chances[:, None])
    gaps = shares.T @ residuals
    noise = (shares**2).T @ residuals**2
    documents = game.payoff.document_columns
    squared_gap = (gaps**2)[:, documents].sum(1)
    noise_sum = noise[:, documents].sum(1)
    expected = variance[:, documents].sum(1)
    misfit = _inflation(squared_gap, noise_sum, expected)
    clear = np.maximum(gaps**2 - _CLEAR_GAP * noise, 0)
    prior = misfit * expected + clear[:, documents].sum(1)
    trust = np.divide(prior, prior + noise_sum, out=np.zeros(n_features), where=prior > 0)[:, None]
    correction = trust * gaps
    correction -= trust / (trust.sum() or 1) * correction.sum(0)  # the values must still add up
    doubt = _DOUBT * trust * (1 - trust) * gaps**2  # a gap that is half believed may be wholly real
    errors = np.sqrt((1 - trust) ** 2 * (misfit * variance + clear) + trust**2 * noise + doubt)
    return Estimate(values + correction, errors, "surrogate")


def _inflation(squared_gap: np.ndarray, noise: np.ndarray, expected: np.ndarray) -> float:
    """How many times larger the gaps are than the members' spread foretold, and at least 1."""
    weights = np.divide(expected, (expected + noise) ** 2, out=np.zeros_like(noise), where=expected > 0)
    return max(float(weights @ (squared_gap - noise) / (weights @ expected or 1)), 1.0)
