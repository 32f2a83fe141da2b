"""Reading and scoring the user study's responses."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankshap.benchmark.experiments.study_kit import KEY_FORMAT, RESPONSE_FORMAT, VERSION
from rankshap.errors import InputError
from rankshap.evaluation.metrics import fidelity
from rankshap.evaluation.significance import bootstrap
from rankshap.storage import read_stored

Similarity = Callable[[list[tuple[str, str]]], ArrayLike]


class Answer(NamedTuple):
    participant: str
    task: int
    ranks: list[int]
    guess: str


class Responses:
    """The answers in some response files. An answer that was saved twice counts once.

    Attributes:
        answers: one row for each, with what the key says of its set.
    """

    def __init__(self, key_path: Path, paths: Sequence[Path]) -> None:
        key = read_stored(key_path, KEY_FORMAT, VERSION)
        try:
            self._study = key["study"]
            self._tasks = {(task["participant"], task["task"]): task for task in key["tasks"]}
        except (KeyError, TypeError) as error:
            raise InputError(f"{key_path} is damaged: {error!r}") from error
        self._by_file = {path: self._read(path, key_path) for path in paths}
        self.answers = pd.DataFrame(
            self._tasks[answer.participant, answer.task] | answer._asdict() for answer in self._distinct()
        )
        if self.answers.empty:
            raise InputError(f"there are no answers in {', '.join(map(str, paths))}")

    def _read(self, path: Path, key_path: Path) -> list[Answer]:
        response = read_stored(path, RESPONSE_FORMAT, VERSION)
        if response.get("study") != self._study:
            raise InputError(f"{path} belongs to study {response.get('study')}, and {key_path} to {self._study}")
        try:
            answers = [
                Answer(response["participant"], each["task"], each["ranks"], each["guess"].strip())
                for each in response["answers"]
            ]
            for answer in answers:
                passages = len(self._tasks[answer.participant, answer.task]["scores"])
                if sorted(answer.ranks) != list(range(1, passages + 1)):
                    raise InputError(f"{path}, task {answer.task}: the ranks must be 1 to {passages}, each once")
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged: {error!r}") from error
        return answers

    def _distinct(self) -> list[Answer]:
        first: dict[tuple[str, int], tuple[Answer, Path]] = {}
        for path, answers in self._by_file.items():
            for answer in answers:
                earlier, its_path = first.setdefault((answer.participant, answer.task), (answer, path))
                if earlier != answer:
                    raise InputError(
                        f"{path} and {its_path} give different answers for {answer.participant}, task {answer.task}"
                    )
        return [answer for answer, _ in first.values()]

    def counts(self) -> Iterator[str]:
        """Sentences on what was read and what is missing."""
        given = Counter(participant for participant, _ in self._tasks)
        answered = Counter(self.answers["participant"])
        yield (
            f"Files read: {len(self._by_file)}. Participants with answers: {len(answered)} of {len(given)}. "
            f"Sets answered: {answered.total()} of {given.total()}."
        )
        if unfinished := [
            f"{name} ({count} of {given[name]})" for name, count in answered.items() if count < given[name]
        ]:
            yield f"Unfinished: {', '.join(unfinished)}. The sets that they answered count."
        if empty := [str(path) for path, answers in self._by_file.items() if not answers]:
            yield f"Files without an answer: {', '.join(empty)}."
        if repeats := sum(map(len, self._by_file.values())) - len(self.answers):
            yield f"Answers that stand in more than one file, and count once: {repeats}."
        if unseen := {task["explainer"] for task in self._tasks.values()} - set(self.answers["explainer"]):
            yield f"Methods without an answer: {', '.join(sorted(unseen))}."


def analyse(responses: Responses, similarity: Similarity) -> pd.DataFrame:
    """Each method's means with 95% intervals: over participants for tau and similarity, over sets for agreement.

    `units` counts those participants or sets. One alone gives no interval.
    """
    answers = responses.answers.copy()
    answers["reorder_tau"] = [fidelity(np.negative(each.ranks), each.scores) for each in answers.itertuples()]
    similarities = np.clip(similarity(list(zip(answers["query"], answers["guess"]))), 0, 1)
    answers["query_similarity"] = np.where(answers["guess"] == "", 0, similarities)
    rows = []
    for explainer, group in answers.groupby("explainer"):
        by_participant = group.groupby("participant")[["reorder_tau", "query_similarity"]].mean()
        agreements = [_agreement(same_set) for _, same_set in group.groupby("query_id") if len(same_set) > 1]
        for measure, values in {**by_participant, "agreement": agreements}.items():
            if len(values):
                measured = bootstrap(values)._asdict()
                rows.append({"explainer": explainer, "measure": measure, **measured, "units": len(values)})
    return pd.DataFrame(rows)


def _agreement(same_set: pd.DataFrame) -> float:
    """The mean tau between two people's orders. Each was shown the passages in an order of their own."""
    orders = [np.array(each.ranks)[np.argsort(each.doc_ids)] for each in same_set.itertuples()]
    return float(np.mean([fidelity(first, second) for first, second in combinations(orders, 2)]))
