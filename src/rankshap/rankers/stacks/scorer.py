"""A stack bound to one instance. Each signal is scored on its own, and the rule is applied exactly."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap.features.documents import DocId
from rankshap.features.instance import Instance
from rankshap.rankers.lists import ListScorer
from rankshap.rankers.scorers import Cost, Scorer, Walker
from rankshap.rankers.stacks.rules import Rule, Table
from rankshap.rankers.stacks.stages import passing, reranked


class Plan(NamedTuple):
    """How the parts' scores become the stack's."""

    signals: list[str]
    rule: Rule
    depths: dict[str, int]  # by stage, in order
    others: np.ndarray  # by candidate that is not shown, and signal
    doc_ids: Sequence[DocId]  # the instance's documents, and then those candidates
    positions: np.ndarray  # of the instance's documents in the caller's list


# A part's scores by list and document, given its name and, for a stage, the scores so far and who passed.
PartScores = Callable[[str, np.ndarray | None, np.ndarray | None], np.ndarray]


class StackScorer(Scorer):
    def __init__(self, parts: Mapping[str, Scorer], plan: Plan) -> None:
        self.parts = dict(parts)
        self.plan = plan
        self.cost = max(part.cost for part in parts.values())
        self._walkers: Mapping[str, Walker] = {}
        self._empty: dict[str, np.ndarray] = {}

    @property
    def deciding(self) -> list[str]:
        """The parts that matter. A stage that scores every document on its own makes all before it idle."""
        names = list(self.parts)
        n_documents = len(self.plan.positions)
        whole = [name for name, depth in self.plan.depths.items() if depth >= n_documents and self.parts[name].by_pair]
        return names[names.index(whole[-1]) :] if whole else names

    @property
    def by_pair(self) -> bool:
        return all(self.parts[name].by_pair for name in self.deciding)

    @property
    def lists_per_second(self) -> float:
        return self.plan.rule.lists_per_second if self.plan.signals[0] in self.deciding else super().lists_per_second

    def combine(self, scores_of: PartScores, others: np.ndarray, names: list[str]) -> np.ndarray:
        plan = self.plan
        stages = [name for name in names if name in plan.depths]
        if len(stages) == len(names):
            scores = scores_of(stages.pop(0), None, None)
        else:
            signals = [scores_of(name, None, None) for name in plan.signals]
            scores = plan.rule(Table(signals, others, plan.doc_ids))
        for name in stages:
            passed = passing(scores, plan.depths[name])
            scores = reranked(scores, passed, scores_of(name, scores, passed))
        return scores

    def part_scores(self, instance: Instance, coalitions: np.ndarray) -> PartScores:
        def scores_of(name: str, before: np.ndarray | None, passed: np.ndarray | None) -> np.ndarray:
            part = self.parts[name]
            if isinstance(part, ListScorer) and before is not None and passed is not None:
                best_first = (np.lexsort([self.plan.positions, -scores]) for scores in before)
                members = [order[: passes.sum()] for order, passes in zip(best_first, passed)]
                return part.score_sublists(instance, coalitions, members)
            if len(coalitions) == 1 and not coalitions.any():
                return self.empty_scores(instance, name)[None]
            if len(coalitions) == 1 and coalitions.all():
                return part.score_unmasked(instance)[None]
            return part.score_coalitions(instance, coalitions)

        return scores_of

    def empty_scores(self, instance: Instance, name: str) -> np.ndarray:
        if name not in self._empty:
            nothing = np.zeros((1, instance.n_features), bool)
            self._empty[name] = self.parts[name].score_coalitions(instance, nothing)[0]
        return self._empty[name]

    def score_coalitions(self, instance: Instance, coalitions: np.ndarray) -> np.ndarray:
        return self.combine(self.part_scores(instance, coalitions), self.plan.others, self.deciding)

    def score_unmasked_again(self, instance: Instance) -> np.ndarray:
        for part in self.parts.values():
            if isinstance(part, ListScorer):
                part.forget()
        return self.score_unmasked(instance)

    def score_walks(self, instance: Instance, orders: np.ndarray) -> np.ndarray:
        if not self.by_pair:
            return super().score_walks(instance, orders)

        def scores_of(name: str, before: np.ndarray | None, passed: np.ndarray | None) -> np.ndarray:
            steps = self._walkers.get(name, self.parts[name]).score_walks(instance, orders)
            if steps.ndim == 3:  # a stack within this one
                return steps.reshape(-1, instance.n_documents)
            return _as_lists(orders, self.empty_scores(instance, name), steps, *instance.postings)

        return self.combine(scores_of, self.plan.others, self.deciding).reshape(*orders.shape, -1)

    def with_walkers(self, walkers: Mapping[str, Walker]) -> "StackScorer":
        """The same stack, whose walks ask these in place of the parts of the same names."""
        replaced = copy.copy(self)
        replaced._walkers = walkers
        return replaced

    def probed(self, instance: Instance) -> Scorer:
        for name in reversed(self.parts):
            if name in self.deciding:
                self.parts[name] = self.parts[name].probed(instance)
        return self

    def metered(self) -> list[Scorer]:
        """Beside a costly signal, what is computed is free: it is worked out exactly along every walk."""
        parts = [each for part in self.parts.values() for each in part.metered()]
        return [part for part in parts if part.cost > Cost.COMPUTED] or parts

    @property
    def calls(self) -> int:
        return sum(part.calls for part in self.metered())


@njit(cache=True, nogil=True)
def _as_lists(
    orders: np.ndarray,
    empty: np.ndarray,
    steps: np.ndarray,
    posting_starts: np.ndarray,
    posting_documents: np.ndarray,
    posting_entries: np.ndarray,
) -> np.ndarray:
    """From the scores that each step changed to the whole list after every step."""
    n_documents = len(empty)
    lists = np.empty((orders.size, n_documents))
    row = 0
    for walk in range(len(orders)):
        scores = empty.copy()
        for term in orders[walk]:
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                scores[posting_documents[posting]] = steps[walk, posting_entries[posting]]
            for document in range(n_documents):
                lists[row, document] = scores[document]
            row += 1
    return lists
