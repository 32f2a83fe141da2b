"""The workflow's stages, called in this process on the settings that the plan gives them."""

import shutil
from pathlib import Path

import pandas as pd

from rankshap.benchmark.config import checked_config
from rankshap.benchmark.job import STAGES, Job
from rankshap.benchmark.plan import Plan
from rankshap.benchmark.publishing.stages import tabulate_settings
from rankshap.registry import resolve

TABLES = ("per_query", "other_budgets", "budgets", "tests", "cost", "seeds", "skipped", "rankers")
SMALL = {
    "name": "t",
    "datasets": [{"name": "embedded"}],
    "rankers": [{"name": "bm25", "type": "bm25"}],
    "sizes": [4],
    "explainers": ["rankshap"],
    "metrics": ["fidelity"],
    "queries": 2,
    "budget": 200,
    "seed": 0,
}


def plan_of(**config):
    return Plan(checked_config(SMALL | config))


def run_stage(stage, settings, inputs, **outputs):
    def as_lists(files):
        return {name: paths if isinstance(paths, list) else [Path(paths)] for name, paths in files.items()}

    resolve("stage", stage, STAGES)(Job(settings, as_lists(inputs), as_lists(outputs)))


def explain_first_row(plan, folder, run=run_stage):
    """By explainer, its attribution file for the first shard."""
    row = next(iter(plan.rows.values()))
    settings = {**plan.row_settings(row), "shard": 0, "depth": plan.config["depth"]}
    ranked = {"lists": folder / "lists.json"}
    run("retrieve", {key: value for key, value in settings.items() if key != "ranker"}, {}, result=folder / "found")
    run("rerank", settings, {"candidates": folder / "found"}, **ranked, quality=folder / "q", trec=folder / "run")
    files = {}
    for name in plan.explainers_of(row.ranker):
        shared = {}
        if design := plan.shared_design(row.ranker, name):
            shared["scores"] = folder / f"{design}.npz"
            if not shared["scores"].exists():
                run("score", {**settings, "design": design}, ranked, result=shared["scores"])
        files[name] = folder / f"{name}.parquet"
        run("explain", settings | plan.explain_settings(row, name), ranked | shared, result=files[name])
    return files


def evaluate_first_row(plan, folder, files):
    """By explainer, the scores of its first query."""
    row = next(iter(plan.rows.values()))
    inputs = {"lists": folder / "lists.json"}
    if plan.shares_masks(row, next(iter(files))):
        run_stage("mask", {**plan.list_settings(row), "shard": 0}, inputs, result=folder / "masks.npz")
        inputs["masks0"] = folder / "masks.npz"
    for name, path in files.items():
        settings = plan.evaluate_settings(row.dataset, row.ranker, name, [row])
        run_stage("evaluate", settings, {**inputs, "attributions0": path}, result=folder / f"{name}.csv")
    return pd.concat(pd.read_csv(folder / f"{name}.csv")[:1] for name in files).set_index("explainer")


def tabulate_first_row(plan, folder):
    """Every stage up to the tables, which land where a run has them."""
    work = folder / "work"
    files = explain_first_row(plan, work)
    evaluate_first_row(plan, work, files)
    inputs = {"scores": [work / f"{name}.csv" for name in files], "quality": work / "q"}
    tables = folder / "tables"
    outputs = {name: tables / f"{name}.csv" for name in TABLES} | {"summary": tables / "fidelity.csv"}
    for name, stem in {"summary": "fidelity", "tests": "tests", "paper": "paper"}.items():
        outputs[f"typeset_{name}"] = [tables / f"{stem}.md", tables / f"{stem}.tex"]
    outputs |= {"config": folder / "config.yaml", "provenance": folder / "provenance.json"}
    run_stage("tabulate", tabulate_settings(plan), inputs, **outputs)
    row = next(iter(plan.rows.values()))
    (folder / "lists" / row.dataset).mkdir(parents=True)
    shutil.copy(work / "run", folder / "lists" / row.dataset / f"{row.ranker}.txt")
    return folder
