"""Rankers of rerankers, LangChain and LlamaIndex. None is imported until the user hands over its object."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankshap.errors import RankerError
from rankshap.features.documents import TEXT_FIELD, Document
from rankshap.rankers.adapters.function import minus_ranks
from rankshap.rankers.adapters.turns import turn
from rankshap.rankers.base import checked_scores
from rankshap.rankers.lists import ListRanker

if TYPE_CHECKING:
    from llama_index.core.schema import NodeWithScore

_POSITION = "rankshap_position"


def _metadata(document: Document) -> dict[str, object]:
    return {name: value for name, value in document.fields.items() if name != TEXT_FIELD}


class _LibraryRanker(ListRanker):
    equal_texts_tie = True

    def __init__(self, reranker: Any) -> None:
        self.reranker = reranker
        self.name = type(reranker).__name__

    def keeping_all(self, count: int) -> Any:
        """A copy that drops no document. The user's own object keeps its `top_n`."""
        whole = copy.copy(self.reranker)
        for limit in ("top_n", "k"):
            if isinstance(getattr(whole, limit, None), int):
                setattr(whole, limit, count)
        return whole

    def scores_of(self, best_first: Sequence[tuple[int, float | None]], documents: list[Document]) -> np.ndarray:
        """The library's scores if it gave one for every document and they match its order; else minus the ranks."""
        positions = [position for position, _ in best_first]
        given = [score for _, score in best_first if score is not None]
        if len(given) < len(documents) or np.any(np.diff(given) > 0):
            return minus_ranks(positions, len(documents))
        return checked_scores(self.name, np.array(given)[np.argsort(positions)], len(documents), documents.__getitem__)


class Rerankers(_LibraryRanker):
    def score_list(self, query: str, documents: list[Document]) -> np.ndarray:
        from rerankers import Document as Theirs

        given = [Theirs(str(document), at, _metadata(document)) for at, document in enumerate(documents)]
        with turn():
            ranked = self.reranker.rank(query, given)
        if ranked.has_scores:
            by_score = sorted(ranked.results, key=lambda result: -result.score)
            return self.scores_of([(each.doc_id, each.score) for each in by_score], documents)
        by_rank = sorted(ranked.results, key=lambda result: result.rank)
        return self.scores_of([(each.doc_id, None) for each in by_rank], documents)


class LangChain(_LibraryRanker):
    """A document compressor. It gives an order, and some put a `relevance_score` in the metadata."""

    def score_list(self, query: str, documents: list[Document]) -> np.ndarray:
        from langchain_core.documents import Document as Theirs

        given = []
        for at, document in enumerate(documents):
            metadata = {**_metadata(document), _POSITION: at}
            metadata.pop("relevance_score", None)  # an earlier stage's must not pass for this one's
            given.append(Theirs(str(document), id=str(document.id), metadata=metadata))
        with turn():
            kept = self.keeping_all(len(given)).compress_documents(given, query)
        if not all(_POSITION in each.metadata for each in kept):
            raise RankerError(f"ranker '{self.name}' drops the documents' metadata, so they cannot be told apart")
        return self.scores_of(
            [(each.metadata[_POSITION], each.metadata.get("relevance_score")) for each in kept], documents
        )


class LlamaIndex(_LibraryRanker):
    """A node postprocessor. A node that the user gave keeps its metadata, its templates and its score."""

    def score_list(self, query: str, documents: list[Document]) -> np.ndarray:
        given = [self._node(document) for document in documents]
        position_of = {each.node.node_id: at for at, each in enumerate(given)}
        with turn():
            kept = self.keeping_all(len(given)).postprocess_nodes(given, query_str=query)
        return self.scores_of([(position_of[each.node.node_id], each.score) for each in kept], documents)

    @staticmethod
    def _node(document: Document) -> "NodeWithScore":
        from llama_index.core.schema import BaseNode, NodeWithScore, TextNode

        native = getattr(document.native, "node", document.native)
        if isinstance(native, BaseNode):
            node = native.model_copy(update={"metadata": _metadata(document), "embedding": None}, deep=True)
            node.set_content(str(document))
        else:
            metadata = _metadata(document)
            hidden = list(metadata)  # or the model would read them as text
            node = TextNode(
                id_=str(document.id),
                text=str(document),
                metadata=metadata,
                excluded_embed_metadata_keys=hidden,
                excluded_llm_metadata_keys=hidden,
            )
        return NodeWithScore(node=node, score=getattr(document.native, "score", None))
