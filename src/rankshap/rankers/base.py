"""What every ranker offers, and what it states about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rankshap.errors import RankerError
from rankshap.features.documents import Document
from rankshap.features.masking import Pieces
from rankshap.rankers.scorers import Cost, Scorer

if TYPE_CHECKING:
    from rankshap.rankers.lexical.index import Index

Pair = tuple[str, str]


@dataclass(frozen=True)
class Traits:
    """What is known of a kind of ranker before one is built. The workflow plans its jobs from these.

    Attributes:
        cost: of its calls, which decides the default budget and estimator.
        pointwise: whether each pair is known to be scored on its own.
        neural: whether it is a model to download, which can use a GPU.
        gradients: whether it has gradients of the score by its token embeddings.
        paid: whether each request may cost money.
        needs_collection: whether it uses a collection's term statistics.
        of_vectors: whether it ranks rows of numbers, not texts.
    """

    cost: Cost = Cost.COSTLY
    pointwise: bool = False
    neural: bool = False
    gradients: bool = False
    paid: bool = False
    needs_collection: bool = False
    of_vectors: bool = False


class Alternative(NamedTuple):
    """Another value that one setting could have. `build` gives the ranker with it, sharing the model's weights."""

    setting: str
    value: object
    other: object
    build: Callable[[], "Ranker"]
    reads_more: bool = False  # it matters only where documents are cut


class Ranker(ABC):
    """Orders a list of documents for a query. `make_ranker` gives one.

    To write your own, a plain function is enough. A class usually extends `PairRanker` or `ListRanker`.

    Attributes:
        name: what messages and saved results call it.
        traits: what it can do.
    """

    name: str
    traits = Traits()

    @abstractmethod
    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        """Score an unmasked list, in full precision.

        Args:
            query: its text.
            documents: the list, in any order.

        Returns:
            A score for each document, in the order given. Higher is better.
        """

    @abstractmethod
    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        """This ranker for one list, ready to score it under any mask.

        Args:
            query: its text, in the pieces that a mask keeps or deletes.
            documents: likewise.
        """

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        """Cut the texts where the ranker stops reading, so that a deletion never pulls in unseen text.

        Args:
            query: its whole text.
            documents: their whole texts.

        Returns:
            The start of the query, and that of each document.
        """
        return query, documents

    def among(self, query: str, candidates: Sequence[Document], shown: Sequence[Document]) -> "Ranker":
        """This ranker for a part of the list, with the other candidates staying in it as they are.

        Args:
            query: its text.
            candidates: the whole list.
            shown: the documents that are explained.
        """
        return self

    def with_collection(self, open_index: Callable[[], "Index"]) -> "Ranker":
        """This ranker with a collection's term statistics, if it needs some and has none.

        Args:
            open_index: gives the collection's index. It is called only if the statistics are needed.
        """
        return self

    def alternatives(self) -> list[Alternative]:
        """The changes of its settings that a diagnosis may try."""
        return []

    def describe(self) -> dict[str, object]:
        """What saved results record. Never a secret."""
        return {"name": self.name}

    def notes(self, query: str, documents: Sequence[str]) -> list[str]:
        """What a reader of this list's explanation should know about the ranker.

        Args:
            query: its text.
            documents: those that are explained.
        """
        return []


def cut_documents(ranker: Ranker, query: str, documents: Sequence[Document]) -> tuple[str, list[Document]]:
    """The query and the documents as far as the ranker reads them."""
    query, texts = ranker.cut(query, [str(document) for document in documents])
    return query, [document.first(len(text)) for document, text in zip(documents, texts)]


def checked_scores(ranker: str, returned: object, expected: int, input_at: Callable[[int], object]) -> np.ndarray:
    """One finite float for each input. A Series that is labelled by position is put back in that order."""
    if hasattr(returned, "sort_index") and set(returned.index) == set(range(expected)):  # type: ignore[attr-defined]
        returned = returned.sort_index()
    if hasattr(returned, "detach"):
        returned = returned.tolist()  # type: ignore[attr-defined]
    try:
        scores = np.asarray(returned, dtype=float)
    except (TypeError, ValueError) as error:
        raise RankerError(f"ranker '{ranker}' must return a list of numbers: {error}") from error
    is_bare_number = scores.shape == () and expected == 1
    if scores.shape not in [(expected,), (expected, 1)] and not is_bare_number:
        raise RankerError(
            f"ranker '{ranker}' returned scores of shape {scores.shape} for {expected} pairs; "
            f"the first pair was {input_at(0)!r:.300}"
        )
    scores = scores.reshape(expected)
    bad = np.flatnonzero(~np.isfinite(scores))
    if len(bad):
        raise RankerError(f"ranker '{ranker}' returned {scores[bad[0]]} for the pair {input_at(bad[0])!r:.300}")
    return scores
