"""PyTerrier transformers that score the `text` column. A document's fields are further columns."""

from typing import Protocol

import numpy as np
import pandas as pd

from rankshap.features.documents import Document
from rankshap.rankers.adapters.function import FunctionRanker
from rankshap.rankers.base import Pair


class Transformer(Protocol):
    def transform(self, frame: pd.DataFrame) -> pd.DataFrame: ...


class PyTerrierScorer(FunctionRanker):
    """The ranker type "pyterrier".

    Args:
        transformer: gives a `score` for each row of a frame with `qid`, `query`, `docno` and the text.
        text_column: the column in which it expects the text.
    """

    def __init__(self, transformer: Transformer, text_column: str = "text") -> None:
        super().__init__(self._transform)
        self.transformer = transformer
        self.text_column = text_column
        self.name = type(transformer).__name__

    def _transform(self, pairs: list[Pair]) -> np.ndarray:
        frame = pd.DataFrame([_fields(document) for _, document in pairs], index=range(len(pairs)))
        frame["query"] = [query for query, _ in pairs]
        frame[self.text_column] = [str(document) for _, document in pairs]
        frame["qid"] = pd.factorize(frame["query"])[0].astype(str)
        frame["docno"] = frame.index.astype(str)  # masked variants of one document share a call, so ids would repeat
        scored = self.transformer.transform(frame.sort_values("qid", kind="stable", ignore_index=True))
        return scored.set_index("docno")["score"].reindex(frame["docno"]).to_numpy()


def _fields(document: str) -> dict[str, object]:
    return document.fields if isinstance(document, Document) and not document.is_plain else {}
