"""Rankers of feature vectors: LightGBM, XGBoost, scikit-learn, or a function from rows to scores."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankshap.errors import InputError, RankerError, require
from rankshap.features.table import TableInstance
from rankshap.rankers.base import Traits, checked_scores
from rankshap.rankers.scorers import Cost, PairScorer, Scorer


class TableRanker:
    """`model` is a fitted model, a function, or the path of a LightGBM text file or an XGBoost .json or .ubj file."""

    traits = Traits(Cost.CHEAP, pointwise=True, of_vectors=True)

    def __init__(self, model: Any) -> None:
        is_path = isinstance(model, str | Path)
        self.name = Path(model).name if is_path else getattr(model, "__name__", type(model).__name__)
        model = _load(Path(model)) if is_path else model
        self._predict = getattr(model, "inplace_predict", None) or getattr(model, "predict", model)
        if not callable(self._predict):
            raise InputError(f"a ranker of feature vectors needs `predict` or must be a function, not {self.name}")

    def __call__(self, rows: np.ndarray, columns: Any = None) -> np.ndarray:
        returned = self._predict(rows if columns is None else pd.DataFrame(rows, columns=columns))
        return checked_scores(self.name, returned, len(rows), lambda i: rows[i].tolist())

    def worlds(self, instance: TableInstance) -> list[Scorer]:
        return [_AgainstBackground(self, instance, row) for row in instance.background]

    def describe(self) -> dict[str, Any]:
        return {"name": self.name}


class _AgainstBackground(PairScorer):
    def __init__(self, ranker: TableRanker, instance: TableInstance, background: np.ndarray) -> None:
        self._ranker, self._instance, self._background = ranker, instance, background

    def score(self, documents: np.ndarray, masks: np.ndarray, draft: bool = False) -> np.ndarray:
        rows = np.ascontiguousarray(np.where(masks, self._instance.values[documents], self._background))
        # Equal rows are scored once: a matrix product can round them differently and break their tie.
        _, firsts, inverse = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
        self.spend(len(firsts))
        return self._ranker(rows[firsts], self._instance.columns)[inverse]


def _load(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"the model file {path} does not exist")
    if path.suffix in (".json", ".ubj"):
        library = require("xgboost", "xgboost")
        failure = library.core.XGBoostError
    else:
        library = require("lightgbm", "ltr")
        failure = library.basic.LightGBMError
    try:
        return library.Booster(model_file=path)
    except failure as error:
        raise RankerError(f"{path} is not a model saved by {library.__name__} (pickles are not loaded)") from error
