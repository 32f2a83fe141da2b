"""Fitting one network with Adam."""

from math import ceil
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

_STEPS_AT_ONCE = 100  # between two chances to cancel

# All of these were tuned on TinyBERT and DL 2019.
_BATCH = 128
_FEATURES_PER_BATCH = 600
_EXAMPLES_PER_BATCH = 2000
_MIDDLE_WIDTH = 64
_EXAMPLES_FOR_MIDDLE_WIDTH = 8000
_EXAMPLES_PER_DOCUMENT_FOR_FULL_WIDTH = 2000
_SEEN_PER_ROOT_EXAMPLE = 5000
_FEWEST_STEPS = 500
_LEARNING_RATE = 0.02
_WIDEST_AT_FULL_RATE = 46
_WARM_UP_STEPS = 20
_FALLING_SHARE = 2 / 3
_MOST_COUNTED_DRAWS = 30
_LENGTH_OFFSET = 3.0
_LENGTH_POWER = -0.4
_DECAY = {"terms": 0.4, "salience": 0.1, "rest": 0.1}  # a prior, so it fades as examples are added
_MOMENT_MEMORY = 0.9
_SCALE_MEMORY = 0.98


class Examples(NamedTuple):
    """Masked pairs as lists of kept entries."""

    documents: np.ndarray
    kept_starts: np.ndarray
    kept_entries: np.ndarray
    targets: np.ndarray
    importance: np.ndarray
    list_size: int = 0  # if not 0, each so many rows are one list, and only their targets' order counts


class _AdamState(NamedTuple):
    """Flat vectors, with one number for each weight."""

    weights: np.ndarray
    gradient: np.ndarray
    decay: np.ndarray
    moment: np.ndarray
    scale: np.ndarray


def make_examples(
    instance: Instance, documents: np.ndarray, masks: np.ndarray, targets: np.ndarray, draws: np.ndarray
) -> Examples:
    kept = masks.sum(1)
    entries = (np.repeat(instance.starts[documents], kept) + np.nonzero(masks)[1]).astype(np.int32)
    # Short texts, and pairs that were drawn often, decide more of a Shapley value.
    importance = np.sqrt(np.minimum(draws, _MOST_COUNTED_DRAWS)) * (kept + _LENGTH_OFFSET) ** _LENGTH_POWER
    starts = np.concatenate([[0], np.cumsum(kept)])
    return Examples(documents, starts, entries, targets.astype(F), (importance / importance.mean()).astype(F))


def fit(
    instance: Instance, layout: Layout, examples: Examples, rng: np.random.Generator, lists: np.ndarray | None = None
) -> Weights:
    """For examples that come in lists, `lists` numbers those to learn from."""
    group = examples.list_size or 1
    groups = np.arange(len(examples.targets)) if lists is None else lists
    count = len(groups) * group
    width = _width(count, instance.n_documents)
    # A step updates every weight, so a large vocabulary needs larger batches to stay linear in time.
    for_vocabulary = min(round(instance.n_features / _FEATURES_PER_BATCH), count // _EXAMPLES_PER_BATCH)
    batch = _BATCH * max(1, width // _MIDDLE_WIDTH, for_vocabulary)
    batch = max(batch // group, 1) * group
    rates = _learning_rates(max(int(_SEEN_PER_ROOT_EXAMPLE * count**0.5 / batch), _FEWEST_STEPS), width)
    flat, weights = _initial_weights(instance, width, rng)
    flat_gradient, gradient = new_weights(instance, width)
    flat_decay, decay = new_weights(instance, width)
    flat_decay[:] = _DECAY["rest"] / count
    decay.terms[:] = _DECAY["terms"] / count
    decay.salience[:] = _DECAY["salience"] / count
    state = _AdamState(flat, flat_gradient, flat_decay, np.zeros_like(flat), np.zeros_like(flat))
    queue = np.zeros(0, np.int64)
    for first in range(0, len(rates), _STEPS_AT_ONCE):
        progress.check_cancelled()
        next_rates = rates[first : first + _STEPS_AT_ONCE]
        wanted = len(next_rates) * batch
        epochs = max(ceil((wanted - len(queue)) / count), 0)
        shuffled = rng.permuted(np.tile(groups, (epochs, 1)), axis=1)
        queue = np.concatenate([queue, (group * shuffled[..., None] + np.arange(group)).ravel()])
        _train(weights, gradient, layout, examples, state, queue[:wanted].reshape(-1, batch), next_rates)
        queue = queue[wanted:]
    return weights


def _width(examples: int, documents: int) -> int:
    if examples < _EXAMPLES_FOR_MIDDLE_WIDTH:
        return _MIDDLE_WIDTH // 2
    return _MIDDLE_WIDTH if examples < _EXAMPLES_PER_DOCUMENT_FOR_FULL_WIDTH * documents else 2 * _MIDDLE_WIDTH


def _learning_rates(steps: int, width: int) -> np.ndarray:
    """They warm up, hold, and fall to 0. Adam's correction for its cold start is folded in."""
    step = np.arange(1, steps + 1)
    schedule = np.minimum(step / _WARM_UP_STEPS, (1 - step / steps) / _FALLING_SHARE).clip(max=1)
    cold_start = (1 - _SCALE_MEMORY**step) ** 0.5 / (1 - _MOMENT_MEMORY**step)
    return (_LEARNING_RATE * min(1, _WIDEST_AT_FULL_RATE / width) * schedule * cold_start).astype(F)


@njit(cache=True, nogil=True)
def _train(
    weights: Weights,
    gradient: Weights,
    layout: Layout,
    examples: Examples,
    state: _AdamState,
    batches: np.ndarray,
    rates: np.ndarray,
) -> None:
    """Compiled, so that the members do not queue for Python's lock at every step."""
    documents, starts, entries, targets, importance, list_size = examples
    for step in range(len(rates)):
        loss_gradient(
            weights, gradient, layout, documents, starts, entries, targets, importance, list_size, batches[step]
        )
        _adam(state.weights, state.gradient, state.decay, state.moment, state.scale, rates[step])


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
