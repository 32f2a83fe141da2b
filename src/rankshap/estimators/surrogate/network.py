"""A small network that predicts the score of any masked pair of one instance.

All documents share it, so what a word does in one document informs the others. Its first layer is a weighted pool
of the kept terms' vectors, plus vectors for the kept query terms, the document and the length.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap.features.instance import Instance

Float = np.float32

# These came with the network, which was tuned on TinyBERT and DL 2019.
_POOL_OFFSET = Float(3)
_POOL_POWER = Float(0.6)  # 0 would make the pool a sum, and 1 a mean
_USUAL_LOG_LENGTH = Float(2)
_HALF_OPEN_LENGTH = Float(5)  # in terms: at this length, half of the document's own vector shows
# These were tuned on DL 2019, with BM25 and TinyBERT fused into an order.
_ORDER_SHARPNESS = Float(3)
_ORDER_WEIGHT = Float(1)

_LARGEST_LOGIT = Float(20)  # past it a sigmoid is 0 or 1 in float32, and its exponential could overflow

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inlined = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")

# Rows of `Weights.side`. Each query term then has two: for being kept, and for standing in the document too.
# The documents' rows come last.
BIAS, LENGTH, NO_QUERY, FIRST_QUERY_ROW = range(4)
# Rows of `Weights.head`: the second layer's bias, and the output's weights on each layer.
SECOND_BIAS, ON_SECOND, ON_FIRST = range(3)
# Columns of what the forward pass keeps of each example for the backward pass.
_SCALE, _LOG_LENGTH, _GATE, _LACKS_QUERY, _MASS = range(5)


class Layout(NamedTuple):
    """What the compiled code needs to know of an instance."""

    starts: np.ndarray
    terms: np.ndarray  # by entry
    counts: np.ndarray  # by entry: how often the document holds the term
    document_rows: np.ndarray  # in `Weights.side`. Duplicate documents share one.
    shared: int
    fixed_length: float  # stands for text that masking leaves


class Weights(NamedTuple):
    """Views of one flat vector, which the optimiser steps as a whole."""

    terms: np.ndarray
    salience: np.ndarray  # a term's log weight in the pool
    side: np.ndarray
    hidden: np.ndarray
    head: np.ndarray
    offset: np.ndarray


def make_layout(instance: Instance, originals: np.ndarray, fixed_length: float) -> Layout:
    counts = instance.values[instance.entry_documents, instance.entry_terms].astype(Float)
    rows = FIRST_QUERY_ROW + 2 * instance.shared + originals
    return Layout(instance.starts, instance.entry_terms, counts, rows, instance.shared, fixed_length)


def new_weights(instance: Instance, width: int) -> tuple[np.ndarray, Weights]:
    """All zero, as the flat vector and as its views."""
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
    flat = np.zeros(ends[-1], Float)
    views = [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes)]
    return flat, Weights(*views)


@_inlined
def _add(target: np.ndarray, row: int, source: np.ndarray, source_row: int, amount: Float) -> None:
    for unit in range(target.shape[1]):
        target[row, unit] += amount * source[source_row, unit]


@_inlined
def _summaries(mass: Float, length: Float) -> tuple[Float, Float, Float]:
    """The pool's scale, the length input, and how far the document's own vector shows. Empty documents tie."""
    scale = (mass + _POOL_OFFSET) ** -_POOL_POWER
    log_length = np.log(length + Float(1)) - _USUAL_LOG_LENGTH
    gate = length / (length + _HALF_OPEN_LENGTH)
    return scale, log_length, gate


@_inlined
def _mix(
    first: np.ndarray,
    row: int,
    pool: np.ndarray,
    query_input: np.ndarray,
    at: int,
    side: np.ndarray,
    document_row: int,
    scale: Float,
    log_length: Float,
    gate: Float,
    no_query: Float,
) -> None:
    """One row of the first layer, from the pool and the query input in row `at`."""
    for unit in range(first.shape[1]):
        context = (
            side[BIAS, unit]
            + log_length * side[LENGTH, unit]
            + no_query * side[NO_QUERY, unit]
            + gate * side[document_row, unit]
        )
        first[row, unit] = max(scale * pool[at, unit] + query_input[at, unit] + context, Float(0))


@_kernel
def _finish(weights: Weights, first: np.ndarray, second: np.ndarray, outputs: np.ndarray) -> None:
    """From the first layer, fill the second and the outputs."""
    np.dot(first, weights.hidden, second)
    head = weights.head
    for row in range(len(first)):
        total = weights.offset[0]
        for unit in range(first.shape[1]):
            second[row, unit] = max(second[row, unit] + head[SECOND_BIAS, unit], Float(0))
            total += second[row, unit] * head[ON_SECOND, unit] + first[row, unit] * head[ON_FIRST, unit]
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
    n_documents = len(layout.document_rows)
    entries = len(layout.terms)
    width = weights.terms.shape[1]
    vectors = weights.terms
    side = weights.side
    salience = np.exp(weights.salience)
    outputs = np.empty((len(orders), entries), Float)
    first = np.empty((entries, width), Float)
    second = np.empty((entries, width), Float)
    for walk in range(len(orders)):
        pool = np.zeros((n_documents, width), Float)
        query_input = np.zeros((n_documents, width), Float)
        no_query = Float(1)
        mass = np.zeros(n_documents, Float)
        length = np.full(n_documents, layout.fixed_length, Float)
        for term in orders[walk]:
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                document = posting_documents[posting]
                entry = posting_entries[posting]
                count = layout.counts[entry]
                _add(pool, document, vectors, term, count * salience[term])
                mass[document] += count * salience[term]
                length[document] += count
                if term < layout.shared:
                    _add(query_input, document, side, FIRST_QUERY_ROW + 2 * term, Float(1))
                    _add(query_input, document, side, FIRST_QUERY_ROW + 2 * term + 1, min(count, Float(1)))
                    no_query = Float(0)
                scale, log_length, gate = _summaries(mass[document], length[document])
                document_row = layout.document_rows[document]
                _mix(first, entry, pool, query_input, document, side, document_row, scale, log_length, gate, no_query)
        _finish(weights, first, second, outputs[walk])
    return outputs


@_kernel
def _residuals(outputs: np.ndarray, targets: np.ndarray, list_size: int) -> np.ndarray:
    """Of the squared error. With a `list_size`, of RankNet's loss within each list, since only orders are known."""
    if not list_size:
        return outputs - targets
    residuals = np.zeros(len(outputs), Float)
    for row in range(len(outputs)):
        for other in range(row - row % list_size, row):
            is_above = Float(0.5) * (Float(targets[row] > targets[other]) + Float(targets[row] >= targets[other]))
            gap = min(max(_ORDER_SHARPNESS * (outputs[other] - outputs[row]), -_LARGEST_LOGIT), _LARGEST_LOGIT)
            residual = (Float(1) / (Float(1) + np.exp(gap)) - is_above) * _ORDER_WEIGHT / Float(list_size)
            residuals[row] += residual
            residuals[other] -= residual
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
    n_rows = len(rows)
    width = weights.terms.shape[1]
    vectors = weights.terms
    side = weights.side
    head = weights.head
    salience = np.exp(weights.salience)
    terms = layout.terms
    counts = layout.counts
    pool = np.zeros((n_rows, width), Float)
    query_input = np.zeros((n_rows, width), Float)
    inputs = np.empty((n_rows, _MASS + 1), Float)
    first = np.empty((n_rows, width), Float)
    second = np.empty((n_rows, width), Float)
    outputs = np.empty(n_rows, Float)
    for row in range(n_rows):  # forwards
        mass = Float(0)
        length = Float(layout.fixed_length)
        no_query = Float(1)
        for kept in range(kept_starts[rows[row]], kept_starts[rows[row] + 1]):
            term = terms[kept_entries[kept]]
            count = counts[kept_entries[kept]]
            _add(pool, row, vectors, term, count * salience[term])
            mass += count * salience[term]
            length += count
            if term < layout.shared:
                _add(query_input, row, side, FIRST_QUERY_ROW + 2 * term, Float(1))
                _add(query_input, row, side, FIRST_QUERY_ROW + 2 * term + 1, min(count, Float(1)))
                no_query = Float(0)
        scale, log_length, gate = _summaries(mass, length)
        inputs[row, _SCALE] = scale
        inputs[row, _LOG_LENGTH] = log_length
        inputs[row, _GATE] = gate
        inputs[row, _LACKS_QUERY] = no_query
        inputs[row, _MASS] = mass
        document_row = layout.document_rows[documents[rows[row]]]
        _mix(first, row, pool, query_input, row, side, document_row, scale, log_length, gate, no_query)
    _finish(weights, first, second, outputs)

    head_gradient = gradient.head
    side_gradient = gradient.side
    vectors_gradient = gradient.terms
    salience_gradient = gradient.salience
    slopes = Float(2 / n_rows) * importance[rows] * _residuals(outputs, targets[rows], list_size)
    for row in range(n_rows):  # backwards through the output and the second layer
        slope = slopes[row]
        gradient.offset[0] += slope
        _add(head_gradient, ON_SECOND, second, row, slope)
        _add(head_gradient, ON_FIRST, first, row, slope)
        for unit in range(width):
            second[row, unit] = slope * head[ON_SECOND, unit] * Float(second[row, unit] > 0)
        _add(head_gradient, SECOND_BIAS, second, row, Float(1))
    np.dot(first.T, second, gradient.hidden)
    back = np.dot(second, weights.hidden.T)
    for row in range(n_rows):  # backwards through the first layer and the pool
        scale = inputs[row, _SCALE]
        along_pool = Float(0)
        for unit in range(width):
            back[row, unit] = (back[row, unit] + slopes[row] * head[ON_FIRST, unit]) * Float(first[row, unit] > 0)
            along_pool += back[row, unit] * pool[row, unit]
        # A term's salience also adds to the mass, which scales the whole pool down.
        dilution = along_pool * _POOL_POWER / (inputs[row, _MASS] + _POOL_OFFSET)
        _add(side_gradient, BIAS, back, row, Float(1))
        _add(side_gradient, LENGTH, back, row, inputs[row, _LOG_LENGTH])
        _add(side_gradient, NO_QUERY, back, row, inputs[row, _LACKS_QUERY])
        _add(side_gradient, layout.document_rows[documents[rows[row]]], back, row, inputs[row, _GATE])
        for kept in range(kept_starts[rows[row]], kept_starts[rows[row] + 1]):
            term = terms[kept_entries[kept]]
            count = counts[kept_entries[kept]]
            share = scale * count * salience[term]
            along_term = Float(0)
            for unit in range(width):
                along_term += back[row, unit] * vectors[term, unit]
            _add(vectors_gradient, term, back, row, share)
            salience_gradient[term] += share * (along_term - dilution)
            if term < layout.shared:
                _add(side_gradient, FIRST_QUERY_ROW + 2 * term, back, row, Float(1))
                _add(side_gradient, FIRST_QUERY_ROW + 2 * term + 1, back, row, min(count, Float(1)))
    return outputs
