"""A small network that predicts the score of any masked pair of one instance.

All documents share it, so what a word does in one document informs the others. Its first layer is a weighted pool
of the kept terms' vectors, plus vectors for the kept query terms, the document and the length.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap.features.instance import Instance

F = np.float32
_POOL_OFFSET = F(3)
_POOL_POWER = F(0.6)
_HALF_OPEN_LENGTH = F(5)
# Both were tuned on DL 2019, with BM25 and TinyBERT fused into an order.
_ORDER_SHARPNESS = F(3)
_ORDER_WEIGHT = F(1)
_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inlined = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")

# Rows of `Weights.side`; the query terms' rows and then the documents' follow.
BIAS, LENGTH, NO_QUERY, FIRST_QUERY_ROW = range(4)


class Layout(NamedTuple):
    starts: np.ndarray
    terms: np.ndarray  # by entry
    counts: np.ndarray  # by entry: how often the document holds the term
    document_rows: np.ndarray
    shared: int
    fixed_length: float  # stands for text that masking leaves


class Weights(NamedTuple):
    """Views of one flat vector, which the optimiser steps as a whole."""

    terms: np.ndarray
    salience: np.ndarray  # a term's log weight in the pool
    side: np.ndarray
    hidden: np.ndarray
    head: np.ndarray  # rows: the hidden layer's bias, the weights on that layer, the weights on the first layer
    offset: np.ndarray


def make_layout(instance: Instance, originals: np.ndarray, fixed_length: float) -> Layout:
    counts = instance.values[instance.entry_documents, instance.entry_terms].astype(F)
    rows = FIRST_QUERY_ROW + 2 * instance.shared + originals
    return Layout(instance.starts, instance.entry_terms, counts, rows, instance.shared, fixed_length)


def new_weights(instance: Instance, width: int) -> tuple[np.ndarray, Weights]:
    side_rows = FIRST_QUERY_ROW + 2 * instance.shared + instance.n_documents
    shapes = [
        (instance.n_features, width),
        (instance.n_features,),
        (side_rows, width),
        (width, width),
        (3, width),
        (1,),
    ]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    flat = np.zeros(ends[-1], F)
    return flat, Weights(*(part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes)))


@_inlined
def _add(target: np.ndarray, row: int, source: np.ndarray, source_row: int, amount: F) -> None:
    for unit in range(target.shape[1]):
        target[row, unit] += amount * source[source_row, unit]


@_inlined
def _summaries(mass: F, length: F) -> tuple[F, F, F]:
    """The pool's scale, the length input, and how far the document's own vector shows. Empty documents tie."""
    return (mass + _POOL_OFFSET) ** -_POOL_POWER, np.log(length + F(1)) - F(2), length / (length + _HALF_OPEN_LENGTH)


@_inlined
def _mix(first: np.ndarray, row: int, pool: np.ndarray, fixed: np.ndarray, at: int, side: np.ndarray,
         document_row: int, scale: F, size: F, gate: F, no_query: F) -> None:  # fmt: skip
    for u in range(first.shape[1]):
        context = side[BIAS, u] + size * side[LENGTH, u] + no_query * side[NO_QUERY, u] + gate * side[document_row, u]
        first[row, u] = max(scale * pool[at, u] + fixed[at, u] + context, F(0))


@_kernel
def _finish(weights: Weights, first: np.ndarray, second: np.ndarray, outputs: np.ndarray) -> None:
    np.dot(first, weights.hidden, second)
    head = weights.head
    for row in range(len(first)):
        total = weights.offset[0]
        for u in range(first.shape[1]):
            second[row, u] = max(second[row, u] + head[0, u], F(0))
            total += second[row, u] * head[1, u] + first[row, u] * head[2, u]
        outputs[row] = total


@_kernel
def predict_walks(
    weights: Weights,
    layout: Layout,
    orders: np.ndarray,
    posting_starts: np.ndarray,
    posting_documents: np.ndarray,
    posting_entries: np.ndarray,
) -> np.ndarray:
    """By walk and entry, the prediction just after that feature entered."""
    k = len(layout.document_rows)
    entries = len(layout.terms)
    width = weights.terms.shape[1]
    vectors = weights.terms
    side = weights.side
    salience = np.exp(weights.salience)
    outputs = np.empty((len(orders), entries), F)
    first = np.empty((entries, width), F)
    second = np.empty((entries, width), F)
    for walk in range(len(orders)):
        pool = np.zeros((k, width), F)
        fixed = np.zeros((k, width), F)
        no_query = F(1)
        mass = np.zeros(k, F)
        length = np.full(k, layout.fixed_length, F)
        for term in orders[walk]:
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                d = posting_documents[posting]
                entry = posting_entries[posting]
                count = layout.counts[entry]
                _add(pool, d, vectors, term, count * salience[term])
                mass[d] += count * salience[term]
                length[d] += count
                if term < layout.shared:
                    _add(fixed, d, side, FIRST_QUERY_ROW + 2 * term, F(1))
                    _add(fixed, d, side, FIRST_QUERY_ROW + 2 * term + 1, min(count, F(1)))
                    no_query = F(0)
                scale, size, gate = _summaries(mass[d], length[d])
                _mix(first, entry, pool, fixed, d, side, layout.document_rows[d], scale, size, gate, no_query)
        _finish(weights, first, second, outputs[walk])
    return outputs


@_kernel
def _residuals(outputs: np.ndarray, targets: np.ndarray, list_size: int) -> np.ndarray:
    """Of the squared error. With a `list_size`, of RankNet's loss within each list, since only orders are known."""
    if not list_size:
        return outputs - targets
    residuals = np.zeros(len(outputs), F)
    for i in range(len(outputs)):
        for j in range(i - i % list_size, i):
            is_above = F(0.5) * (F(targets[i] > targets[j]) + F(targets[i] >= targets[j]))
            gap = min(max(_ORDER_SHARPNESS * (outputs[j] - outputs[i]), F(-20)), F(20))
            residual = (F(1) / (F(1) + np.exp(gap)) - is_above) * _ORDER_WEIGHT / F(list_size)
            residuals[i] += residual
            residuals[j] -= residual
    return residuals


