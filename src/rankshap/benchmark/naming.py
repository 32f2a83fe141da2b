"""What tables, figures and the report need to know of a config."""

import pandas as pd

from rankshap.benchmark.config import Config
from rankshap.benchmark.experiments.paper import printed
from rankshap.benchmark.published_run import PublishedRun
from rankshap.views import printed_tables, tables
from rankshap.views.typeset import Table

_PAPERS_METHOD = "rankshap"


class Naming:
    """The names in a checked config, and those of the published run that it stands beside.

    Attributes:
        labels: the config's own titles, by name.
        types: by an explainer's name, its type.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._published = PublishedRun(config["beside"]).config if "beside" in config else None
        explainers = [*(self._published["explainers"] if self._published else []), *config["explainers"]]
        entries = [*config["datasets"], *config["rankers"], *explainers]
        self.labels = {entry["name"]: entry["label"] for entry in entries if "label" in entry}
        self.types = {entry["name"]: entry["type"] for entry in explainers}

    def titled(self, table: pd.DataFrame) -> pd.DataFrame:
        return tables.titled(table, self.labels)

    def title(self, name: str) -> str:
        """Of a dataset, a ranker or an explainer."""
        return tables.title(name, self.labels)

    def with_printed(self, summary: pd.DataFrame) -> pd.DataFrame:
        """The cells for which the paper prints a value, in the setting that they stand in for."""
        roles = {
            name: role
            for role, names in self._config["stand_ins"].items()
            for name in ([names] if isinstance(names, str) else names)
        }
        ours = summary.assign(
            paper_dataset=summary["dataset"].replace(roles),
            paper_ranker=summary["ranker"].replace(roles),
            paper_explainer=summary["explainer"].map(self.types),
        )
        theirs = printed("fidelity").melt(tables.CELL, var_name="metric", value_name="printed")
        return ours.merge(theirs.rename(columns={key: f"paper_{key}" for key in ("dataset", "ranker", "explainer")}))

    def typeset(self, summary: pd.DataFrame, tests: pd.DataFrame) -> dict[str, list[Table]]:
        """From a summary with titles: the tables of means, those of differences, and those beside the paper's."""
        note = ""
        if self._published:
            note = f"The earlier explainers come from the published run '{self._published['name']}'."
        return {
            "summary": list(printed_tables.of_means(summary, note)),
            "tests": list(printed_tables.of_differences(summary, tests, self._compared())),
            "paper": list(printed_tables.beside_paper(self.with_printed(summary))),
        }

    def _compared(self) -> list[str]:
        """The explainers that get a table of their differences from all others."""
        own = [entry["name"] for entry in self._config["explainers"]]
        if self._published:
            return own or [_PAPERS_METHOD]
        return [_PAPERS_METHOD] if _PAPERS_METHOD in own else own[:1]
