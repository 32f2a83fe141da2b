"""The stages that turn per-query scores into tables and figures."""

import json
import platform
from importlib.metadata import PackageNotFoundError, version

import pandas as pd

from rankshap import __version__
from rankshap.benchmark.job import Job
from rankshap.errors import require
from rankshap.results.attribution_files import read_attributions
from rankshap.storage import write_text
from rankshap.views import tables
from rankshap.views.escaping import spreadsheet_csv

FIGURES = ("methods", "size", "rankers", "datasets", "curves", "attributions")
_RECORDED_PACKAGES = ("numpy", "numba", "scipy", "pandas", "torch", "transformers", "lightgbm", "snakemake")


def tabulate(job: Job) -> None:
    per_query = pd.concat(map(tables.read_table, job.inputs["scores"]), ignore_index=True)
    summary = tables.summarise(per_query)
    rankers = [json.loads(path.read_text()) for path in job.inputs["quality"]]
    write_text(job.output("per_query"), spreadsheet_csv(per_query.round(4), index=False))
    write_text(job.output("cost"), tables.costs(per_query).to_csv(index=False))
    write_text(job.output("rankers"), pd.DataFrame(rankers).drop(columns="details").round(4).to_csv(index=False))
    write_text(job.output("markdown"), tables.as_markdown(tables.grids(summary)))
    write_text(job.output("latex"), tables.as_latex(tables.grids(summary)))
    write_text(
        job.output("config"),
        require("yaml", "benchmark").safe_dump(job["config"], sort_keys=False, default_flow_style=None),
    )
    provenance = {
        "rankshap": __version__,
        "code": job["code"],
        "python": platform.python_version(),
        "machine": platform.machine(),
        "packages": {name: _installed(name) for name in _RECORDED_PACKAGES},
        "rankers": {f"{each['ranker']} on {each['dataset']}": each["details"] for each in rankers},
    }
    write_text(job.output("provenance"), json.dumps(provenance, indent=1) + "\n")
    write_text(job.output("summary"), summary.to_csv(index=False))


def _installed(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def plot(job: Job) -> None:
    from rankshap.views import figures

    summary, listed = tables.read_table(job.input("summary")), json.loads(job.input("lists").read_text())["lists"][0]
    explained = {}
    for table in map(read_attributions, job.inputs["attributions"]):
        settings = table.attrs["settings"]
        explained[settings["explainer"]["name"]] = table[
            (table["query_id"] == listed["query_id"]) & (table["seed"] == settings["seed"])
        ]
    title = f"“{listed['query']}” ({settings['ranker']['name']}, top {settings['size']})"
    with figures.matplotlib.rc_context(figures.STYLE):
        drawn = {
            "methods": figures.methods(summary),
            "size": figures.by_size(summary),
            "rankers": figures.across(summary, "ranker", "dataset"),
            "datasets": figures.across(summary, "dataset", "ranker"),
            "curves": figures.curves(summary),
            "attributions": figures.one_query(title, explained),
        }
        for name in FIGURES:
            figures.save(drawn[name], *job.outputs[name])
