"""The user study's kit: a seeded, blinded assignment, and one page for each participant."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from typing import TypedDict

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import stored_attributions
from rankshap.benchmark.experiments.paper import METHODS, RANDOM
from rankshap.benchmark.games import Games, top
from rankshap.benchmark.job import Job
from rankshap.benchmark.lists import Listed
from rankshap.errors import InputError
from rankshap.evaluation.trial import TOP_TERMS, top_terms
from rankshap.storage import write_text
from rankshap.views.page import templates

KEY_FORMAT = "rankshap-study-key"
RESPONSE_FORMAT = "rankshap-study-response"
VERSION = 1
# The paper's numbers.
PARTICIPANTS = 30
SETS = 10
_MOST_PARTICIPANTS = 999
_ID_LENGTH = 8


class Bar(TypedDict):
    word: str
    value: float


def check(
    queries: int,
    explainers: Collection[str],
    participants: int = PARTICIPANTS,
    sets: int = SETS,
    methods: Sequence[str] = METHODS,
) -> None:
    """Refuses a study that a row with these queries and explainers cannot give as it is asked for."""
    for name, count in {"participants": participants, "sets": sets}.items():
        if type(count) is not int or count < 1:
            raise InputError(f"the study's {name} must be a whole number of at least 1, not {count!r}")
    if participants > _MOST_PARTICIPANTS:
        raise InputError(f"a study has at most {_MOST_PARTICIPANTS} participants, not {participants:,}")
    if not isinstance(methods, list | tuple) or not methods or len(set(map(str, methods))) < len(methods):
        raise InputError(f"the study's methods must be a list of different explainers, not {methods!r}")
    if missing := [str(method) for method in methods if str(method) not in explainers]:
        raise InputError(f"the study needs the explainers {', '.join(missing)} in the config")
    if sets > queries:
        raise InputError(f"the study asks for {sets} sets, but its row has {queries} queries: each set takes one")
    if spare := participants % len(methods):
        nearest = " or ".join(
            str(count) for count in (participants - spare, participants - spare + len(methods)) if count
        )
        raise InputError(
            f"{participants} participants cannot see each set equally often with each of {len(methods)} methods: "
            f"ask for {nearest}"
        )


def participant_names(participants: int) -> list[str]:
    return [f"P{number:03}" for number in range(1, participants + 1)]


def assign(participants: int, sets: int, methods: int, seed: int) -> np.ndarray:
    """By participant and set, a method's number, from a shuffled Latin square.

    Each set gets every method equally often, and each person as evenly as the number of sets allows.
    """
    rng = np.random.default_rng(seed)
    shuffled_methods = rng.permutation(methods)
    square = np.add.outer(rng.permutation(participants), rng.permutation(sets)) % methods
    return shuffled_methods[square]


def design(
    job: Job, participants: int = PARTICIPANTS, sets: int = SETS, methods: Sequence[str] = METHODS
) -> pd.DataFrame:
    """Who sees what. All that the kit is made from goes to the job's output `design`."""
    stored = stored_attributions(job)
    lists = Games(job).lists(job["queries"])[:sets]
    check(len(lists), stored, participants, sets, methods)
    rng = np.random.default_rng(job["seed"])
    charts = [
        _blinded({method: _bars(stored[method], listed, job["seed"]) for method in methods}, rng) for listed in lists
    ]
    key = []
    pages: dict[str, list[dict[str, object]]] = {}
    for participant, assigned in zip(
        participant_names(participants), assign(participants, sets, len(methods), job["seed"])
    ):
        for task, chosen in enumerate(rng.permutation(sets), 1):
            listed = lists[chosen]
            method = methods[assigned[chosen]]
            doc_ids = rng.permutation(list(top(listed, job["size"]))).tolist()
            passages = [listed["documents"][doc_id] for doc_id in doc_ids]
            pages.setdefault(participant, []).append({"bars": charts[chosen][method], "passages": passages})
            seen = {"participant": participant, "task": task, "query_id": listed["query_id"], "explainer": method}
            scores = [listed["scores"][doc_id] for doc_id in doc_ids]
            key.append({**seen, "query": listed["query"], "doc_ids": doc_ids, "scores": scores})
    study = hashlib.sha256(json.dumps([key, pages]).encode()).hexdigest()[:_ID_LENGTH]
    write_text(job.output("design"), json.dumps({"study": study, "key": key, "pages": pages}))
    return pd.DataFrame(key)[["participant", "task", "query_id", "explainer"]].assign(study=study)


def _bars(by_query: Mapping[str, pd.DataFrame], listed: Listed, seed: int) -> list[Bar]:
    """Scaled to the largest and without error bars, which would give the method away."""
    rows = by_query[listed["query_id"]]
    shown = rows.iloc[top_terms(rows["attribution"].to_numpy(), TOP_TERMS, seed)]
    largest = shown["attribution"].abs().max()
    return [Bar(word=row.word, value=round(row.attribution / largest, 2)) for row in shown.itertuples()]


def _blinded(charts: dict[str, list[Bar]], rng: np.random.Generator) -> dict[str, list[Bar]]:
    """The largest of many random weights are all as long, so Random's words take the bars of another method."""
    real = [bars for method, bars in charts.items() if method != RANDOM]
    if RANDOM not in charts or not real:
        return charts
    model = real[rng.integers(len(real))]
    return charts | {RANDOM: [Bar(word=own["word"], value=bar["value"]) for own, bar in zip(charts[RANDOM], model)]}


def kit(job: Job) -> None:
    """The stage that writes the key and the pages."""
    designed = json.loads(job.input("design").read_text(encoding="utf-8"))
    template = templates().get_template("study.html")
    stated = {"format_version": VERSION, "study": designed["study"]}
    for path, (participant, tasks) in zip(job.outputs["pages"], designed["pages"].items(), strict=True):
        header = {"format": RESPONSE_FORMAT, **stated, "participant": participant}
        write_text(path, template.render(data={"header": header, "tasks": tasks}))
    write_text(job.output("key"), json.dumps({"format": KEY_FORMAT, **stated, "tasks": designed["key"]}))
