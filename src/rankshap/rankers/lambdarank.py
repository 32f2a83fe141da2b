"""Training the LambdaRank model that the workflow explains on feature vectors."""

import numpy as np
import pandas as pd

from rankshap.errors import require

_MOST_TREES = 100  # LightGBM's default
_PATIENCE = 20  # trees without a gain on the validation queries


def train_lambdarank(
    train: tuple[pd.DataFrame, pd.Series],
    validation: tuple[pd.DataFrame, pd.Series] | None,
    seed: int,
    **parameters: object,
) -> str:
    """LightGBM's defaults, stopped early on the validation queries if there are any. Returns the model as text."""
    lightgbm = require("lightgbm", "ltr")

    def dataset(features: pd.DataFrame, grades: pd.Series) -> object:
        codes = pd.factorize(features.index.get_level_values(0))[0]
        order = codes.argsort(kind="stable")
        cells = features.fillna(0).to_numpy()  # LightGBM's own reader takes an absent cell for 0
        return lightgbm.Dataset(cells[order], grades.to_numpy()[order], group=np.bincount(codes))

    defaults = {
        "objective": "lambdarank",
        "eval_at": [10],
        "seed": seed,
        "deterministic": True,
        "force_row_wise": True,
        "verbose": -1,
    }
    watching = {}
    if validation:
        watching["valid_sets"] = [dataset(*validation)]
        watching["callbacks"] = [lightgbm.early_stopping(_PATIENCE, verbose=False)]
    booster = lightgbm.train({**defaults, **parameters}, dataset(*train), _MOST_TREES, **watching)
    return booster.model_to_string()
