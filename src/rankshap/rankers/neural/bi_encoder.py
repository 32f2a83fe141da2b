"""Bi-encoders: the score is the similarity of two embeddings."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rankshap.features.masking import Pieces
from rankshap.rankers.base import Pair
from rankshap.rankers.neural import hub
from rankshap.rankers.neural.base import NeuralRanker, opened
from rankshap.rankers.neural.cutting import ReadPartsScorer, cut_as_read
from rankshap.rankers.neural.engine import Loader
from rankshap.rankers.pairs import CachingScorer, PairRanker
from rankshap.rankers.scorers import PairLengths

if TYPE_CHECKING:
    import torch

Sides = tuple[bytes, bytes]  # the tokens of the query and of the document

_SHORTEST_VECTOR = 1e-12  # as in torch's `normalize`


def _dot(queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", queries, documents)


def _cosine(queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
    lengths = [np.sqrt(_dot(side, side)).clip(min=_SHORTEST_VECTOR) for side in (queries, documents)]
    return _dot(queries, documents) / (lengths[0] * lengths[1])


SIMILARITIES = {"cosine": _cosine, "dot": _dot}


class DenseEncoder(NeuralRanker[Sides]):
    """One network embeds both sides, and each distinct text once."""

    training_lengths = PairLengths.LONGER

    def encode(self, pairs: list[Pair]) -> list[Sides]:
        queries = self._packed([query for query, _ in pairs], self.facts.prefixes[0])
        return list(zip(queries, self._packed([text for _, text in pairs], self.facts.prefixes[1])))

    def _packed(self, texts: list[str], prefix: str) -> list[bytes]:
        distinct = list(dict.fromkeys(texts))
        packed = dict(zip(distinct, self.tokens.packed([prefix + text for text in distinct])))
        return [packed[text] for text in texts]

    def network_inputs(self, inputs: Sequence[Sides]) -> list[bytes]:
        return list(dict.fromkeys(side for sides in inputs for side in sides))

    def computed(self, inputs: Sequence[Sides], rounded: bool, report: Callable[[int], None]) -> np.ndarray:
        texts = self.network_inputs(inputs)
        embedded = 0

        def report_pairs(count: int) -> None:
            nonlocal embedded
            before = embedded * len(inputs) // len(texts)
            embedded += count
            report(embedded * len(inputs) // len(texts) - before)

        vectors = self.runtime.outputs(texts, rounded, report_pairs)
        row_of = {text: row for row, text in enumerate(texts)}
        queries, documents = (vectors[[row_of[text] for text in side]] for side in zip(*inputs))
        return SIMILARITIES[self.facts.similarity](queries, documents).astype(float)

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        return cut_as_read(self.encode, query, documents)

    def fast_scorer(self, query: Pieces, documents: Sequence[Pieces]) -> CachingScorer:
        return ReadPartsScorer(self, query, documents)


def bi_encoder(
    model: "str | torch.nn.Module",
    query_prefix: str | None = None,
    document_prefix: str | None = None,
    max_length: int | None = None,
    device: str | None = None,
    batch_size: int | None = None,
    trust_remote_code: bool = False,
    precision: str = "auto",
    batch_tokens: int | None = None,
    *,
    default_class: str = "SentenceTransformer",
) -> PairRanker:
    """`model` is a Hugging Face name or folder, or an object of sentence-transformers. Prefixes replace its own."""
    names = []
    if isinstance(model, str):
        model = hub.full_name(model)
        names = [model]
    arguments = (model, query_prefix, document_prefix, max_length, device, batch_size, trust_remote_code, default_class)
    return opened(DenseEncoder, Loader("embedders:load_embedder", arguments, names), precision, batch_tokens)


sparse_encoder = partial(bi_encoder, default_class="SparseEncoder")
