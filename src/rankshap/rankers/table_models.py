"""What each library's models know of their columns, and how each gives a score for a row."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import softmax

from rankshap.errors import InputError, RankerError, require
from rankshap.rankers.labels import relevant_of_two

Table: TypeAlias = pd.DataFrame | np.ndarray


class TableModel:
    """A function of rows, or any object with `predict`. A classifier ranks by its margin, or else its probability."""

    names: list[str] | None = None  # of the columns that it was trained on
    width: int | None = None
    misses_absent_cells = False  # whether a cell that a sparse matrix leaves out is missing to it, and not 0
    reads_nan = False

    def __init__(self, model: Any) -> None:
        self.model = model
        self.classes: Sequence[object] | None = getattr(model, "classes_", None)
        if hasattr(model, "feature_names_in_"):
            self.names = list(model.feature_names_in_)
        self.width = getattr(model, "n_features_in_", None) or None

    def spelling(self, column: object) -> str:
        """A column's name as the model would have stored it."""
        return str(column)

    def uses_first_column(self) -> bool:
        return True

    def predict(self, table: Table) -> object:
        if self.names is not None and isinstance(table, np.ndarray):
            table = pd.DataFrame(table, columns=self.names)
        elif self.names is None and hasattr(self.model, "get_params") and _is_numeric_with_names(table):
            table = np.asarray(table)  # scikit-learn warns of names that it was not trained with
        if self.classes is None:
            return getattr(self.model, "predict", self.model)(table)
        if len(self.classes) == 2 and hasattr(self.model, "decision_function"):
            return self._of_margins(self.model.decision_function(table))
        if not hasattr(self.model, "predict_proba"):
            raise InputError("it gives only labels, which would tie most documents: give a function that scores rows")
        return self._of_probabilities(self.model.predict_proba(table))

    def _of_margins(self, margins: np.ndarray) -> np.ndarray:
        """A margin is that of the second of two classes."""
        return margins if self._relevant_class() == 1 else -margins

    def _of_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        """With more than two classes, they are grades, and the score is the expected grade."""
        if probabilities.shape[1] == 2:
            return probabilities[:, self._relevant_class()]
        grades = np.arange(probabilities.shape[1]) if self.classes is None else np.asarray(self.classes)
        if not pd.api.types.is_numeric_dtype(grades):
            raise self._unordered_classes()
        return probabilities @ grades / probabilities.sum(1)

    def _relevant_class(self) -> int:
        if self.classes is None:
            return 1
        if pd.api.types.is_numeric_dtype(np.asarray(self.classes)):
            return int(np.asarray(self.classes).argmax())
        relevant = relevant_of_two(self.classes)
        if relevant is None:
            raise self._unordered_classes()
        return relevant

    def _unordered_classes(self) -> InputError:
        return InputError(
            f"its classes {self.classes!s:.200} do not say which is the most relevant: give a function that scores rows"
        )


class _LightGBM(TableModel):
    reads_nan = True

    def __init__(self, model: Any) -> None:
        self.model = getattr(model, "booster_", model)
        self.classes = getattr(model, "classes_", None)
        self.width = self.model.num_feature()
        names = self.model.feature_name()
        if names != [f"Column_{number}" for number in range(self.width)]:  # which it makes up for an array
            self.names = names
        threads = getattr(model, "n_jobs", None) or 0
        self._threads = {"num_threads": threads} if threads > 0 else {}
        objective = self.model.dump_model(num_iteration=1).get("objective", "")
        self._is_classifier = self.classes is not None or objective.startswith("binary")

    def spelling(self, column: object) -> str:
        return str(column).replace(" ", "_")

    def uses_first_column(self) -> bool:
        return bool(self.model.feature_importance()[0])

    def predict(self, table: Table) -> object:
        if self.model.num_model_per_iteration() > 1:
            return self._of_probabilities(self.model.predict(table, **self._threads))
        scores = self.model.predict(table, raw_score=self._is_classifier, **self._threads)
        return self._of_margins(scores) if self._is_classifier else scores


class _XGBoost(TableModel):
    """An early-stopped model is scored at its best iteration, whether it is an estimator, a booster or a file."""

    misses_absent_cells = True
    reads_nan = True

    def __init__(self, model: Any) -> None:
        self.model = model.get_booster() if hasattr(model, "get_booster") else model
        self.classes = getattr(model, "classes_", None)
        self.names = self.model.feature_names
        self.width = self.model.num_features()
        self._missing = getattr(model, "missing", np.nan)
        learner = json.loads(self.model.save_config())["learner"]
        self._is_linear = learner["gradient_booster"]["name"] == "gblinear"
        self._is_classifier = self.classes is not None or learner["objective"]["name"].startswith(("binary:", "multi:"))
        self._rounds = (0, int(self.model.attr("best_iteration") or -1) + 1)
        self._categorical = [at for at, kind in enumerate(self.model.feature_types or []) if kind == "c"]
        # Since version 3.1 a model stores its categories, and would take bare numbers for their codes.
        if self._categorical and (not hasattr(self.model, "get_categories") or self.model.get_categories().empty()):
            self._categorical = []

    def uses_first_column(self) -> bool:
        return bool(self.model.get_score().get("f0"))

    def predict(self, table: Table) -> object:
        if self._categorical and isinstance(table, pd.DataFrame):
            for name, dtype in table.dtypes.iloc[self._categorical].items():
                if not isinstance(dtype, pd.CategoricalDtype):
                    raise InputError(f"it was trained with the column {name} as a pandas category, not as {dtype}")
        # The columns are in order by now, and an array has no names to check.
        if self._is_linear:
            matrix = require("xgboost", "xgboost").DMatrix(table, missing=self._missing)
            scores = self.model.predict(matrix, output_margin=self._is_classifier, validate_features=False)
        else:
            kind = "margin" if self._is_classifier else "value"
            scores = self.model.inplace_predict(
                table, iteration_range=self._rounds, predict_type=kind, missing=self._missing, validate_features=False
            )
        if not self._is_classifier:
            return scores
        return self._of_margins(scores) if scores.ndim == 1 else self._of_probabilities(softmax(scores, axis=1))


def table_model(model: object) -> TableModel:
    """A subclass with a `predict` of its own is asked through that."""
    predict = getattr(model, "predict", model)
    if not callable(predict):
        raise InputError(
            f"a ranker of feature vectors needs `predict` or must be a function, not {type(model).__name__}"
        )
    library = str(getattr(predict, "__module__", "")).partition(".")[0] if predict is not model else ""
    if library == "lightgbm":
        return _LightGBM(model)
    if library == "xgboost":
        return _XGBoost(model)
    return TableModel(model)


def load(path: Path) -> object:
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


def _is_numeric_with_names(table: Table) -> bool:
    if not isinstance(table, pd.DataFrame):
        return False
    return table.columns.inferred_type == "string" and all(map(pd.api.types.is_numeric_dtype, table.dtypes))
