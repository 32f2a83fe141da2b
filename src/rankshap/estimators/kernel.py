"""Kernel-RankSHAP: weighted least squares over a Shapley-kernel sample, constrained to efficiency."""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import scipy.linalg

from rankshap.errors import InputError
from rankshap.estimators.budgeted import SAMPLE_LIMIT, BudgetedGame
from rankshap.estimators.game import Estimate, Game
from rankshap.games.budget import SMALLEST_SAMPLE
from rankshap.limits import check_limit

LEAST_NORM = "solution of least norm"
_RIDGE = 1e-9  # of the mean diagonal: enough to factor a singular matrix, and too little to bias the rest
_LEAST_FREEDOM = 1e-3  # of one minus an equation's leverage, by which its squared residual is divided


class KernelSample(NamedTuple):
    """The second half of the coalitions holds the complements of the first."""

    coalitions: np.ndarray
    weights: np.ndarray
    drawn: np.ndarray  # False where a whole size was enumerated


class ScoredSample(NamedTuple):
    sample: KernelSample
    scores: np.ndarray  # by background, coalition and document
    pointwise: bool  # whether a document's score depends on its own pair alone


def kernel_sample(n_features: int, budget: int, seed: int) -> KernelSample:
    """Sizes small enough to be enumerated are; the rest are drawn in proportion to their kernel weight."""
    check_limit(SAMPLE_LIMIT, budget * n_features)
    if budget < SMALLEST_SAMPLE:
        raise InputError(f"a kernel sample needs a budget of at least {SMALLEST_SAMPLE}, not {budget}")
    if n_features == 1:  # nothing lies between the full and the empty coalition
        return KernelSample(np.array([[True], [False]]), np.full(2, 0.5), np.zeros(2, bool))
    sizes = np.arange(1, n_features // 2 + 1)
    mass = _shapley_kernel(sizes, n_features)
    pairs_left = (budget - 2) // 2
    rows = [np.zeros((0, n_features), bool)]
    weights = [np.zeros(0)]
    while len(sizes):
        size = int(sizes[0])
        count = comb(n_features, size) // (2 if 2 * size == n_features else 1)
        if pairs_left * mass[0] / mass.sum() < count and 2**n_features > budget:
            break
        rows.append(_first_coalitions(n_features, size, count))
        weights.append(np.full(count, mass[0] / count))
        pairs_left = pairs_left - count
        sizes = sizes[1:]
        mass = mass[1:]
    enumerated = sum(map(len, rows))
    if len(sizes) and pairs_left:
        rng = np.random.default_rng(seed)
        drawn_sizes = rng.choice(sizes, pairs_left, p=mass / mass.sum())
        rows.append(rng.permuted(np.arange(n_features) < drawn_sizes[:, None], axis=1))
        weights.append(np.full(pairs_left, mass.sum() / pairs_left))
    half = np.concatenate(rows)
    weight = np.concatenate(weights)
    drawn = np.arange(len(half)) >= enumerated
    normalised = np.tile(weight, 2) / (2 * weight.sum() or 1)
    return KernelSample(np.concatenate([half, ~half]), normalised, np.tile(drawn, 2))


def _shapley_kernel(sizes: np.ndarray, n_features: int) -> np.ndarray:
    """The weight of all coalitions of each size (Lundberg and Lee 2017). The middle size holds its own complements."""
    return np.where(2 * sizes == n_features, 0.5, 1.0) / (sizes * (n_features - sizes))


def _first_coalitions(n_features: int, size: int, count: int) -> np.ndarray:
    """In lexicographic order, whose first half holds no two complements."""
    members = np.array(list(combinations(range(n_features), size))[:count])
    coalitions = np.zeros((count, n_features), bool)
    np.put_along_axis(coalitions, members, True, axis=1)
    return coalitions


def scored_sample(game: Game, budget: int, seed: int) -> ScoredSample:
    """The sample that EXS, RankLIME, pointwise SHAP and the kernel estimator share.

    Repeated pairs are free, so it holds more coalitions than the budget counts: as many as the budget pays for.
    """
    n_features = game.instance.n_features

    def score() -> dict[str, np.ndarray]:
        budgeted = BudgetedGame(game, budget - 1)  # one coalition is the empty one
        size, coalitions = budgeted.largest_sample(
            lambda size: kernel_sample(n_features, size, seed).coalitions, budget
        )
        return {
            "size": np.array(size),
            "scores": budgeted.scores(coalitions),
            "pointwise": np.array(budgeted.pointwise),
        }

    scored = game.cached(f"sample-{budget}-{seed}", score)
    return ScoredSample(
        kernel_sample(n_features, int(scored["size"]), seed), scored["scores"], bool(scored["pointwise"])
    )


def kernel(game: Game, budget: int, seed: int) -> Estimate:
    sample, scores, _ = scored_sample(game, budget, seed)
    values, errors = regress(sample, game.mean_payoff(scores), game.full_payoff - game.empty_payoff)
    if errors is None:
        return Estimate(values, np.full_like(values, np.nan), "kernel", (least_norm_note(len(values)),))
    return Estimate(values, errors, "kernel")


def least_norm_note(n_features: int) -> str:
    return f"The sample does not determine all {n_features} features: this is the {LEAST_NORM}, with no errors."


def regress(sample: KernelSample, payoffs: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """By feature and column, values that add up to `total`; and their errors, unless the sample leaves them open."""
    n_features = sample.coalitions.shape[1]
    half = len(sample.coalitions) // 2
    # Under the constraint, a coalition and its complement make one equation in the deviations from an even split.
    kept = sample.coalitions[:half]
    root = np.sqrt(sample.weights[:half, None] / sample.weights.mean())
    share = kept.mean(1, keepdims=True)
    target = root * ((payoffs[:half] - payoffs[half:]) / 2 - (share - 0.5) * total)
    if half < n_features - 1:
        deviations = _least_norm(kept, root, target)
        errors = None
    else:
        deviations, errors = _least_squares(root * (kept - share), target, sample.drawn[:half])
    return total / n_features + deviations - deviations.mean(0), errors


def _least_squares(design: np.ndarray, target: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The solution and its heteroscedasticity-robust errors, or None for them if the design leaves it open."""
    solver = _solve(design.T @ design, design.T)
    solution = solver @ target
    leverage = np.einsum("ij,ji->i", design, solver)
    rank = round(leverage.sum())
    if rank < design.shape[1] - 1:  # efficiency settles the last direction
        return solution, None
    residuals = (target - design @ solution) * drawn[:, None]
    variances = residuals**2 / np.maximum(1 - leverage, _LEAST_FREEDOM)[:, None]  # the HC2 estimator
    sampling = np.sqrt(solver**2 @ variances)
    return solution, sampling + _RIDGE * np.abs(solution).max(0)  # all the error left once a sample is complete


def _least_norm(kept: np.ndarray, root: np.ndarray, target: np.ndarray) -> np.ndarray:
    """With fewer equations than features, solve in the space of the equations."""
    indicators = kept.astype(np.float32)  # counts are exact in float32
    sizes = kept.sum(1, keepdims=True)
    gram = root * (indicators @ indicators.T - sizes * sizes.T / kept.shape[1]) * root.T
    return kept.T @ (root * _solve(gram, target))


def _solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A vanishing ridge picks the solution of least norm where the matrix is singular."""
    gram[np.diag_indices_from(gram)] += _RIDGE * (gram.diagonal().mean() or 1)
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram, overwrite_a=True), right)
