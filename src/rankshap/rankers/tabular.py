"""Rankers of feature vectors: LightGBM, XGBoost, scikit-learn, or a function from rows to scores."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rankshap import progress
from rankshap.errors import InputError, RankerError
from rankshap.features.table import TableInstance
from rankshap.rankers.base import Traits, checked_scores
from rankshap.rankers.scorers import Cost, PairScorer, Scorer
from rankshap.rankers.table_models import Table, load, table_model


class TableRanker:
    """Hands a model the columns that it was trained on, found by name where both have names.

    Args:
        model: a fitted model, a function, or the path of a LightGBM text file or an XGBoost .json or .ubj file.
        svmlight: whether all rows come from SVMlight files. NaN is then an absent cell, and a function gets arrays.
    """

    traits = Traits(Cost.CHEAP, pointwise=True, of_vectors=True)

    def __init__(self, model: object, svmlight: bool = False) -> None:
        if isinstance(model, str | os.PathLike):
            self.name = Path(model).name
            model = load(Path(model))
        else:
            self.name = getattr(model, "__name__", type(model).__name__)
        self._model = table_model(model)
        self._is_function = not hasattr(model, "predict")
        self._svmlight = svmlight

    def __call__(self, rows: Table, columns: Sequence[object] | None = None) -> np.ndarray:
        if self._svmlight and not self._model.reads_nan:
            rows = np.where(np.isnan(rows), 0.0, rows)
        table = rows if columns is None else pd.DataFrame(rows, columns=columns)
        if self._is_function:
            returned = self._model.predict(np.asarray(table) if self._svmlight else table)
        else:
            returned = self._predicted(self._arranged(table))
        return checked_scores(self.name, returned, len(rows), lambda row: pd.DataFrame(rows).iloc[row].tolist())

    def _predicted(self, table: Table) -> object:
        try:
            return self._model.predict(table)
        except (TypeError, ValueError) as error:
            raise RankerError(f"ranker '{self.name}' cannot score these rows: {error}") from error

    def _arranged(self, table: Table) -> Table:
        """The model's own columns, in its order."""
        names = self._model.names
        if names is not None and isinstance(table, pd.DataFrame):
            position_of = {self._model.spelling(column): at for at, column in enumerate(table.columns)}
            missing = [name for name in names if name not in position_of]
            if not missing:
                return table.iloc[:, [position_of[name] for name in names]].set_axis(names, axis=1)
            if not (self._svmlight or list(table.columns) == list(range(table.shape[1]))):
                raise InputError(
                    f"ranker '{self.name}' was trained on {', '.join(missing):.300}, "
                    f"which is not among the columns {', '.join(map(str, table.columns)):.300}"
                )
        if self._counts_from_zero(table):
            return np.column_stack([np.full(len(table), np.nan), table])
        if self._model.width not in (None, table.shape[1]):
            raise InputError(f"ranker '{self.name}' was trained on {self._model.width} columns, not {table.shape[1]}")
        return table.set_axis(names, axis=1) if names is not None and isinstance(table, pd.DataFrame) else table

    def _counts_from_zero(self, table: Table) -> bool:
        """A model that its library trained straight from a file numbered from 1 has an empty column before these."""
        if not isinstance(table, pd.DataFrame) or self._model.width != table.shape[1] + 1:
            return False
        is_numbered = list(table.columns) == [str(number + 1) for number in range(table.shape[1])]
        return is_numbered and not self._model.uses_first_column()

    def score_cells(self, instance: TableInstance, cells: np.ndarray) -> np.ndarray:
        """A cell that sparse data left out becomes what the model's own library would make of it."""
        stays_missing = self._model.misses_absent_cells if instance.columns is None else self._model.reads_nan
        if instance.is_sparse.any() and not stays_missing:
            cells = np.where(np.isnan(cells) & instance.is_sparse, 0.0, cells)
        return self(instance.table(cells), instance.columns if self._svmlight else None)

    def scorers(self, instance: TableInstance) -> list[Scorer]:
        return [_AgainstBackground(self, instance, row) for row in instance.background]

    def describe(self) -> dict[str, object]:
        return {"name": self.name}


class _AgainstBackground(PairScorer):
    def __init__(self, ranker: TableRanker, instance: TableInstance, background: np.ndarray) -> None:
        self._ranker = ranker
        self._instance = instance
        self._background = background

    def score(self, documents: np.ndarray, masks: np.ndarray, for_training: bool = False) -> np.ndarray:
        rows = np.ascontiguousarray(np.where(masks, self._instance.values[documents], self._background))
        # Equal rows are scored once: a matrix product can round them differently and break their tie.
        as_bytes = rows.view(f"V{rows[0].nbytes}").ravel()
        _, firsts, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        self.spend(len(firsts))
        scores = self._ranker.score_cells(self._instance, rows[firsts])
        progress.advance(len(firsts))
        return scores[inverse]
