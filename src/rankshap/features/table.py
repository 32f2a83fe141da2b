"""Rows of a feature table as features, for learning to rank."""

from collections import Counter
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray
from scipy import sparse

from rankshap.errors import InputError
from rankshap.features.instance import Instance, check_documents, check_features

Rows: TypeAlias = pd.DataFrame | ArrayLike | sparse.sparray | sparse.spmatrix
_Restorer = Callable[[np.ndarray], ExtensionArray]
_LARGEST_EXACT_INTEGER = 2**53


class TableInstance(Instance):
    """An absent feature takes one background row's value in every document.

    The game is played on floats: a number stands for itself, and any other value for its code. `table` turns them back.

    Attributes:
        columns: the names, unless the rows came without.
        is_sparse: for each column, whether NaN stands for a cell that sparse data left out.
    """

    def __init__(self, rows: Rows, background: Rows) -> None:
        table = as_frame(rows)
        sample = as_frame(background)
        self.columns = table.columns if isinstance(rows, pd.DataFrame) else None
        names = [str(name) for name in table.columns]
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise InputError(f"the rows have more than one column called {', '.join(repeated)}")
        if self.columns is not None and isinstance(background, pd.DataFrame):
            missing = [str(name) for name in table.columns if name not in sample.columns]
            if missing:
                raise InputError(f"the background lacks the columns {', '.join(missing)}")
            sample = sample[table.columns]
        if sample.shape[1] != table.shape[1] or sample.empty:
            raise InputError(f"the background needs at least one row of {table.shape[1]} features, not {sample.shape}")
        check_documents([str(doc_id) for doc_id in table.index])
        check_features(*table.shape)
        sides = [(table.iloc[:, column], sample.iloc[:, column]) for column in range(len(names))]
        self.is_sparse = np.array([any(map(_leaves_cells_out, both)) for both in sides])
        joined = [_joined(*both) for both in sides]
        self._is_numeric = all(pd.api.types.is_numeric_dtype(column) for column in joined)
        self._is_float = all(column.dtype == np.float64 for column in joined)
        converted = list(map(_as_floats, names, joined))
        self._restorers = [restore for _, restore in converted]
        all_cells = np.column_stack([floats for floats, _ in converted])
        cells = all_cells[: len(table)]
        self.background = all_cells[len(table) :]
        order = np.lexsort(cells.T)
        doc_ids = [str(doc_id) for doc_id in table.index[order]]
        super().__init__(names, doc_ids, len(names), [range(len(names))] * len(table), cells[order])

    def table(self, cells: np.ndarray) -> pd.DataFrame | np.ndarray:
        """These rows of floats in the form and the types that the user gave."""
        if self.columns is None and self._is_numeric:
            return cells
        if self._is_float:
            return pd.DataFrame(cells, columns=self.columns)
        frame = pd.DataFrame({at: restore(cells[:, at]) for at, restore in enumerate(self._restorers)})
        return frame.to_numpy() if self.columns is None else frame.set_axis(self.columns, axis=1)


def as_frame(rows: Rows) -> pd.DataFrame:
    if not sparse.issparse(rows):
        return pd.DataFrame(rows).infer_objects()
    stored = sparse.coo_array(rows)
    check_features(*stored.shape)
    stored.sum_duplicates()
    if np.isnan(stored.data).any():
        raise InputError("the sparse matrix holds NaN besides the cells that it leaves out: give a dense one")
    cells = np.full(stored.shape, np.nan)
    cells[stored.row, stored.col] = stored.data
    return pd.DataFrame(cells).astype(pd.SparseDtype(float))


def _leaves_cells_out(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.SparseDtype) and pd.isna(column.dtype.fill_value)


def _joined(own: pd.Series, background: pd.Series) -> pd.Series:
    """One column of the rows and the background, in one type. The rows' categories keep their codes."""
    parts = [part.sparse.to_dense() if isinstance(part.dtype, pd.SparseDtype) else part for part in (own, background)]
    if isinstance(own.dtype, pd.CategoricalDtype):
        added = [value for value in background.dropna().unique() if value not in own.cat.categories]
        dtype = own.cat.add_categories(added).dtype if added else own.dtype
        parts = [part.astype(object).astype(dtype) for part in parts]
    return pd.concat(parts, ignore_index=True)


def _as_floats(name: str, column: pd.Series) -> tuple[np.ndarray, _Restorer]:
    """The column as floats, and the function that turns such floats back into its own values."""
    if pd.api.types.is_numeric_dtype(column):
        floats = column.to_numpy(float, na_value=np.nan)
        if pd.api.types.is_float_dtype(column) or not (np.abs(floats) >= _LARGEST_EXACT_INTEGER).any():
            return floats, lambda cells: pd.Series(cells).astype(column.dtype).array
    try:
        codes = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
    except TypeError as error:
        raise InputError(f"each cell of the column {name} must hold one value: {error}") from error
    values = column.array.take(np.unique(codes, return_index=True)[1])
    return codes.astype(float), lambda cells: values.take(cells.astype(int))
