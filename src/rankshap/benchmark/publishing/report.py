"""The self-contained report of a run."""

import base64
from collections.abc import Iterator
from typing import Any

import pandas as pd

from rankshap.benchmark.experiments.claims import RULE
from rankshap.benchmark.experiments.paper import printed
from rankshap.benchmark.job import Job
from rankshap.benchmark.publishing.stages import typeset_tables
from rankshap.storage import write_text
from rankshap.views import tables
from rankshap.views.names import label
from rankshap.views.page import templates

_AGREEMENT = "The mean is Pearson's correlation over all terms; Spearman's and the share of common top terms follow."
_EXPERIMENT_TEXTS = {
    "known_answers": (
        "Known answers",
        "The share of planted terms that each explainer puts in its top 7, at every budget that was run.",
    ),
    "sensitivity": (
        "Sensitivity",
        "Fidelity with one open choice changed at a time. "
        "The distance is the root mean square over the paper's five methods.",
    ),
    "axioms": ("Axioms", "Each failure comes with the smallest counterexample among the games tried."),
    "grem": ("The GREM form", "Both sensitivities, tried on every list of up to four documents with grades 0 to 3."),
    "agreement": ("Agreement between explainers", _AGREEMENT),
    "deepshap": ("DeepSHAP across references", _AGREEMENT),
    "randomisation": ("Randomised weights", f"Against the trained ranker's attributions. {_AGREEMENT}"),
}
_CAPTIONS = {
    "methods": "Each metric's mean and 95% interval, for each ranker on its first collection.",
    "calls": "Quality against the pairs that the ranker scored for one explanation. Each point is one budget.",
    "paper": "Our fidelity, beside the value that the paper prints for the nearest setting.",
    "rankers": "The rankers side by side, on one collection.",
    "datasets": "The collections side by side, for one ranker.",
    "size": "What the length of the list does.",
    "curves": "How much of the order is left as more of an explanation's top terms are kept, or deleted.",
    "attributions": "The top terms of each explainer for one query.",
}
_DEFINITIONS = {
    "fidelity": "Kendall's tau between the ranker's order and the order by the summed attributions of the top 7 terms "
    "that each document holds. It is the paper's measure. It never asks the ranker, and it favours RankLIME.",
    "weighted_fidelity": "The same, with each pair of documents weighted by how far apart they stand.",
    "preservation": "Tau between the ranker's order and its order when only the top 7 terms are kept.",
    "deletion": "The same when they are deleted. It can saturate: once the query is gone, all documents may tie at 0.",
    "preservation_area": "The mean height of preservation from 1 to 10 terms. The greedy search aims at it.",
    "deletion_area": "The same for deletion.",
    "prediction": "Spearman's rho between the kept terms' summed attributions and the list's NDCG, over random masks "
    "that no explainer saw. It is close to what RankSHAP estimates, and so favours it.",
    "prediction_tau": "The same for the list's tau, which favours RankingSHAP.",
    "prediction_order": "Tau between the order under those masks and the order that the values by document predict.",
    "stability": "The share of the top 7 terms that two seeds agree on.",
}


def _overview(summary: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """For each collection and ranker at one size: who leads on each metric, and the controls that are ahead of them."""
    shown = summary[~summary["metric"].map(tables.is_point)].merge(tables.headline_rows(summary))
    for _, rows in shown.groupby(tables.ROW, sort=False):
        metrics = []
        for metric, column in rows.groupby("metric", sort=False):
            ordered = column.sort_values("mean", ascending=tables.lower_is_better(metric), kind="stable")
            ahead = ordered[ordered["control"].cummin()]
            metrics.append((metric, ordered[ordered["leads"]], ahead))
        yield {"first": rows.iloc[0], "metrics": metrics}


def _by_budget(known_answers: pd.DataFrame) -> pd.DataFrame:
    planted = known_answers["planted"] + known_answers["lower_is_better"].map({True: " (lower is better)", False: ""})
    wide = known_answers.assign(planted=planted).pivot_table("mean", ["planted", "budget"], "explainer", sort=False)
    return wide.rename(columns=label).reset_index()


def report(job: Job) -> None:
    summary = tables.read_table(job.input("summary"))
    found = {path.stem: tables.read_table(path) for path in job.inputs["tables"]}
    if "known_answers" in found:
        found["known_answers"] = _by_budget(found["known_answers"])
    for name, table in found.items():
        if name != "claims":
            found[name] = table.drop(columns=table.filter(regex="p_against|._ci_"))
    images = {name: job.input("figures") / f"{name}.png" for name in _CAPTIONS}
    content = {
        "name": job["name"],
        "overview": list(_overview(tables.titled(summary, job["labels"]))),
        "definitions": {label(name): text for name, text in _DEFINITIONS.items() if name in set(summary["metric"])},
        "ledger": found["claims"],
        "rule": RULE,
        "typeset": typeset_tables(job, summary, tables.read_table(job.input("tests"))),
        "study": printed("user_study"),
        "rankers": tables.read_table(job.input("rankers")),
        "experiments": [(*texts, found[name]) for name, texts in _EXPERIMENT_TEXTS.items() if name in found],
        "figures": {
            _CAPTIONS[name]: base64.b64encode(path.read_bytes()).decode()
            for name, path in images.items()
            if path.exists()
        },
    }
    page = templates().get_template("report.html").render(**content, heading=tables.heading, isna=pd.isna)
    write_text(job.output(), page)
