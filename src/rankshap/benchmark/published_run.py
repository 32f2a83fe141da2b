"""Reading a run that `rankshap publish` copied."""

from pathlib import Path

import pandas as pd

from rankshap.errors import InputError
from rankshap.storage import JsonObject, read_yaml
from rankshap.views.tables import read_table

MAIN_SCORES = "per_query.csv"
OTHER_SCORES = "other_budgets.csv"


class PublishedRun:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / "provenance.json").exists() or not self.scores_path(MAIN_SCORES).exists():
            raise InputError(f"{folder} is no published run: `rankshap publish NAME` makes one in results/published")
        self.config: JsonObject = read_yaml(self.folder / "config.yaml")

    def scores_path(self, table: str) -> Path:
        return self.folder / "tables" / f"{table}.gz"

    def scores(self, table: str) -> pd.DataFrame:
        return read_table(self.scores_path(table))

    def lists(self, dataset: str, ranker: str) -> Path:
        return self.folder / "lists" / dataset / f"{ranker}.txt.gz"

    def attributions(self, dataset: str, ranker: str, size: int) -> dict[str, Path]:
        """By explainer."""
        folder = self.folder / "attributions" / dataset / ranker / f"top{size}"
        return {path.stem: path for path in sorted(folder.glob("*.parquet"))}
