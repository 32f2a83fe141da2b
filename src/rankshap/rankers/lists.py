"""Rankers that see a query and all its documents in one call."""

import copy
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from rankshap import progress
from rankshap.errors import RankerError
from rankshap.features.documents import Document
from rankshap.features.instance import Instance
from rankshap.features.masked_documents import MaskableDocuments
from rankshap.features.masking import Pieces
from rankshap.rankers.agreement import float32_noise
from rankshap.rankers.base import Ranker, cut_documents
from rankshap.rankers.scorers import Scorer

_MOST_FLOAT_NOISE = 1e-4  # or a large constant in every score would make unequal ones tie
_FEWEST_TO_PROBE = 3  # documents: any two scores are sorted


class ListRanker(Ranker):
    """A ranker that sees the whole list in each call. Subclasses give `score_list`."""

    # The whole list of candidates, with None where a shown document stands. Empty if all of them are shown.
    surroundings: Sequence[Document | None] = ()
    equal_texts_tie = False  # up to float noise, even though it is handed ids and fields

    @abstractmethod
    def score_list(self, query: str, documents: list[Document]) -> np.ndarray:
        """Score one list, masked or not.

        Args:
            query: its text.
            documents: in the order that the caller gave them.

        Returns:
            One finite score for each document, in that order.
        """

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        return self.score_list(*cut_documents(self, query, documents))

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return ListScorer(self, query, documents)

    def among(self, query: str, candidates: Sequence[Document], shown: Sequence[Document]) -> Ranker:
        places = {document.position for document in shown}
        surrounded = copy.copy(self)
        _, seen = cut_documents(self, query, candidates)
        surrounded.surroundings = [None if document.position in places else document for document in seen]
        return surrounded


class ListScorer(Scorer):
    """One call for each coalition. The ranker gets the documents in the order that the caller gave them."""

    def __init__(self, ranker: ListRanker, query: Pieces, documents: Sequence[Pieces]) -> None:
        self.ranker = ranker
        self.query = query
        self.documents = MaskableDocuments(documents)
        self.given_order = np.argsort([document.position for document in self.documents.originals], kind="stable")
        self._cache: dict[int, np.ndarray] = {}

    def score_coalitions(self, instance: Instance, coalitions: np.ndarray) -> np.ndarray:
        return self.score_sublists(instance, coalitions, [self.given_order] * len(coalitions))

    def score_sublists(self, instance: Instance, coalitions: np.ndarray, members: Sequence[np.ndarray]) -> np.ndarray:
        """Under each coalition the ranker sees only these members, in this order. The others score NaN."""
        scores = np.full((len(coalitions), instance.n_documents), np.nan)
        for row, coalition, listed in zip(scores, coalitions, members):
            key = _key(coalition, listed)
            if key not in self._cache:
                self._cache[key] = self.ask(instance, coalition, listed)
            row[listed] = self._cache[key]
        return scores

    def ask(self, instance: Instance, coalition: np.ndarray, members: np.ndarray) -> np.ndarray:
        """One real call, past the cache."""
        _, masks = instance.coalition_masks(coalition[None])
        masked = self.documents.masked(members, masks[members])
        listed, places = _surrounded(masked, self.ranker.surroundings)
        self.spend(len(members))
        scores = self.ranker.score_list(self.query.masked(masks[0]), listed)[places]
        progress.advance(len(members))
        if self.ranker.equal_texts_tie or not self.documents.identity_was_read:
            return _tied_where_equal(masked, scores)
        return scores

    def score_unmasked_again(self, instance: Instance) -> np.ndarray:
        scores = np.empty(instance.n_documents)
        scores[self.given_order] = self.ask(instance, np.ones(instance.n_features, bool), self.given_order)
        return scores

    def forget(self) -> None:
        self._cache.clear()

    def pin_unmasked(self, instance: Instance, scores: np.ndarray) -> None:
        self._cache[_key(np.ones(instance.n_features, bool), self.given_order)] = scores[self.given_order]

    def probed(self, instance: Instance) -> Scorer:
        """Refuses numbers that look like scores in the order given, but are sorted scores or sorted positions."""
        given = self.score_unmasked(instance)[self.given_order]
        n_documents = len(given)
        is_sorted = np.ptp(given) > 0 and (np.all(np.diff(given) <= 0) or np.all(np.diff(given) >= 0))
        could_be_positions = set(given - given.min()) == set(range(n_documents)) and given.min() in (0, 1)
        if n_documents < _FEWEST_TO_PROBE or any(self.ranker.surroundings) or not (is_sorted or could_be_positions):
            return self
        shuffle = _telling_shuffle(given) if could_be_positions else np.roll(np.arange(n_documents), 1)
        again = self.ask(instance, np.ones(instance.n_features, bool), self.given_order[shuffle])
        if np.allclose(again, given[shuffle]):
            return self
        if could_be_positions and np.array_equal(again, _as_positions(given, shuffle)):
            raise RankerError(
                f"ranker '{self.ranker.name}' returns positions, not scores: return the documents themselves in "
                'their new order, or say so with make_ranker(function, returns="order")'
            )
        if is_sorted and np.allclose(again, given, rtol=0, atol=float32_noise(given)):
            raise RankerError(
                f"ranker '{self.ranker.name}' returns its scores sorted, so they cannot be matched to the documents: "
                "return them in the order given"
            )
        return self


def _as_positions(given: np.ndarray, shuffle: np.ndarray) -> np.ndarray:
    """What a ranker that returns positions, best first, would return for the shuffled list."""
    return given.min() + np.argsort(shuffle)[np.argsort(np.argsort(given))]


def _telling_shuffle(given: np.ndarray) -> np.ndarray:
    """One under which scores and positions would change differently."""
    rotation = np.roll(np.arange(len(given)), 1)
    if np.array_equal(given[rotation], _as_positions(given, rotation)):
        return np.array([1, 0, *range(2, len(given))])
    return rotation


def _key(coalition: np.ndarray, members: np.ndarray) -> int:
    return hash((np.packbits(coalition).tobytes(), members.tobytes()))


def _surrounded(shown: list[Document], surroundings: Sequence[Document | None]) -> tuple[list[Document], list[int]]:
    """The shown documents in the free places among the other candidates, and where each went."""
    listed: list[Document] = []
    places: list[int] = []
    for candidate in [*surroundings, *[None] * len(shown)]:
        if candidate is not None:
            listed.append(candidate)
        elif len(places) < len(shown):
            listed.append(shown[len(places)])
            places.append(len(listed) - 1)
    return listed, places


def _tied_where_equal(documents: list[Document], scores: np.ndarray) -> np.ndarray:
    """A model may round equal texts differently within one batch. That must not break their tie."""
    noise = float32_noise(scores)
    first_score: dict[str, float] = {}
    firsts = np.array([first_score.setdefault(text, score) for text, score in zip(documents, scores)])
    return np.where(np.abs(scores - firsts) <= min(noise, _MOST_FLOAT_NOISE), firsts, scores)
