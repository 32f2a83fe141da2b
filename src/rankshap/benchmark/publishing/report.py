"""The self-contained report of a run."""

import base64
from typing import Any

import pandas as pd

from rankshap.benchmark.experiments.claims import RULE
from rankshap.benchmark.experiments.paper import printed
from rankshap.benchmark.job import Job
from rankshap.explainers import CONTROLS
from rankshap.storage import write_text
from rankshap.views import tables
from rankshap.views.names import label
from rankshap.views.page import templates

_EXPERIMENT_TEXTS = {
    "known_answers": (
        "Known answers",
        "The share of planted deciding terms that each explainer puts in its top 7, by budget.",
    ),
    "sensitivity": (
        "Sensitivity",
        "Fidelity with one open choice changed at a time. "
        "The distance is the root mean square over the paper's five methods.",
    ),
    "axioms": ("Axioms", "Each failure comes with the smallest counterexample among the games tried."),
    "grem": ("The GREM form", "Both sensitivities, tried on every list of up to four documents with grades 0 to 3."),
    "agreement": ("Agreement between explainers", "The mean is the correlation of two explainers' attributions."),
    "deepshap": ("DeepSHAP across references", "The mean is the correlation of attributions under two references."),
    "randomisation": (
        "Randomised weights",
        "The mean is the correlation with the trained ranker's attributions; it should fall to 0.",
    ),
}


def _overview(per_query: pd.DataFrame) -> list[dict[str, Any]]:
    """Each ranker at one size, over its datasets."""
    shown = per_query.merge(tables.headline_rows(per_query))
    columns = [
        name for name in ("preservation", "deletion", "fidelity", "ranker_calls", "seconds") if name in per_query
    ]
    overview = []
    for (ranker, size), group in shown.groupby(["ranker", "size"], sort=False):
        means = group.groupby("explainer", sort=False)[columns].mean()
        asks_ranker = {"preservation", "deletion"} <= set(columns)
        merit = means["preservation"] - means["deletion"] if asks_ranker else means["fidelity"]
        methods = merit.drop(list(CONTROLS), errors="ignore")
        budgets = " or ".join(f"{budget:,}" for budget in group["budget"].unique())
        facts = {
            "ranker": ranker,
            "size": size,
            "budget": budgets,
            "queries": len(group) // len(means),
            "best": methods.idxmax(),
        }
        overview.append(
            {**facts, "means": means, "merit": merit, "most_faithful": means["fidelity"][methods.index].idxmax()}
        )
    return overview


def _beside_paper(summary: pd.DataFrame, stand_ins: dict[str, Any]) -> pd.DataFrame:
    role_of = {
        name: role for role, names in stand_ins.items() for name in ([names] if isinstance(names, str) else names)
    }
    ours = summary[summary["metric"].isin(["fidelity", "weighted_fidelity"])]
    ours = ours.assign(**{f"paper_{key}": ours[key].replace(role_of) for key in ("dataset", "ranker")})
    paper = printed("fidelity").melt(["dataset", "ranker", "size", "explainer"], var_name="metric", value_name="paper")
    both = ours.merge(paper.rename(columns={"dataset": "paper_dataset", "ranker": "paper_ranker"}))
    both["cell"] = [f"{row.mean:.2f} ({row.paper:.2f})" for row in both.itertuples()]
    both["paper's row"] = both["paper_ranker"] + " on " + both["paper_dataset"]
    wide = both.pivot_table(
        "cell", ["metric", "ranker", "dataset", "size", "paper's row"], "explainer", "first", sort=False
    )
    return wide.rename(columns=label).sort_index(level="metric", sort_remaining=False, kind="stable").reset_index()


def report(job: Job) -> None:
    summary = tables.read_table(job.input("summary"))
    found = {path.stem: tables.read_table(path) for path in job.inputs["tables"]}
    if "known_answers" in found:
        wide = found["known_answers"].pivot_table("mean", ["planted", "budget"], "explainer", sort=False)
        found["known_answers"] = wide.rename(columns=label).reset_index()
    page = (
        templates()
        .get_template("report.html")
        .render(
            name=job["name"],
            overview=_overview(tables.read_table(job.input("per_query"))),
            ledger=found["claims"],
            rule=RULE,
            beside_paper=_beside_paper(summary, job["stand_ins"]),
            study=printed("user_study"),
            rankers=tables.read_table(job.input("rankers")),
            grids=list(tables.grids(summary)),
            experiments=[(*texts, found[name]) for name, texts in _EXPERIMENT_TEXTS.items() if name in found],
            figures={path.stem: base64.b64encode(path.read_bytes()).decode() for path in job.inputs["figures"]},
            label=label,
            isna=pd.isna,
        )
    )
    write_text(job.output(), page)
