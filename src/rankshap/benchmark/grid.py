"""The rows of a config's grid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil

from rankshap.benchmark.config import Config
from rankshap.errors import InputError
from rankshap.evaluation.metrics import CURVE, MetricTraits, metric_traits
from rankshap.evaluation.prediction import CHANCES, MASKS_PER_CHANCE
from rankshap.limits import check_limit

HELD_OUT_LISTS = len(CHANCES) * MASKS_PER_CHANCE
MOST_LISTS_OF_METRICS = 2 * len(CURVE)  # that the built-in ones score for one explanation, beside the held-out ones
Pairing = tuple[str, str]  # a dataset and a ranker


@dataclass(frozen=True)
class Row:
    """One row of the tables or, if it is not `is_main`, the same lists at another budget.

    `new_metrics` are those of its metrics that the published run beside this one lacks.
    """

    dataset: str
    ranker: str
    size: int
    queries: int
    budget: int
    metrics: tuple[str, ...]
    shards: int
    new_metrics: tuple[str, ...] = ()
    is_main: bool = True

    @property
    def folder(self) -> str:
        return f"top{self.size}" if self.is_main else f"top{self.size}-budget{self.budget}"

    @property
    def needs(self) -> list[MetricTraits]:
        return [metric_traits(name) for name in self.metrics]

    @property
    def scores_masks(self) -> bool:
        """The rows at other budgets read the main row's."""
        return self.is_main and any(metric.needs_masks for metric in self.needs)

    @property
    def repeats(self) -> int:
        return 2 if any(metric.needs_repeat for metric in self.needs) else 1


class Grid:
    """`usual_metrics` are for the rankers that name none. `added_metrics` are for all."""

    def __init__(
        self,
        config: Config,
        usual_metrics: list[str],
        added_metrics: list[str],
        count_queries: Callable[[str], int | None],
    ) -> None:
        self.queries: dict[Pairing, int] = {}
        self.rows: dict[tuple[str, str, str], Row] = {}
        only = config["only"]
        for entry in config["rankers"]:
            chosen = config | {"metrics": usual_metrics} | entry
            for dataset in entry.get("datasets", [each["name"] for each in config["datasets"]]):
                if not (_allows(only, "datasets", dataset) and _allows(only, "rankers", entry["name"])):
                    continue
                sizes = [size for size in chosen["sizes"] if _allows(only, "sizes", size)]
                if chosen["sizes"] and not sizes:
                    continue
                queries = min(filter(None, [chosen["queries"], only.get("queries"), count_queries(dataset)]))
                pairing = (dataset, entry["name"])
                self.queries[pairing] = max(queries, self.queries.get(pairing, 0))
                for size in sizes:
                    for row in _rows(chosen, dataset, size, queries, added_metrics):
                        self._add(row)
        if not self.rows:
            raise InputError(f"no row of the grid matches {only}" if only else "no ranker has a size to explain")

    def _add(self, row: Row) -> None:
        check_limit("budget x documents", row.budget * row.size)
        if self.rows.setdefault((row.dataset, row.ranker, row.folder), row) is not row:
            raise InputError(f"ranker '{row.ranker}' is listed twice for '{row.dataset}' at size {row.size}")


def _allows(only: Config, key: str, value: object) -> bool:
    return key not in only or value in only[key]


def _rows(chosen: Config, dataset: str, size: int, queries: int, added_metrics: list[str]) -> Iterator[Row]:
    new = tuple(name for name in added_metrics if name not in chosen["metrics"])
    shards = ceil(queries / chosen["shard_size"])
    main = Row(dataset, chosen["name"], size, queries, chosen["budget"], (*chosen["metrics"], *new), shards, new)
    yield main
    of_one_seed = tuple(name for name in chosen["metrics"] if not metric_traits(name).needs_repeat)
    for budget in chosen["other_budgets"]:
        if budget != main.budget and of_one_seed:
            yield replace(main, budget=budget, metrics=of_one_seed, new_metrics=(), is_main=False)
