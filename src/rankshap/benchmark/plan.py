"""From a config to its jobs, and to the settings that each job depends on."""

from dataclasses import asdict
from functools import cache
from pathlib import Path

from rankshap.benchmark.config import Config, ranker_model
from rankshap.benchmark.entries import background_rows, has_final_scores, open_dataset, traits_of_ranker
from rankshap.benchmark.grid import HELD_OUT_LISTS, MOST_LISTS_OF_METRICS, Grid, Pairing, Row
from rankshap.benchmark.published_run import PublishedRun
from rankshap.datasets.source import Source
from rankshap.errors import InputError
from rankshap.evaluation.metrics import metric_traits
from rankshap.explainers import find_method
from rankshap.explainers.traits import ExplainerTraits, traits_of
from rankshap.rankers import is_import_path
from rankshap.rankers.scorers import Cost

_GAME_KEYS = ("seed", "analyzer", "mask_query", "measure", "relevance")


class Plan:
    """A config that has been checked against its data, its rankers and the published run beside it.

    Attributes:
        rows: the rows of the tables, by dataset, ranker and size.
        grid: those, the rows at other budgets, and how many queries each ranker ranks.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.published = PublishedRun(config["beside"]) if "beside" in config else None
        self.datasets = {entry["name"]: _without(entry, "label") for entry in config["datasets"]}
        self.explainers = {entry["name"]: _without(entry, "label", "rankers") for entry in config["explainers"]}
        self.rankers = {entry["name"]: ranker_model(entry) for entry in config["rankers"]}
        self.traits = {name: traits_of_ranker(entry) for name, entry in self.rankers.items()}
        self._opened = cache(lambda dataset: open_dataset(self.datasets[dataset]))
        self._explained = {entry["name"]: self._rankers_for(entry) for entry in config["explainers"]}
        self._assigned = {entry["name"] for entry in config["explainers"] if "rankers" in entry}
        usual_metrics = (self.published.config if self.published else config)["metrics"]
        added_metrics = config["metrics"] if self.published else []
        self.grid = Grid(config, usual_metrics, added_metrics, cache(self._count_queries))
        self.rows = {(row.dataset, row.ranker, row.size): row for row in self.grid.rows.values() if row.is_main}
        self._check()

    def _count_queries(self, dataset: str) -> int | None:
        for path in self.files(dataset):
            if not path.exists():
                raise InputError(f"{path} does not exist")
        source = self.source(dataset)
        return source.count_queries() if source else None

    def _rankers_for(self, entry: Config) -> list[str]:
        """Those that an explainer's entry names, or else all that it suits."""
        explainer = entry["name"]
        suited = [ranker for ranker in self.rankers if self._suits(explainer, ranker)]
        for ranker in entry.get("rankers", ()):
            # Nothing is known of the user's own ranker, so the user's word is taken.
            if ranker not in suited and not is_import_path(self.rankers[ranker]["type"]):
                raise InputError(f"the explainer '{explainer}' does not suit the ranker '{ranker}'")
        if not entry.get("rankers", suited):
            raise InputError(f"the explainer '{explainer}' suits none of the rankers {', '.join(self.rankers)}")
        return entry.get("rankers", suited)

    def _suits(self, explainer: str, ranker: str) -> bool:
        traits = self.explainer_traits(explainer)
        return traits.suits(self.traits[ranker]) and not (traits.needs_words and self.traits[ranker].of_vectors)

    def _check(self) -> None:
        for row in self.rows.values():
            if not (self.published or self.explainers_of(row.ranker)):
                raise InputError(f"no explainer of this run is for the ranker '{row.ranker}'")
            if row.new_metrics:
                self._check_new_metrics(row)
        if not self.evaluations:
            raise InputError("there is nothing to add to the published run: name new explainers or metrics")

    def _check_new_metrics(self, row: Row) -> None:
        if not self.published_attributions(row):
            raise InputError(
                f"the attributions of '{row.ranker}' on '{row.dataset}' at size {row.size} were not published, so a "
                "new metric cannot score them: leave that row out with `only`"
            )
        had_repeats = any(metric_traits(name).needs_repeat for name in row.metrics if name not in row.new_metrics)
        for name in row.new_metrics:
            if metric_traits(name).needs_by_document or (metric_traits(name).needs_repeat and not had_repeats):
                raise InputError(
                    f"the metric '{name}' needs more than the published attributions hold: add it to a copy of the "
                    "published config and run that"
                )

    def explainer_traits(self, explainer: str) -> ExplainerTraits:
        return traits_of(find_method(self.explainers[explainer]["type"]))

    def explainers_of(self, ranker: str) -> list[str]:
        return [name for name, rankers in self._explained.items() if ranker in rankers]

    def explainers_in(self, row: Row) -> list[str]:
        """Other budgets are for the explainers that use one."""
        return [name for name in self.explainers_of(row.ranker) if row.is_main or self.uses_budget(name)]

    def rows_of(self, dataset: str, ranker: str) -> list[Row]:
        """At every budget."""
        return [row for row in self.grid.rows.values() if (row.dataset, row.ranker) == (dataset, ranker)]

    @property
    def pairings(self) -> list[Pairing]:
        return list(self.grid.queries)

    def published_attributions(self, row: Row) -> dict[str, Path]:
        """By explainer, those that this run's new metrics score."""
        if not (self.published and row.new_metrics):
            return {}
        return self.published.attributions(row.dataset, row.ranker, row.size)

    @property
    def evaluations(self) -> dict[tuple[str, str, str], list[Row]]:
        """By dataset, ranker and explainer, the rows in which it is scored."""
        found: dict[tuple[str, str, str], list[Row]] = {}
        for row in self.grid.rows.values():
            for explainer in [*self.published_attributions(row), *self.explainers_in(row)]:
                found.setdefault((row.dataset, row.ranker, explainer), []).append(row)
        return found

    def metrics_of(self, row: Row, explainer: str) -> tuple[str, ...]:
        return row.metrics if explainer in self.explainers else row.new_metrics

    def shares_masks(self, row: Row, explainer: str) -> bool:
        needs_masks = any(metric_traits(name).needs_masks for name in self.metrics_of(row, explainer))
        return needs_masks and self.traits[row.ranker].cost is Cost.COSTLY

    def source(self, dataset: str) -> Source | None:
        """None for feature vectors."""
        opened = self._opened(dataset)
        return opened if isinstance(opened, Source) else None

    def files(self, dataset: str) -> list[Path]:
        return self._opened(dataset).files()

    def needs_download(self, dataset: str) -> bool:
        return self._opened(dataset).needs_download

    def is_large(self, dataset: str) -> bool:
        source = self.source(dataset)
        return source is not None and not source.is_small()

    def index(self, dataset: str) -> str:
        """`memory`, `lucene` for one that the workflow builds, or the folder of the user's own."""
        return self.datasets[dataset].get("index", "lucene" if self.is_large(dataset) else "memory")

    def draw(self, dataset: str, ranker: str) -> tuple[int, int]:
        """How many queries to draw and documents to retrieve. Rankers within the config's numbers share a draw."""
        queries = max(self.config["queries"], self.grid.queries[dataset, ranker])
        # Sizes that `only` leaves out count too, since the depth decides what a ranker's top is.
        entries = [entry for entry in self.config["rankers"] if entry["name"] == ranker]
        sizes = [
            size
            for entry in entries
            if dataset in entry.get("datasets", self.datasets)
            for size in (self.config | entry)["sizes"]
        ]
        return queries, max([self.config["depth"], *sizes])

    def stated(self, ranker: str) -> Config:
        """Entries that share a name may each state resources."""
        entries = (entry for entry in self.config["rankers"] if entry["name"] == ranker)
        return {key: value for entry in entries for key, value in entry.items()}

    def design(self, explainer: str) -> str | None:
        """The estimator whose ranker calls this explainer uses, if it is known to use one."""
        traits = self.explainer_traits(explainer)
        return self.explainers[explainer]["estimator"] if traits.estimates else traits.design

    def shared_design(self, ranker: str, explainer: str) -> str | None:
        """Cheap rankers score again sooner than they could read scores back."""
        return self.design(explainer) if self.traits[ranker].cost is Cost.COSTLY else None

    def uses_budget(self, explainer: str) -> bool:
        traits = self.explainer_traits(explainer)
        return traits.masks or traits.gradients

    def spends(self, ranker: str, explainer: str) -> bool:
        """Whether this explainer's own job spends a budget."""
        return self.uses_budget(explainer) and not self.shared_design(ranker, explainer)

    def loads_ranker(self, ranker: str, explainer: str) -> bool:
        return self.spends(ranker, explainer) or not has_final_scores(self.traits[ranker])

    def spenders(self, row: Row) -> list[str]:
        """One explainer for each budget that is spent on a list. Those that share a design count once."""
        explainers = [name for name in self.explainers_in(row) if self.uses_budget(name)]
        return list({self.shared_design(row.ranker, name) or (name,): name for name in explainers}.values())

    def most_calls(self, row: Row) -> int:
        """An upper bound on the pairs that the explainers have each signal score for this row."""
        coalitions = len(self.spenders(row)) * row.repeats * row.queries * row.budget
        return coalitions * row.size * background_rows(self.datasets[row.dataset])

    def metric_lists(self, row: Row) -> int:
        """The most masked lists that the built-in metrics score for one query of this row."""
        explanations = row.repeats * (len(self.explainers_in(row)) + len(self.published_attributions(row)))
        return explanations * MOST_LISTS_OF_METRICS + row.scores_masks * HELD_OUT_LISTS

    def metric_calls(self, row: Row) -> int:
        return self.metric_lists(row) * row.queries * row.size * background_rows(self.datasets[row.dataset])

    def game_settings(self, dataset: str, ranker: str) -> Config:
        """All that defines the games of one ranker on one dataset."""
        shared = {key: self.config[key] for key in _GAME_KEYS}
        return {"dataset": self.datasets[dataset], "ranker": self.rankers[ranker], **shared}

    def list_settings(self, row: Row) -> Config:
        lists = {"size": row.size, "queries": row.queries, "shards": row.shards}
        return {**self.game_settings(row.dataset, row.ranker), **lists}

    def row_settings(self, row: Row) -> Config:
        return {**self.list_settings(row), "budget": row.budget, "repeats": row.repeats}

    def explain_settings(self, row: Row, explainer: str) -> Config:
        return {
            **self.row_settings(row),
            "explainer": self.explainers[explainer],
            "spends": self.spends(row.ranker, explainer),
            "may_skip": explainer not in self._assigned,
            "by_document": any(metric.needs_by_document for metric in row.needs),
        }

    def evaluate_settings(self, dataset: str, ranker: str, explainer: str, rows: list[Row]) -> Config:
        stated = [{**asdict(row), "metrics": self.metrics_of(row, explainer)} for row in rows]
        return {**self.game_settings(dataset, ranker), "explainer": explainer, "rows": stated}


def _without(entry: Config, *keys: str) -> Config:
    return {key: value for key, value in entry.items() if key not in keys}
