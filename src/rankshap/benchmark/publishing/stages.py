"""The stages that turn per-query scores into tables and figures."""

import json
import platform
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from io import StringIO

import pandas as pd
import yaml

from rankshap import __version__
from rankshap.benchmark.config import Config
from rankshap.benchmark.explaining import SKIPPED
from rankshap.benchmark.job import Job
from rankshap.benchmark.naming import Naming
from rankshap.benchmark.plan import Plan
from rankshap.benchmark.publishing.seeds import spreads
from rankshap.errors import InputError
from rankshap.explainers import is_control
from rankshap.results.attribution_files import read_attributions
from rankshap.storage import JsonObject, read_yaml, write_text
from rankshap.views import tables
from rankshap.views.escaping import spreadsheet_csv
from rankshap.views.typeset import as_latex, as_markdown

_RECORDED_PACKAGES = ("numpy", "numba", "scipy", "pandas", "torch", "transformers", "lightgbm", "snakemake")
_KEYS = [*tables.CELL, "budget", "query_id"]
_SKIPPED_COLUMNS = ["dataset", "ranker", "explainer", SKIPPED]
_DECIMALS = 4


def tabulate_settings(plan: Plan) -> Config:
    earlier = plan.published.config["explainers"] if plan.published else []
    controls = [entry["name"] for entry in earlier if is_control(entry["type"])]
    controls += [name for name in plan.explainers if plan.explainer_traits(name).control]
    return {"config": plan.config, "controls": controls}


def tabulate(job: Job) -> None:
    evaluated = list(map(tables.read_table, job.inputs["scores"]))
    skipped = pd.concat([pd.DataFrame(columns=_SKIPPED_COLUMNS), *(table for table in evaluated if SKIPPED in table)])
    if len(skipped) == len(evaluated):
        raise InputError(f"no explainer of this run suits its rankers: {skipped[SKIPPED].iloc[0]}")
    scores = pd.concat([table for table in evaluated if SKIPPED not in table], ignore_index=True)
    is_repeat = scores.pop("is_repeat")
    is_main = scores.pop("is_main")[~is_repeat]
    own = scores[~is_repeat]
    per_query = _with_published(own[is_main], job, "published_per_query")
    at_other_budgets = _with_published(own[~is_main], job, "published_other_budgets")
    tests = tables.paired_tests(per_query)
    summary = tables.with_leaders(tables.summarise(per_query), tests, job["controls"])
    others = tables.summarise(at_other_budgets[[name for name in at_other_budgets if not tables.is_point(name)]])
    by_budget = pd.concat([summary[~summary["metric"].map(tables.is_point)], others]).drop(columns="leads")
    by_budget["control"] = by_budget["explainer"].isin(job["controls"])
    rankers = [json.loads(path.read_text()) for path in job.inputs["quality"]]
    for name, table in {
        "per_query": per_query,
        "other_budgets": at_other_budgets,
        "summary": summary,
        "budgets": by_budget,
        "tests": tests,
        "cost": tables.costs(per_query),
        "seeds": spreads(own[is_main], scores[is_repeat]).round(_DECIMALS),
        "skipped": skipped.rename(columns={SKIPPED: "reason"}),
        "rankers": pd.DataFrame(rankers).drop(columns="details").round(_DECIMALS),
    }.items():
        write_text(job.output(name), spreadsheet_csv(table, index=False))
    naming = Naming(job["config"])
    for name, typeset in naming.typeset(naming.titled(summary), tests).items():
        markdown, latex = job.outputs[f"typeset_{name}"]
        write_text(markdown, as_markdown(typeset) or "This run has nothing for this table.\n")
        write_text(latex, as_latex(typeset))
    write_text(job.output("config"), yaml.safe_dump(job["config"], sort_keys=False, default_flow_style=None))
    write_text(job.output("provenance"), json.dumps(_provenance(rankers), indent=1) + "\n")


def _with_published(own: pd.DataFrame, job: Job, name: str) -> pd.DataFrame:
    """Our scores as they are written, and the published ones of the same lists. A published score is never replaced."""
    own = tables.read_table(StringIO(spreadsheet_csv(own.round(_DECIMALS), index=False)))
    if not job.inputs.get(name):
        return own
    published = tables.read_table(job.input(name))
    lists = own[[*tables.ROW, "query_id"]].drop_duplicates()
    both = pd.concat([published.merge(lists), own]) if len(published) and len(own) else own
    joined = both.groupby(_KEYS, sort=False, as_index=False).first()
    return joined[list(both)].astype(dict.fromkeys(("size", "budget"), int))


def _provenance(rankers: Iterable[JsonObject]) -> JsonObject:
    return {
        "rankshap": __version__,
        "python": platform.python_version(),
        "machine": platform.machine(),
        "packages": {name: _installed(name) for name in _RECORDED_PACKAGES},
        "rankers": {f"{each['ranker']} on {each['dataset']}": each["details"] for each in rankers},
    }


def _installed(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def plot(job: Job) -> None:
    from rankshap.views import figures

    naming = Naming(read_yaml(job.input("config")))
    summary = naming.titled(tables.read_table(job.input("summary")))
    by_budget = naming.titled(tables.read_table(job.input("budgets")))
    with figures.matplotlib.rc_context(figures.STYLE):
        drawn = {
            "paper": figures.beside_paper(naming.with_printed(summary)),
            "methods": figures.methods(summary),
            "calls": figures.against_calls(by_budget),
            "size": figures.by_size(summary),
            "rankers": figures.across(summary, "ranker", "dataset"),
            "datasets": figures.across(summary, "dataset", "ranker"),
            "curves": figures.curves(summary),
            "attributions": figures.one_query(*_first_query(job, summary)),
        }
        for name, figure in drawn.items():
            if figure is not None:
                figures.save(figure, job.output() / f"{name}.png", job.output() / f"{name}.pdf")


def _first_query(job: Job, summary: pd.DataFrame) -> tuple[str, dict[str, pd.DataFrame]]:
    """A title, and each explainer's attributions."""
    listed = json.loads(job.input("lists").read_text())["lists"][0]
    titles = dict(zip(summary["explainer"], summary["explainer_title"]))
    rankers = dict(zip(summary["ranker"], summary["ranker_title"]))
    title = ""
    explained = {}
    for table in map(read_attributions, job.inputs.get("attributions", [])):
        if SKIPPED in table.attrs:
            continue
        settings = table.attrs["settings"]
        is_shown = (table["query_id"] == listed["query_id"]) & (table["seed"] == settings["seed"])
        explained[titles[settings["explainer"]["name"]]] = table[is_shown]
        title = f"“{listed['query']}” ({rankers[settings['ranker']['name']]}, top {settings['size']})"
    return title, explained
