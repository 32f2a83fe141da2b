"""A numeric field of the documents as a signal."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from rankshap.errors import InputError
from rankshap.features.documents import Document
from rankshap.features.given import is_missing
from rankshap.features.instance import Instance
from rankshap.features.masking import Pieces
from rankshap.rankers.base import Ranker, Traits
from rankshap.rankers.scorers import Cost, PairScorer, Scorer


class FieldSignal(Ranker):
    """The ranker `"field:NAME"`, which masking never moves.

    Args:
        field: the name of a field that is a number in every document.
    """

    traits = Traits(Cost.COMPUTED, pointwise=True)

    def __init__(self, field: str) -> None:
        self.field = field
        self.name = f"field:{field}"

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        return np.array([self._value(document) for document in documents], dtype=float)

    def _value(self, document: Document) -> object:
        fields = document.fields
        value = fields.get(self.field)
        if is_missing(value):
            known = ", ".join(name for name in fields if name != self.field)
            raise InputError(f"document '{document.id}' has no value for the field '{self.field}'; it has {known}")
        if not isinstance(value, Real | np.bool_) or not np.isfinite(float(value)):
            raise InputError(
                f"the field '{self.field}' of document '{document.id}' must be a number, not {value!r:.60}"
            )
        return value

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return _Constant(self.rank("", [pieces.document for pieces in documents if pieces.document is not None]))


class _Constant(PairScorer):
    cost = Cost.COMPUTED

    def __init__(self, values: np.ndarray) -> None:
        self._values = values

    def score(self, documents: np.ndarray, masks: np.ndarray, for_training: bool = False) -> np.ndarray:
        return self._values[documents]

    def score_walks(self, instance: Instance, orders: np.ndarray) -> np.ndarray:
        return np.tile(self._values[instance.entry_documents], (len(orders), 1))