@_kernel
def loss_gradient(
    weights: Weights,
    gradient: Weights,
    layout: Layout,
    documents: np.ndarray,
    kept_starts: np.ndarray,
    kept_entries: np.ndarray,
    targets: np.ndarray,
    importance: np.ndarray,
    list_size: int,
    rows: np.ndarray,
) -> np.ndarray:
    """Add the gradient of the loss on `rows` to `gradient`; return the predictions."""
    n = len(rows)
    width = weights.terms.shape[1]
    vectors = weights.terms
    side = weights.side
    head = weights.head
    salience = np.exp(weights.salience)
    terms = layout.terms
    counts = layout.counts
    pool = np.zeros((n, width), F)
    fixed = np.zeros((n, width), F)
    inputs = np.empty((n, 5), F)
    first = np.empty((n, width), F)
    second = np.empty((n, width), F)
    outputs = np.empty(n, F)
    for i in range(n):
        mass = F(0)
        length = F(layout.fixed_length)
        no_query = F(1)
        for kept in range(kept_starts[rows[i]], kept_starts[rows[i] + 1]):
            term = terms[kept_entries[kept]]
            count = counts[kept_entries[kept]]
            _add(pool, i, vectors, term, count * salience[term])
            mass += count * salience[term]
            length += count
            if term < layout.shared:
                _add(fixed, i, side, FIRST_QUERY_ROW + 2 * term, F(1))
                _add(fixed, i, side, FIRST_QUERY_ROW + 2 * term + 1, min(count, F(1)))
                no_query = F(0)
        scale, size, gate = _summaries(mass, length)
        inputs[i, 0] = scale
        inputs[i, 1] = size
        inputs[i, 2] = gate
        inputs[i, 3] = no_query
        inputs[i, 4] = mass
        _mix(first, i, pool, fixed, i, side, layout.document_rows[documents[rows[i]]], scale, size, gate, no_query)
    _finish(weights, first, second, outputs)

    d_head = gradient.head
    d_side = gradient.side
    d_vectors = gradient.terms
    d_salience = gradient.salience
    slopes = F(2 / n) * importance[rows] * _residuals(outputs, targets[rows], list_size)
    for i in range(n):
        slope = slopes[i]
        gradient.offset[0] += slope
        _add(d_head, 1, second, i, slope)
        _add(d_head, 2, first, i, slope)
        for u in range(width):
            second[i, u] = slope * head[1, u] * F(second[i, u] > 0)
        _add(d_head, 0, second, i, F(1))
    np.dot(first.T, second, gradient.hidden)
    back = np.dot(second, weights.hidden.T)
    for i in range(n):
        scale = inputs[i, 0]
        along_pool = F(0)
        for u in range(width):
            back[i, u] = (back[i, u] + slopes[i] * head[2, u]) * F(first[i, u] > 0)
            along_pool += back[i, u] * pool[i, u]
        dilution = along_pool * _POOL_POWER / (inputs[i, 4] + _POOL_OFFSET)
        _add(d_side, BIAS, back, i, F(1))
        _add(d_side, LENGTH, back, i, inputs[i, 1])
        _add(d_side, NO_QUERY, back, i, inputs[i, 3])
        _add(d_side, layout.document_rows[documents[rows[i]]], back, i, inputs[i, 2])
        for kept in range(kept_starts[rows[i]], kept_starts[rows[i] + 1]):
            term = terms[kept_entries[kept]]
            count = counts[kept_entries[kept]]
            share = scale * count * salience[term]
            along_term = F(0)
            for u in range(width):
                along_term += back[i, u] * vectors[term, u]
            _add(d_vectors, term, back, i, share)
            d_salience[term] += share * (along_term - dilution)
            if term < layout.shared:
                _add(d_side, FIRST_QUERY_ROW + 2 * term, back, i, F(1))
                _add(d_side, FIRST_QUERY_ROW + 2 * term + 1, back, i, min(count, F(1)))
    return outputs
