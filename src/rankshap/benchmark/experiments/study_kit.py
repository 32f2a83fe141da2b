"""The user study's kit: a seeded, blinded assignment, and one page for each participant."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import stored_attributions
from rankshap.benchmark.experiments.paper import METHODS
from rankshap.benchmark.games import Games, top
from rankshap.benchmark.job import Job
from rankshap.errors import InputError
from rankshap.evaluation.metrics import TOP_TERMS, top_terms
from rankshap.storage import write_text
from rankshap.views.page import templates

KEY_FORMAT, RESPONSE_FORMAT, VERSION = "rankshap-study-key", "rankshap-study-response", 1


def assign(participants: int, sets: int, methods: Sequence[str], seed: int) -> np.ndarray:
    """By participant and set, a method's number. Each person and each set gets every method equally often."""
    rng = np.random.default_rng(seed)
    return rng.permutation(len(methods))[
        np.add.outer(rng.permutation(participants), rng.permutation(sets)) % len(methods)
    ]


def _bars(rows: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    """Scaled to the largest and without error bars, which would give the method away."""
    shown = rows.iloc[top_terms(rows["attribution"].to_numpy(), TOP_TERMS, seed)]
    return [
        {"word": row.word, "value": round(row.attribution / shown["attribution"].abs().max(), 2)}
        for row in shown.itertuples()
    ]


def kit(job: Job, participants: int = 30, sets: int = 10, methods: Sequence[str] = METHODS) -> pd.DataFrame:
    stored, rng = stored_attributions(job), np.random.default_rng(job["seed"])
    lists = Games(job).lists(min(sets, job["queries"]))
    if missing := [method for method in methods if method not in stored]:
        raise InputError(f"the study needs the explainers {', '.join(missing)} in the config")
    key, pages = [], {}
    for number, row in enumerate(assign(participants, len(lists), methods, job["seed"]), 1):
        participant, tasks = f"P{number:03}", []
        for task, chosen in enumerate(rng.permutation(len(lists)), 1):
            listed, method = lists[chosen], methods[row[chosen]]
            doc_ids = rng.permutation(list(top(listed, job["size"]))).tolist()
            tasks.append(
                {
                    "bars": _bars(stored[method][listed["query_id"]], job["seed"]),
                    "passages": [listed["documents"][each] for each in doc_ids],
                }
            )
            facts = {"participant": participant, "task": task, "query_id": listed["query_id"], "explainer": method}
            key.append(
                {
                    **facts,
                    "query": listed["query"],
                    "doc_ids": doc_ids,
                    "scores": [listed["scores"][each] for each in doc_ids],
                }
            )
        pages[participant] = tasks
    study = hashlib.sha256(json.dumps([key, pages]).encode()).hexdigest()[:8]
    # A folder for each version of the study, which the workflow never deletes: responses stay readable.
    folder = job.output("table").parents[1] / "study" / study
    for participant, tasks in pages.items():
        header = {"format": RESPONSE_FORMAT, "format_version": VERSION, "study": study, "participant": participant}
        write_text(
            folder / "pages" / f"{participant}.html",
            templates().get_template("study.html").render(data={"header": header, "tasks": tasks}),
        )
    write_text(
        folder / "key.json", json.dumps({"format": KEY_FORMAT, "format_version": VERSION, "study": study, "tasks": key})
    )
    return pd.DataFrame(key)[["participant", "task", "query_id", "explainer"]].assign(study=study)
