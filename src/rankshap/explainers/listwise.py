"""Gradients of four listwise losses, for a batch of predicted scores against the ranker's.

Arrays are by list and document. `relevance` is the ranker's score, scaled to [0, 1] within each list.
"""

import numpy as np

from rankshap.measures.grem import GREM

SINKHORN_STEPS = 10  # each costs two products forwards and two backwards
APPROX_SHARPNESS = 10.0  # of the sigmoid that stands for "is ranked above"
LISTNET_SCALE = 4.0  # the softmax of [0, 1] alone would be nearly flat
_LOWEST_LOGIT = -30  # below the largest. No weight is then 0, by which Sinkhorn scaling would divide.


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(np.maximum(logits - logits.max(-1, keepdims=True), _LOWEST_LOGIT))
    return weights / weights.sum(-1, keepdims=True)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _gaps(scores: np.ndarray) -> np.ndarray:
    return scores[:, :, None] - scores[:, None, :]


def _gains_and_discounts(relevance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gains = np.exp2(relevance) - 1
    discounts = GREM().discounts(relevance.shape[1]).astype(relevance.dtype)
    ideal = np.sort(gains)[:, ::-1] @ discounts
    return gains / ideal[:, None], discounts


def listnet(predicted: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Cross-entropy between the two lists' top-one probabilities."""
    return _softmax(predicted) - _softmax(LISTNET_SCALE * relevance)


def ranknet(predicted: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Mean logistic loss over the pairs; a pair that the ranker ties has no loss."""
    n_documents = predicted.shape[1]
    preferred = np.sign(_gaps(relevance))
    n_pairs = n_documents * (n_documents - 1) / 2
    by_gap = preferred * _sigmoid(-preferred * _gaps(predicted))
    return -by_gap.sum(2) / n_pairs


def approx_ranks(predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each rank as a sum of sigmoids, and those sigmoids."""
    beaten = _sigmoid(-APPROX_SHARPNESS * _gaps(predicted))
    return 0.5 + beaten.sum(2), beaten


def approx_ndcg(predicted: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Minus NDCG, on approximate ranks."""
    ranks, beaten = approx_ranks(predicted)
    gains, _ = _gains_and_discounts(relevance)
    # The derivative of minus gain / log2(1 + rank).
    by_rank = gains / (np.log2(1 + ranks) ** 2 * (1 + ranks) * np.float32(np.log(2)))
    slopes = APPROX_SHARPNESS * beaten * (1 - beaten)
    return (slopes @ by_rank[:, :, None])[:, :, 0] - by_rank * slopes.sum(2)


def neural_ndcg(predicted: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Minus NDCG under NeuralSort's soft permutation, made doubly stochastic by Sinkhorn scaling."""
    gains, discounts = _gains_and_discounts(relevance)
    n_documents = predicted.shape[1]
    gaps = _gaps(predicted)
    # NeuralSort (Grover et al. 2019): by list, position and document, how far the document stands at that position.
    pull = np.arange(n_documents - 1, -n_documents, -2, dtype=predicted.dtype)
    soft = _softmax(pull[:, None] * predicted[:, None, :] - np.abs(gaps).sum(2)[:, None, :])

    def times(vectors: np.ndarray) -> np.ndarray:
        return (soft @ vectors[:, :, None])[:, :, 0]

    def transposed_times(vectors: np.ndarray) -> np.ndarray:
        return (vectors[:, None, :] @ soft)[:, 0]

    rows = [np.ones_like(predicted)]
    columns = []
    for _ in range(SINKHORN_STEPS):
        columns.append(1 / transposed_times(rows[-1]))
        rows.append(1 / times(columns[-1]))
    # Backwards through the scaling; the gradient by `soft` is a sum of outer products, left by right.
    left = [-discounts * rows[-1]]
    right = [columns[-1] * gains]
    by_rows = -discounts * times(right[0])
    by_columns = gains * transposed_times(left[0])
    for step in reversed(range(SINKHORN_STEPS)):
        by_row_sums = -by_rows * rows[step + 1] ** 2
        by_column_sums = -(by_columns + transposed_times(by_row_sums)) * columns[step] ** 2
        left += [by_row_sums, rows[step]]
        right += [columns[step], by_column_sums]
        by_rows = times(by_column_sums)
        by_columns = np.zeros_like(by_columns)
    by_logits = soft * (np.stack(left, 2) @ np.stack(right, 1))
    by_logits -= soft * by_logits.sum(2, keepdims=True)
    by_spread = -by_logits.sum(1)
    signs = np.sign(gaps)
    return pull @ by_logits + by_spread * signs.sum(2) + (signs @ by_spread[:, :, None])[:, :, 0]


LOSSES = {"neuralndcg": neural_ndcg, "approxndcg": approx_ndcg, "listnet": listnet, "ranknet": ranknet}
