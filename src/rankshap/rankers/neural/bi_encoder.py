"""Bi-encoders: the score is the similarity of two embeddings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rankshap.features.masking import Pieces
from rankshap.rankers.base import Pair
from rankshap.rankers.neural import hub
from rankshap.rankers.neural.base import NeuralRanker, opened
from rankshap.rankers.neural.cutting import ReadPartsScorer, cut_as_read
from rankshap.rankers.neural.engine import Loader
from rankshap.rankers.neural.facts import Loaded
from rankshap.rankers.pairs import CachingScorer, PairRanker
from rankshap.rankers.scorers import PairLengths

if TYPE_CHECKING:
    import torch

    from rankshap.rankers.neural.library import LibraryRanker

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
        queries = vectors[[row_of[query] for query, _ in inputs]]
        documents = vectors[[row_of[document] for _, document in inputs]]
        similarity = SIMILARITIES[self.facts.similarity]
        return similarity(queries, documents).astype(float)

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        return cut_as_read(self.encode, query, documents)

    def fast_scorer(self, query: Pieces, documents: Sequence[Pieces]) -> CachingScorer:
        return ReadPartsScorer(self, query, documents)


@dataclass(frozen=True)
class EmbedderLoader(Loader):
    model: "str | torch.nn.Module"
    query_prefix: str | None
    document_prefix: str | None
    max_length: int | None
    device: str | None
    batch_size: int | None
    trust_remote_code: bool
    default_class: str

    @property
    def names(self) -> list[str]:
        return [self.model] if isinstance(self.model, str) else []

    def load(self) -> "Loaded | LibraryRanker":
        from rankshap.rankers.neural.embedders import LibraryBiEncoder, with_network

        library = LibraryBiEncoder(
            self.model,
            self.query_prefix,
            self.document_prefix,
            self.max_length,
            self.device,
            self.batch_size,
            self.trust_remote_code,
            self.default_class,
        )
        return with_network(library)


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
    """The ranker type "bi-encoder": a dense, sparse or multi-vector model. The score is its own similarity.

    Args:
        model: a Hugging Face name or folder, or an object of sentence-transformers.
        query_prefix: goes before each query, in place of the model's own prompt.
        document_prefix: the same for each document.
        max_length: the most tokens to read of a text. By default, the model's limit.
        device: by default CUDA, else Apple's GPU, else the processor. An object stays where it is.
        batch_size: the pairs in a batch, where the model's library scores.
        trust_remote_code: whether code in the checkpoint may run.
        precision: as for `cross_encoder`.
        batch_tokens: the size of a batch on the fast path.
        default_class: the class of sentence-transformers that loads a checkpoint which that library did not save.
    """
    if isinstance(model, str):
        model = hub.full_name(model)
    loader = EmbedderLoader(
        model, query_prefix, document_prefix, max_length, device, batch_size, trust_remote_code, default_class
    )
    return opened(DenseEncoder, loader, precision, batch_tokens)


sparse_encoder = partial(bi_encoder, default_class="SparseEncoder")
