"""Scoring the user study's responses."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.study_kit import KEY_FORMAT, RESPONSE_FORMAT, VERSION
from rankshap.errors import InputError
from rankshap.evaluation.metrics import fidelity
from rankshap.evaluation.significance import bootstrap
from rankshap.storage import read_stored

Similarity = Callable[[list[tuple[str, str]]], Any]


def _answers(key_path: Path, paths: Sequence[Path]) -> Iterator[dict[str, Any]]:
    key, seen = read_stored(key_path, KEY_FORMAT, VERSION), {}
    tasks = {(task["participant"], task["task"]): task for task in key["tasks"]}
    for path in paths:
        response = read_stored(path, RESPONSE_FORMAT, VERSION)
        if response.get("study") != key["study"]:
            raise InputError(f"{path} belongs to study {response.get('study')}, and {key_path} to {key['study']}")
        try:
            for answer in response["answers"]:
                task = tasks[place := (response["participant"], answer["task"])]
                if sorted(answer["ranks"]) != list(range(1, len(task["scores"]) + 1)):
                    raise InputError(
                        f"{path}, task {answer['task']}: the ranks must be 1 to {len(task['scores'])}, each once"
                    )
                if place not in seen:
                    seen[place] = answer, path
                    yield {**task, "ranks": answer["ranks"], "guess": answer["guess"].strip()}
                elif seen[place][0] != answer:
                    raise InputError(
                        f"{path} and {seen[place][1]} give different answers for {place[0]}, task {place[1]}"
                    )
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged: {error!r}") from error


def analyse(key_path: Path, paths: Sequence[Path], similarity: Similarity) -> pd.DataFrame:
    """Means with 95% intervals: over participants for tau and similarity, and over sets for agreement."""
    answers = pd.DataFrame(_answers(key_path, paths))
    if answers.empty:
        raise InputError("the responses hold no answers")
    answers["reorder_tau"] = [
        fidelity(np.negative(ranks), scores) for ranks, scores in zip(answers["ranks"], answers["scores"])
    ]
    answers["query_similarity"] = np.clip(similarity(list(zip(answers["query"], answers["guess"]))), 0, 1) * (
        answers["guess"] != ""
    )
    answers["by_id"] = [
        np.array(ranks)[np.argsort(doc_ids)] for ranks, doc_ids in zip(answers["ranks"], answers["doc_ids"])
    ]
    rows = []
    for explainer, group in answers.groupby("explainer"):
        units = {
            measure: group.groupby("participant")[measure].mean() for measure in ("reorder_tau", "query_similarity")
        }
        alike = (same["by_id"] for _, same in group.groupby("query_id") if len(same) > 1)
        units["agreement"] = [np.mean([fidelity(*pair) for pair in combinations(orders, 2)]) for orders in alike]
        rows += [
            {"explainer": explainer, "measure": measure, **bootstrap(values)._asdict(), "units": len(values)}
            for measure, values in units.items()
            if len(values)
        ]
    return pd.DataFrame(rows)
