"""Fitting one network with Adam."""

from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap import progress
from rankshap.estimators.surrogate.network import (
    FIRST_QUERY_ROW,
    F,
    Layout,
    Weights,
    loss_gradient,
    new_weights,
)
from rankshap.features.instance import Instance

_BATCH = 128
_LEARNING_RATE = 0.012
_DECAY = {"terms": 0.4, "salience": 0.1, "rest": 0.1}  # a prior, so it fades as examples are added
_MOMENT_MEMORY, _SCALE_MEMORY = 0.9, 0.98


class Examples(NamedTuple):
    """Masked pairs as lists of kept entries."""

    documents: np.ndarray
    kept_starts: np.ndarray
    kept_entries: np.ndarray
    targets: np.ndarray
    importance: np.ndarray
    list_size: int = 0  # if not 0, each so many rows are one list, and only their targets' order counts


def make_examples(
    instance: Instance, documents: np.ndarray, masks: np.ndarray, targets: np.ndarray, draws: np.ndarray
) -> Examples:
    kept = masks.sum(1)
    entries = (np.repeat(instance.starts[documents], kept) + np.nonzero(masks)[1]).astype(np.int32)
    # Short texts, and pairs that were drawn often, decide more of a Shapley value.
    importance = np.minimum(draws, 30) ** 0.5 * (kept + 3.0) ** -0.4
    starts = np.concatenate([[0], np.cumsum(kept)])
    return Examples(documents, starts, entries, targets.astype(F), (importance / importance.mean()).astype(F))


def fit(
    instance: Instance, layout: Layout, examples: Examples, rng: np.random.Generator, lists: np.ndarray | None = None
) -> Weights:
    """For examples that come in lists, `lists` numbers those to learn from."""
    group = examples.list_size or 1
    groups = np.arange(len(examples.targets)) if lists is None else lists
    count = len(groups) * group
    width = 32 if count < 8000 else 64 if count < 2000 * instance.n_documents else 128
    # A step updates every weight, so a large vocabulary needs larger batches to stay linear in time.
    batch = _BATCH * max(1, width // 64, min(round(instance.n_features / 600), count // 2000))
    batch = max(batch // group, 1) * group
    steps = max(int(5000 * count**0.5 / batch), 800)
    flat, weights = _initial_weights(instance, width, rng)
    flat_gradient, gradient = new_weights(instance, width)
    flat_decay, decay = new_weights(instance, width)
    flat_decay[:], decay.terms[:], decay.salience[:] = (_DECAY[part] / count for part in ("rest", "terms", "salience"))
    moment, scale, queue = np.zeros_like(flat), np.zeros_like(flat), np.zeros(0, np.int64)
    for step in range(1, steps + 1):
        while len(queue) < batch:
            progress.check_cancelled()
            queue = np.concatenate([queue, (group * rng.permutation(groups)[:, None] + np.arange(group)).ravel()])
        loss_gradient(weights, gradient, layout, *examples, queue[:batch])
        queue = queue[batch:]
        schedule = min(step / 20, 1, 1.5 * (1 - step / steps))
        unbias = (1 - _SCALE_MEMORY**step) ** 0.5 / (1 - _MOMENT_MEMORY**step)
        rate = _LEARNING_RATE * min(1, 77 / width) * schedule * unbias
        _adam(flat, flat_gradient, flat_decay, moment, scale, F(rate))
    return weights


def _initial_weights(instance: Instance, width: int, rng: np.random.Generator) -> tuple[np.ndarray, Weights]:
    flat, weights = new_weights(instance, width)
    context = weights.side[: FIRST_QUERY_ROW + 2 * instance.shared]
    for part, spread in [
        (weights.terms, 0.1),
        (context, 0.2),
        (weights.hidden, width**-0.5),
        (weights.head[1], width**-0.5),
    ]:
        part[:] = rng.normal(0, spread, part.shape)
    return flat, weights


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _adam(
    weights: np.ndarray, gradient: np.ndarray, decay: np.ndarray, moment: np.ndarray, scale: np.ndarray, rate: F
) -> None:
    for i in range(len(weights)):
        slope = gradient[i] + decay[i] * weights[i] + F(1e-12)  # the constant keeps slow denormal numbers away
        gradient[i] = 0
        moment[i] = F(_MOMENT_MEMORY) * moment[i] + F(1 - _MOMENT_MEMORY) * slope
        scale[i] = F(_SCALE_MEMORY) * scale[i] + F(1 - _SCALE_MEMORY) * slope * slope + F(1e-24)
        weights[i] -= rate * moment[i] / (np.sqrt(scale[i]) + F(1e-7))
