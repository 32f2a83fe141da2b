"""The experiments that test the paper's claims. Each is a function from a job to its table."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import pandas as pd

from rankshap.benchmark.config import Config
from rankshap.benchmark.grid import Row
from rankshap.benchmark.job import Job
from rankshap.benchmark.plan import Plan
from rankshap.errors import InputError
from rankshap.registry import check_options, choose, resolve
from rankshap.storage import write_text
from rankshap.views.escaping import spreadsheet_csv

_DECIMALS = 4


class Experiment(NamedTuple):
    """Functions are named as `module:function` within this package.

    Attributes:
        table: the name of its CSV file.
        needs: what its job is given.
        check: refuses options before any job starts, given the row's number of queries and its explainers.
    """

    function: str
    table: str
    needs: tuple[Literal["lists", "ranker", "attributions", "results"], ...] = ()
    check: str | None = None


EXPERIMENTS = {
    "axioms": Experiment("axioms:axioms", "axioms"),
    "grem": Experiment("grem_form:grem_form", "grem"),
    "agreement": Experiment("agreement:agreement", "agreement", ("lists", "attributions")),
    "deepshap": Experiment("agreement:deepshap_references", "deepshap", ("lists", "ranker")),
    "randomisation": Experiment("randomisation:randomisation", "randomisation", ("lists", "ranker")),
    "known-answers": Experiment("known_answers:known_answers", "known_answers", ("lists", "ranker")),
    "sensitivity": Experiment("sensitivity:sensitivity", "sensitivity", ("lists", "ranker")),
    "study": Experiment("study_kit:design", "study_assignment", ("lists", "attributions"), "study_kit:check"),
    "claims": Experiment("claims:claims", "claims", ("results",)),
}


def experiment(job: Job) -> None:
    """The stage that runs one experiment."""
    table = _function(EXPERIMENTS[job["experiment"]].function)(job, **job["options"])
    write_text(job.output("table"), spreadsheet_csv(table.round(_DECIMALS), index=False))


def _function(name: str) -> Callable[..., pd.DataFrame]:
    return resolve("experiment", f"{__name__}.{name}", {})


def checked_experiments(plan: Plan) -> dict[str, Config]:
    """By name, the settings of each experiment in the config."""
    entries = {entry["name"]: _settings(plan, entry) for entry in plan.config["experiments"]}
    for name, entry in entries.items():
        if "ranker" in EXPERIMENTS[name].needs and plan.traits[ranker := entry["ranker"]["name"]].paid:
            raise InputError(f"an experiment's requests cannot be counted, so it cannot use the paid ranker '{ranker}'")
    return entries


def _settings(plan: Plan, entry: Config) -> Config:
    name = entry["name"]
    options = entry.get("options", {})
    chosen = choose("experiment", name, EXPERIMENTS)
    check_options(f"experiment '{name}'", _function(chosen.function), options, given=1)
    settings = {"experiment": name, "options": options, "seed": plan.config["seed"]}
    if "lists" not in chosen.needs:
        return settings
    row = _row(plan, entry)
    settings |= plan.row_settings(row)
    settings["budget"] = entry.get("budget", row.budget)
    # Only the row's own queries have attributions, and only those that its ranker ranks have lists.
    available = row.queries if "attributions" in chosen.needs else plan.grid.queries[row.dataset, row.ranker]
    settings["queries"] = min(entry.get("queries", row.queries), available)
    if chosen.check:
        _function(chosen.check)(settings["queries"], plan.explainers_of(row.ranker), **options)
    return settings


def _row(plan: Plan, entry: Config) -> Row:
    """The first row of the grid that has what the entry names."""
    wanted = {key: entry[key] for key in ("dataset", "ranker", "size") if key in entry}
    for row in plan.rows.values():
        if all(getattr(row, key) == value for key, value in wanted.items()):
            return row
    raise InputError(f"experiment '{entry['name']}' asks for {wanted}, which is no row of the grid")
