"""PyTerrier transformers that score the `text` column."""

from typing import Any

import numpy as np
import pandas as pd

from rankshap.rankers.base import Pair, Ranker


class PyTerrierScorer(Ranker):
    """A pair's score must not depend on the other rows, so give a lexical scorer its background index."""

    def __init__(self, transformer: Any, text_column: str = "text") -> None:
        self.transformer, self.text_column, self.name = transformer, text_column, type(transformer).__name__

    def score_encoded(self, inputs: list[Pair], rounded: bool) -> np.ndarray:
        frame = pd.DataFrame(inputs, columns=["query", self.text_column])
        frame = frame.assign(qid=pd.factorize(frame["query"])[0].astype(str), docno=frame.index.astype(str))
        scored = self.transformer.transform(frame.sort_values("qid", kind="stable", ignore_index=True))
        return scored.set_index("docno")["score"].reindex(frame["docno"]).to_numpy()
