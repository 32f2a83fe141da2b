"""The user's own functions: of a list of pairs, or of a query and its documents."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from rankshap import progress
from rankshap.errors import InputError, RankerError
from rankshap.features.documents import Document
from rankshap.rankers.adapters.turns import pairs_in_a_turn, turn
from rankshap.rankers.base import Pair, Ranker, checked_scores
from rankshap.rankers.lists import ListRanker
from rankshap.rankers.probing import OpaqueRanker
from rankshap.registry import unknown

_PAIRS_AT_ONCE = 1024
RETURNS = ("scores", "order")


def function_ranker(function: Callable[..., object], batch_size: int | None = None, returns: str = "") -> Ranker:
    """What `make_ranker` makes of a function.

    Args:
        function: of a list of `(query, document)` pairs, or of a query and its documents. Two required arguments make
            it a list ranker.
        batch_size: for a function of pairs, the most that it gets in one call.
        returns: for a list ranker, "order" if it returns the documents' positions, best first, and not their scores.
    """
    if not _takes_two_arguments(function):
        if returns not in ("", "scores"):
            raise InputError("only a function of a query and its documents can return an order")
        return FunctionRanker(function, batch_size)
    if batch_size is not None:
        raise InputError("a list ranker gets the whole list in one call, so it takes no batch_size")
    return ListFunction(function, returns or "scores")


def _takes_two_arguments(function: Callable[..., object]) -> bool:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except ValueError:  # compiled functions may state no signature
        return False
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    required = sum(each.default is each.empty for each in positional)
    if required > 2:
        raise InputError(
            f"ranker '{name_of(function)}' must take (pairs) or (query, documents), not {required} arguments"
        )
    return required == 2


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


class FunctionRanker(OpaqueRanker):
    """A function from a list of (query, document) pairs to their scores."""

    def __init__(self, function: Callable[[list[Pair]], object], batch_size: int | None = None) -> None:
        self.function = function
        self.batch_size = batch_size
        self.name = name_of(function)
        self._needs_plain_strings = False

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> np.ndarray:
        scores = []
        size = self.batch_size or pairs_in_a_turn() or _PAIRS_AT_ONCE
        for start in range(0, len(inputs), size):
            scores.append(self._call(inputs[start : start + size]))
            progress.advance(len(scores[-1]))
        return np.concatenate(scores)

    def score_call(self, pairs: list[Pair]) -> np.ndarray:
        return self.score_encoded(pairs, False) if self.batch_size else self._call(pairs)

    def __call__(self, pairs: Iterable[Pair]) -> np.ndarray:
        return self.score_call(list(pairs))

    def _call(self, pairs: list[Pair]) -> np.ndarray:
        with turn():
            returned = self._answer(pairs)
        if isinstance(returned, pd.Series) and set(returned.index) != set(range(len(pairs))):
            returned = _by_label(returned, [document for _, document in pairs])
        return checked_scores(self.name, returned, len(pairs), pairs.__getitem__)

    def _answer(self, pairs: list[Pair]) -> object:
        """Compiled libraries, such as spaCy and Pyserini, refuse a subclass of `str`, which a document is."""
        if not self._needs_plain_strings:
            try:
                return self.function(list(pairs))  # a copy, which the function may sort in place
            except TypeError as error:
                subclasses = {type(document) for _, document in pairs} - {str}
                if not any(kind.__name__ in str(error) for kind in subclasses):
                    raise
                self._needs_plain_strings = True
        return self.function([(query, str(document)) for query, document in pairs])


class ListFunction(ListRanker):
    """A function of a query and its documents.

    It returns a score for each document, in the order given or by id. Or it returns the documents or their ids,
    best first; with `returns="order"`, their positions will do too.
    """

    def __init__(self, function: Callable[[str, list[Document]], object], returns: str = "scores") -> None:
        if returns not in RETURNS:
            raise unknown("value of returns:", returns, RETURNS)
        self.function = function
        self.returns = returns
        self.name = name_of(function)

    def score_list(self, query: str, documents: list[Document]) -> np.ndarray:
        with turn():
            returned = self.function(query, list(documents))
        if isinstance(returned, list) and returned and all(map(_is_scored_document, returned)):
            returned = {document.id: score for document, score in returned}
        if isinstance(returned, Mapping):
            returned = pd.Series(list(returned.values()), pd.Index(list(returned), dtype=object))
        if isinstance(returned, pd.Series) and self.returns == "scores" and returned.dtype.kind in "biuf":
            returned = _by_label(returned, documents)
        elif isinstance(returned, Iterable) and not hasattr(returned, "detach"):
            returned = list(returned)
            if self.returns == "order" or (returned and isinstance(returned[0], str)):
                return minus_ranks(self._positions(returned, documents), len(documents))
        elif self.returns == "order" and hasattr(returned, "tolist"):
            return minus_ranks(self._positions(returned.tolist(), documents), len(documents))
        return checked_scores(self.name, returned, len(documents), lambda row: (query, documents[row]))

    def _positions(self, order: list[object], documents: list[Document]) -> list[int]:
        position_of: dict[object, int] = {id(document): at for at, document in enumerate(documents)}
        keys: list[object] = [id(each) for each in order]
        if not position_of.keys() >= set(keys):
            position_of = {document.id: at for at, document in enumerate(documents)}
            keys = [each.id if isinstance(each, Document) else each for each in order]
            by_position: dict[object, int] = {at: at for at in range(len(documents))}
            if not position_of.keys() >= set(keys):
                position_of = by_position
            elif keys == order and by_position.keys() >= set(keys) and any(position_of[key] != key for key in keys):
                raise RankerError(
                    f"ranker '{self.name}' returns numbers that could be ids or positions: return documents"
                )
        for key, each in zip(keys, order):
            if key not in position_of:
                raise RankerError(f"ranker '{self.name}' returned {each!r:.80}: no document, id or position from 0")
        if len(set(keys)) < len(keys):
            raise RankerError(f"ranker '{self.name}' returned an order that holds a document twice")
        return [position_of[key] for key in keys]


def _is_scored_document(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], Document)


def minus_ranks(best_first: list[int], count: int) -> np.ndarray:
    """The scores of an order. Documents that it leaves out tie below the rest."""
    scores = np.full(count, -(len(best_first) + 1 + count) / 2)
    scores[best_first] = -np.arange(1, len(best_first) + 1)
    return scores


def _by_label(returned: pd.Series, documents: Sequence[str]) -> pd.Series:
    """A Series that is labelled by the documents' ids or texts, in the order of the documents."""
    labels = list(returned.index)
    if isinstance(returned.index, pd.RangeIndex) and labels == list(range(len(documents))):
        return returned
    doc_ids = [getattr(document, "id", None) for document in documents]
    for keys in (doc_ids, list(documents)):
        if labels == keys:
            return returned.reset_index(drop=True)
        if set(labels) == set(keys) and len(set(keys)) == len(keys):
            return returned[keys].reset_index(drop=True)
    return returned
