"""From a config to the grid of jobs, and to the settings that each job depends on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any

from rankshap.benchmark.config import Config, ranker_model
from rankshap.benchmark.entries import background_rows, has_final_scores, open_dataset, traits_of_ranker
from rankshap.datasets import holds_vectors, open_source
from rankshap.errors import InputError
from rankshap.explainers import find_method
from rankshap.explainers.traits import ExplainerTraits, traits_of
from rankshap.limits import check_limit
from rankshap.rankers import is_import_path
from rankshap.rankers.scorers import Cost


@dataclass(frozen=True)
class Row:
    """One row of the tables."""

    dataset: str
    ranker: str
    size: int
    queries: int
    budget: int
    metrics: tuple[str, ...]
    shards: int
    entry: Config

    @property
    def repeats(self) -> int:
        return 2 if "stability" in self.metrics else 1


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.datasets = {entry["name"]: entry for entry in config["datasets"]}
        self.explainers = {entry["name"]: entry for entry in config["explainers"]}
        self.sources = {name: open_source(entry) for name, entry in self.datasets.items() if not holds_vectors(entry)}
        self.rankers: dict[str, Config] = {}
        self.rows: dict[tuple[str, str, int], Row] = {}
        for entry in config["rankers"]:
            model = ranker_model(entry)
            if self.rankers.setdefault(entry["name"], model) != model:
                raise InputError(f"two different rankers are named '{entry['name']}'")
            for row in self._rows_of(entry):
                if self.rows.setdefault((row.dataset, row.ranker, row.size), row) is not row:
                    raise InputError(f"ranker '{row.ranker}' is listed twice for '{row.dataset}' at size {row.size}")
        self.traits = {name: traits_of_ranker(entry) for name, entry in self.rankers.items()}
        self._explained = {name: self._rankers_for(name) for name in self.explainers}
        for ranker in (ranker for ranker in self.rankers if not self.explainers_of(ranker)):
            raise InputError(f"no explainer of this run is for the ranker '{ranker}'")
        for path in (path for name in self.datasets for path in self.files(name) if not path.exists()):
            raise InputError(f"{path} does not exist")

    def _rows_of(self, entry: Config) -> Iterator[Row]:
        chosen = self.config | entry
        for dataset in entry.get("datasets", self.datasets):
            queries = min(chosen["queries"], self._query_counts.get(dataset) or chosen["queries"])
            shards = ceil(queries / chosen["shard_size"])
            for size in chosen["sizes"]:
                check_limit("budget x documents", chosen["budget"] * size)
                yield Row(
                    dataset, entry["name"], size, queries, chosen["budget"], tuple(chosen["metrics"]), shards, entry
                )

    def _rankers_for(self, explainer: str) -> list[str]:
        """Those that its entry names, or else all that it suits."""
        named = self.explainers[explainer].get("rankers")
        suited = [ranker for ranker in self.rankers if self._suits(explainer, ranker)]
        for ranker in named or ():
            # Nothing is known of the user's own ranker, so the user's word is taken.
            if ranker not in suited and not is_import_path(self.rankers[ranker]["type"]):
                raise InputError(f"the explainer '{explainer}' does not suit the ranker '{ranker}'")
        if not (named or suited):
            raise InputError(f"the explainer '{explainer}' suits none of the rankers {', '.join(self.rankers)}")
        return named or suited

    def _suits(self, explainer: str, ranker: str) -> bool:
        traits = self.explainer_traits(explainer)
        return traits.suits(self.traits[ranker]) and not (traits.needs_words and self.traits[ranker].of_vectors)

    @cached_property
    def _query_counts(self) -> dict[str, int | None]:
        return {name: source.count_queries() for name, source in self.sources.items()}

    def explainer_traits(self, explainer: str) -> ExplainerTraits:
        return traits_of(find_method(self.explainers[explainer]["type"]))

    def explainers_of(self, ranker: str) -> list[str]:
        return [name for name, rankers in self._explained.items() if ranker in rankers]

    def rows_of(self, dataset: str, ranker: str) -> list[Row]:
        return [row for row in self.rows.values() if (row.dataset, row.ranker) == (dataset, ranker)]

    @property
    def pairings(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((row.dataset, row.ranker) for row in self.rows.values()))

    def files(self, dataset: str) -> list[Path]:
        return open_dataset(self.datasets[dataset]).files()

    def needs_download(self, dataset: str) -> bool:
        return open_dataset(self.datasets[dataset]).needs_download

    def needs_docstore(self, dataset: str) -> bool:
        return dataset in self.sources and not self.sources[dataset].is_small()

    def index(self, dataset: str) -> str:
        """`memory`, `lucene` for one that the workflow builds, or the folder of the user's own."""
        is_small = dataset not in self.sources or self.sources[dataset].is_small()
        return self.datasets[dataset].get("index", "memory" if is_small else "lucene")

    def draw(self, dataset: str, ranker: str) -> tuple[int, int]:
        """How many queries to draw and documents to retrieve. Rankers within the config's numbers share a draw."""
        rows = self.rows_of(dataset, ranker)
        queries = max(self.config["queries"], *(row.queries for row in rows))
        return queries, max(self.config["depth"], *(row.size for row in rows))

    def design(self, explainer: str) -> str | None:
        """The estimator whose ranker calls this explainer uses, if it is known to use one."""
        traits = self.explainer_traits(explainer)
        return self.explainers[explainer]["estimator"] if traits.estimates else traits.design

    def shared_design(self, ranker: str, explainer: str) -> str | None:
        """Cheap rankers score again sooner than they could read scores back."""
        return self.design(explainer) if self.traits[ranker].cost is Cost.COSTLY else None

    def spends(self, ranker: str, explainer: str) -> bool:
        """Whether this explainer's own job spends a budget."""
        return self.explainer_traits(explainer).masks and not self.shared_design(ranker, explainer)

    def loads_ranker(self, ranker: str, explainer: str) -> bool:
        return self.spends(ranker, explainer) or not has_final_scores(self.traits[ranker])

    def most_calls(self, row: Row) -> int:
        """An upper bound on the pairs that the explainers have each signal score for this row."""
        explainers = self.explainers_of(row.ranker)
        designs = {self.shared_design(row.ranker, name) for name in explainers} - {None}
        passes = len(designs) + sum(self.spends(row.ranker, name) for name in explainers)
        worlds = background_rows(self.datasets[row.dataset])
        return passes * row.repeats * row.queries * row.size * row.budget * worlds

    def game_settings(self, dataset: str, ranker: str) -> dict[str, Any]:
        """All that defines the games of one ranker on one dataset."""
        shared = {key: self.config[key] for key in ("seed", "analyzer", "mask_query", "measure", "relevance")}
        return {"dataset": self.datasets[dataset], "ranker": self.rankers[ranker], **shared}

    def row_settings(self, row: Row) -> dict[str, Any]:
        sizes = {
            "size": row.size,
            "queries": row.queries,
            "budget": row.budget,
            "repeats": row.repeats,
            "shards": row.shards,
        }
        return {**self.game_settings(row.dataset, row.ranker), **sizes}

    def explainer_settings(self, explainer: str) -> Config:
        """Without what only says where it runs."""
        return {key: value for key, value in self.explainers[explainer].items() if key != "rankers"}
