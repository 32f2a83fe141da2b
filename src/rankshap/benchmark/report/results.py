"""The tables of a finished run, or of its published copy."""

from pathlib import Path

import pandas as pd

from rankshap.benchmark.experiments import EXPERIMENTS
from rankshap.benchmark.naming import Naming
from rankshap.benchmark.published_run import MAIN_SCORES
from rankshap.errors import InputError
from rankshap.storage import read_yaml
from rankshap.views import tables


class Results:
    """All that the report is computed from.

    Attributes:
        summary: each mean with its interval and titles, and the calls and seconds of one explanation.
        settings: the collection, ranker and size of each row of the grid, with its `setting` as a reader names it.
        headline: those that show each ranker once, at about the top 10 of its first collection.
    """

    def __init__(self, folder: Path) -> None:
        if not all((folder / name).exists() for name in ("config.yaml", "provenance.json", "tables/fidelity.csv")):
            raise InputError(f"{folder} holds no finished run")
        self.folder = folder
        self.config = read_yaml(folder / "config.yaml")
        self.naming = Naming(self.config)
        means = self.table("fidelity").merge(self.table("cost")[[*tables.CELL, "seconds"]])
        self.summary = self.naming.titled(means[~means["metric"].map(tables.is_point)])
        self.summary["setting"] = self.summary["place"] + ", top " + self.summary["size"].astype(str)
        self.settings = self.summary[[*tables.ROW, "setting"]].drop_duplicates()
        self.headline = self.settings.merge(tables.headline_rows(self.summary).drop_duplicates("ranker"))
        self.per_query = self.table(Path(MAIN_SCORES).stem)

    def table(self, name: str) -> pd.DataFrame:
        """A published copy keeps its large tables compressed."""
        path = self.folder / "tables" / f"{name}.csv"
        return tables.read_table(path if path.exists() else path.with_suffix(".csv.gz"))

    def skipped(self) -> pd.DataFrame:
        """The explainers that turned out not to suit a ranker. An earlier release wrote no such table."""
        if (self.folder / "tables" / "skipped.csv").exists():
            return self.table("skipped")
        return pd.DataFrame(columns=["ranker", "explainer", "reason"])

    def experiment(self, name: str) -> pd.DataFrame | None:
        """None if the config does not list it, even where an earlier config has left its table."""
        is_listed = any(entry["name"] == name for entry in self.config["experiments"])
        return self.table(EXPERIMENTS[name].table) if is_listed else None

    def setting_of(self, table: pd.DataFrame) -> str:
        """Where an experiment was run."""
        first = table.iloc[0]
        place = f"{self.naming.title(first['ranker'])} on {self.naming.title(first['dataset'])}"
        return f"{place}, top {first['size']} ({counted(table['queries'].max(), 'query', 'queries')})"


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
