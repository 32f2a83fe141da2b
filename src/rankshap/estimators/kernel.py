"""Kernel-RankSHAP: weighted least squares over a Shapley-kernel sample, constrained to efficiency."""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import scipy.linalg

from rankshap.errors import InputError
from rankshap.estimators.budgeted import SAMPLE_LIMIT, BudgetedGame
from rankshap.estimators.game import Estimate, Game
from rankshap.limits import check_limit

LEAST_NORM = "solution of least norm"
_RIDGE = 1e-9


class KernelSample(NamedTuple):
    """The second half of the coalitions holds the complements of the first."""

    coalitions: np.ndarray
    weights: np.ndarray
    drawn: np.ndarray  # False where a whole size was enumerated


class ScoredSample(NamedTuple):
    sample: KernelSample
    scores: np.ndarray  # by background, coalition and document
    pointwise: bool  # whether a document's score depends on its own pair alone


def kernel_sample(m: int, budget: int, seed: int) -> KernelSample:
    """Sizes small enough to be enumerated are; the rest are drawn in proportion to their kernel weight."""
    check_limit(SAMPLE_LIMIT, budget * m)
    if budget < 4:
        raise InputError(f"a kernel sample needs a budget of at least 4, not {budget}")
    if m == 1:  # nothing lies between the full and the empty coalition
        return KernelSample(np.array([[True], [False]]), np.full(2, 0.5), np.zeros(2, bool))
    sizes = np.arange(1, m // 2 + 1)
    mass = np.where(2 * sizes == m, 0.5, 1.0) / (sizes * (m - sizes))
    pairs_left = (budget - 2) // 2
    rows = [np.zeros((0, m), bool)]
    weights = [np.zeros(0)]
    while len(sizes):
        size = int(sizes[0])
        count = comb(m, size) // (2 if 2 * size == m else 1)
        if pairs_left * mass[0] / mass.sum() < count and 2**m > budget:
            break
        members = np.array(list(combinations(range(m), size))[:count])
        rows.append(np.zeros((count, m), bool))
        np.put_along_axis(rows[-1], members, True, axis=1)
        weights.append(np.full(count, mass[0] / count))
        pairs_left = pairs_left - count
        sizes = sizes[1:]
        mass = mass[1:]
    enumerated = sum(map(len, rows))
    if len(sizes) and pairs_left:
        rng = np.random.default_rng(seed)
        drawn_sizes = rng.choice(sizes, pairs_left, p=mass / mass.sum())
        rows.append(rng.permuted(np.arange(m) < drawn_sizes[:, None], axis=1))
        weights.append(np.full(pairs_left, mass.sum() / pairs_left))
    half = np.concatenate(rows)
    weight = np.concatenate(weights)
    drawn = np.arange(len(half)) >= enumerated
    return KernelSample(np.concatenate([half, ~half]), np.tile(weight, 2) / (2 * weight.sum() or 1), np.tile(drawn, 2))


def scored_sample(game: Game, budget: int, seed: int) -> ScoredSample:
    """The sample that EXS, RankLIME, pointwise SHAP and the kernel estimator share.

    Repeated pairs are free, so it holds more coalitions than the budget counts: as many as the budget pays for.
    """
    m = game.instance.n_features

    def play() -> dict[str, np.ndarray]:
        budgeted = BudgetedGame(game, budget - 1)  # one coalition is the empty one
        size, coalitions = budgeted.largest_sample(lambda size: kernel_sample(m, size, seed).coalitions, budget)
        return {
            "size": np.array(size),
            "scores": budgeted.scores(coalitions),
            "pointwise": np.array(budgeted.pointwise),
        }

    played = game.cached(f"sample-{budget}-{seed}", play)
    return ScoredSample(kernel_sample(m, int(played["size"]), seed), played["scores"], bool(played["pointwise"]))


def kernel(game: Game, budget: int, seed: int) -> Estimate:
    sample, scores, _ = scored_sample(game, budget, seed)
    values, errors = regress(sample, game.mean_payoff(scores), game.full_payoff - game.empty_payoff)
    if errors is None:
        return Estimate(values, np.full_like(values, np.nan), "kernel", (least_norm_note(len(values)),))
    return Estimate(values, errors, "kernel")


def least_norm_note(m: int) -> str:
    return f"The sample does not determine all {m} features: this is the {LEAST_NORM}, with no errors."


def regress(sample: KernelSample, payoffs: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """By feature and column, values that add up to `total`; and their errors, unless the sample leaves them open."""
    m = sample.coalitions.shape[1]
    half = len(sample.coalitions) // 2
    # Under the constraint, a coalition and its complement make one equation in the deviations from an even split.
    kept = sample.coalitions[:half]
    root = np.sqrt(sample.weights[:half, None] / sample.weights.mean())
    share = kept.mean(1, keepdims=True)
    target = root * ((payoffs[:half] - payoffs[half:]) / 2 - (share - 0.5) * total)
    if half < m - 1:
        deviations = _least_norm(kept, root, target)
        errors = None
    else:
        deviations, errors = _least_squares(root * (kept - share), target, sample.drawn[:half])
    return total / m + deviations - deviations.mean(0), errors


def _least_squares(design: np.ndarray, target: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The solution and its heteroscedasticity-robust errors, or None for them if the design leaves it open."""
    solver = _solve(design.T @ design, design.T)
    solution = solver @ target
    leverage = np.einsum("ij,ji->i", design, solver)
    if leverage.sum() < design.shape[1] - 1.5:
        return solution, None
    residuals = (target - design @ solution) * drawn[:, None]
    sampling = np.sqrt(solver**2 @ (residuals**2 / np.maximum(1 - leverage, 1e-3)[:, None]))
    return solution, sampling + _RIDGE * np.abs(solution).max(0)  # all the error left once a sample is complete


def _least_norm(kept: np.ndarray, root: np.ndarray, target: np.ndarray) -> np.ndarray:
    """With fewer equations than features, solve in the space of the equations."""
    bits = kept.astype(np.float32)  # counts are exact in float32
    sizes = kept.sum(1, keepdims=True)
    gram = root * (bits @ bits.T - sizes * sizes.T / kept.shape[1]) * root.T
    return kept.T @ (root * _solve(gram, target))


def _solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A vanishing ridge picks the solution of least norm where the matrix is singular."""
    gram[np.diag_indices_from(gram)] += _RIDGE * (gram.diagonal().mean() or 1)
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram, overwrite_a=True), right)
