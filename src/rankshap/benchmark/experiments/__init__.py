"""The experiments that test the paper's claims. Each is a function from a job to its table."""

from typing import Any, NamedTuple

from rankshap.benchmark.job import Job
from rankshap.benchmark.plan import Plan
from rankshap.errors import InputError
from rankshap.registry import check_options, choose, resolve
from rankshap.storage import write_text
from rankshap.views.escaping import spreadsheet_csv


class Experiment(NamedTuple):
    function: str
    table: str
    needs: tuple[str, ...] = ()  # among "lists", "ranker", "attributions" and "results"


EXPERIMENTS = {
    "axioms": Experiment("axioms:axioms", "axioms"),
    "grem": Experiment("grem_form:grem_form", "grem"),
    "agreement": Experiment("agreement:agreement", "agreement", ("lists", "attributions")),
    "deepshap": Experiment("agreement:deepshap_references", "deepshap", ("lists", "ranker")),
    "randomisation": Experiment("randomisation:randomisation", "randomisation", ("lists", "ranker")),
    "known-answers": Experiment("known_answers:known_answers", "known_answers", ("lists", "ranker")),
    "sensitivity": Experiment("sensitivity:sensitivity", "sensitivity", ("lists", "ranker")),
    "study": Experiment("study_kit:kit", "study_assignment", ("lists", "attributions")),
    "claims": Experiment("claims:claims", "claims", ("results",)),
}


def experiment(job: Job) -> None:
    table = _function(job["experiment"])(job, **job["options"])
    write_text(job.output("table"), spreadsheet_csv(table.round(4), index=False))


def _function(name: str) -> Any:
    return resolve("experiment", f"{__name__}.{EXPERIMENTS[name].function}", {})


def checked_experiments(plan: Plan) -> dict[str, dict[str, Any]]:
    """Each experiment's settings. One that needs lists takes them from a row of the grid, by default the first."""
    entries = {}
    for entry in plan.config["experiments"]:
        name, options = entry["name"], entry.get("options", {})
        needs = choose("experiment", name, EXPERIMENTS).needs
        check_options(f"experiment '{name}'", _function(name), options, given=1)
        entries[name] = {"experiment": name, "options": options, "seed": plan.config["seed"]}
        if "lists" in needs:
            wanted = {key: entry[key] for key in ("dataset", "ranker", "size") if key in entry}
            rows = [
                row for row in plan.rows.values() if all(getattr(row, key) == value for key, value in wanted.items())
            ]
            if not rows:
                raise InputError(f"experiment '{name}' asks for {wanted}, which is no row of the grid")
            own = {key: entry[key] for key in ("queries", "budget") if key in entry}
            entries[name] |= plan.row_settings(rows[0]) | own
    return entries
