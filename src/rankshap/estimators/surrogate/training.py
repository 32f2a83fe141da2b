"""Fitting one network with Adam."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap import progress
from rankshap.estimators.adam import Adam, adam_step, bias_correction
from rankshap.estimators.surrogate.network import (
    FIRST_QUERY_ROW,
    ON_SECOND,
    Float,
    Layout,
    Weights,
    loss_gradient,
    new_weights,
)
from rankshap.features.instance import Instance

_STEPS_AT_ONCE = 100  # between two chances to cancel

# All of these were tuned on TinyBERT and DL 2019.
_BATCH = 128
_FEATURES_PER_BATCH = 600  # each so many more features add one `_BATCH` to a batch...
_EXAMPLES_PER_BATCH = 2000  # ...as long as there are so many examples for it
_MIDDLE_WIDTH = 64  # of the layers. Few examples get half of it, and many get twice as much.
_EXAMPLES_FOR_MIDDLE_WIDTH = 8000
_EXAMPLES_PER_DOCUMENT_FOR_FULL_WIDTH = 2000
_SEEN_PER_ROOT_EXAMPLE = 5000  # a fit goes through this many examples, times the root of their number
_FEWEST_STEPS = 500
_LEARNING_RATE = 0.02
_WIDEST_AT_FULL_RATE = 46  # past this width, the rate falls in proportion
_WARM_UP_STEPS = 20
_FALLING_SHARE = 2 / 3  # of the steps, over which the rate falls to 0
_MOST_COUNTED_DRAWS = 30  # these three shape an example's importance
_LENGTH_OFFSET = 3.0
_LENGTH_POWER = -0.4
_TERM_DECAY = 0.4  # weight decay is a prior, so it is divided by the number of examples
_OTHER_DECAY = 0.1
_INITIAL_TERM_SPREAD = 0.1
_INITIAL_CONTEXT_SPREAD = 0.2
_ADAM = Adam(mean_memory=0.9, square_memory=0.98, epsilon=1e-7, least_square=1e-24)

_LEAST_GRADIENT = 1e-12  # keeps the running mean out of the slow denormal numbers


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
    mean: np.ndarray
    square: np.ndarray


def make_examples(
    instance: Instance, documents: np.ndarray, masks: np.ndarray, targets: np.ndarray, draws: np.ndarray
) -> Examples:
    kept = masks.sum(1)
    entries = (np.repeat(instance.starts[documents], kept) + np.nonzero(masks)[1]).astype(np.int32)
    importance = _importance(kept, draws)
    starts = np.concatenate([[0], np.cumsum(kept)])
    return Examples(documents, starts, entries, targets.astype(Float), (importance / importance.mean()).astype(Float))


def _importance(kept: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Each example's weight in the loss. Short texts, and pairs that were drawn often, decide more of a value."""
    for_draws = np.sqrt(np.minimum(draws, _MOST_COUNTED_DRAWS))
    for_length = (kept + _LENGTH_OFFSET) ** _LENGTH_POWER
    return for_draws * for_length


def fit(
    instance: Instance, layout: Layout, examples: Examples, rng: np.random.Generator, lists: np.ndarray | None = None
) -> Weights:
    """For examples that come in lists, `lists` numbers those to learn from."""
    group = examples.list_size or 1
    groups = np.arange(len(examples.targets)) if lists is None else lists
    count = len(groups) * group
    width = _width(count, instance.n_documents)
    batch = max(_batch_size(count, width, instance.n_features) // group, 1) * group
    steps = max(int(_SEEN_PER_ROOT_EXAMPLE * count**0.5 / batch), _FEWEST_STEPS)
    rates = _learning_rates(steps, width)
    flat, weights = _initial_weights(instance, width, rng)
    flat_gradient, gradient = new_weights(instance, width)
    flat_decay, decay = new_weights(instance, width)
    flat_decay[:] = _OTHER_DECAY / count
    decay.terms[:] = _TERM_DECAY / count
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


def _batch_size(examples: int, width: int, n_features: int) -> int:
    """A step updates every weight, so a large vocabulary needs larger batches to stay linear in time."""
    for_vocabulary = min(round(n_features / _FEATURES_PER_BATCH), examples // _EXAMPLES_PER_BATCH)
    return _BATCH * max(1, width // _MIDDLE_WIDTH, for_vocabulary)


def _learning_rates(steps: int, width: int) -> np.ndarray:
    """They warm up, hold, and fall to 0."""
    step = np.arange(1, steps + 1)
    schedule = np.minimum(step / _WARM_UP_STEPS, (1 - step / steps) / _FALLING_SHARE).clip(max=1)
    peak = _LEARNING_RATE * min(1, _WIDEST_AT_FULL_RATE / width)
    return (peak * schedule * bias_correction(_ADAM, step)).astype(Float)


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
        _update(state.weights, state.gradient, state.decay, state.mean, state.square, rates[step])


def _initial_weights(instance: Instance, width: int, rng: np.random.Generator) -> tuple[np.ndarray, Weights]:
    flat, weights = new_weights(instance, width)
    context = weights.side[: FIRST_QUERY_ROW + 2 * instance.shared]
    weights.terms[:] = rng.normal(0, _INITIAL_TERM_SPREAD, weights.terms.shape)
    context[:] = rng.normal(0, _INITIAL_CONTEXT_SPREAD, context.shape)
    layer_spread = width**-0.5  # LeCun's, which keeps a layer's outputs as large as its inputs
    weights.hidden[:] = rng.normal(0, layer_spread, weights.hidden.shape)
    weights.head[ON_SECOND] = rng.normal(0, layer_spread, width)
    return flat, weights


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _update(
    weights: np.ndarray, gradient: np.ndarray, decay: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: Float
) -> None:
    """Step every weight, and clear its gradient for the next batch."""
    for at in range(len(weights)):
        slope = gradient[at] + decay[at] * weights[at] + Float(_LEAST_GRADIENT)
        gradient[at] = 0
        change, mean[at], square[at] = adam_step(_ADAM, slope, mean[at], square[at], rate)
        weights[at] -= change
