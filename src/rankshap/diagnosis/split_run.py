"""A ranked run, split into the queries that suggest causes and those that test them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import TypeVar

import numpy as np

from rankshap import progress
from rankshap.diagnosis.journal import Journal
from rankshap.diagnosis.losses import FIRST_PAGE
from rankshap.diagnosis.remedies import Remedy
from rankshap.diagnosis.result import RankedQuery
from rankshap.diagnosis.runs import JudgedRun
from rankshap.diagnosis.trying import Outcome, TriedEdit, trial_of
from rankshap.edits.ranked_list import RankedList
from rankshap.evaluation.judged import Metric
from rankshap.features.analyzers import words
from rankshap.rankers.scorers import Cost
from rankshap.storage import digest

_SUGGESTING_SHARE = 1 / 3
_MOST_SUGGESTING_QUERIES = 50
_PAGES_IN_A_HEAD = 3

Item = TypeVar("Item")
Report = Callable[[progress.Progress], object]


def counted(stage: str, items: Collection[Item], report: Report | None) -> Iterator[Item]:
    """The items, with a report before each and after the last."""
    for done, item in enumerate(items):
        progress.check_cancelled()
        if report:
            report(progress.Progress(stage, done, len(items)))
        yield item
    if report and items:
        report(progress.Progress(stage, len(items), len(items)))


def hold_out(queries: Collection[RankedQuery], seed: int) -> None:
    """By lot on each query's text, so that a query that is asked twice never confirms what it suggested."""
    eligible = [query for query in queries if query.grades] or queries
    texts = sorted({query.text for query in eligible}, key=lambda text: digest(seed, text))
    suggesting = set(texts[: min(ceil(_SUGGESTING_SHARE * len(texts)), _MOST_SUGGESTING_QUERIES)])
    for query in queries:
        query.held_out = query.text not in suggesting


@dataclass
class SplitRun:
    """Tries remedies, and remembers each outcome under `key`, which stands for the lists, the split and the seed."""

    run: JudgedRun
    queries: dict[str, RankedQuery]
    metric: Metric
    seed: int
    journal: Journal
    key: str
    calls: int = 0  # besides those that the run's own lists count
    _terms: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def is_costly(self) -> bool:
        return self.run.ranker.traits.cost is Cost.COSTLY

    @property
    def page(self) -> int:
        return self.metric.cutoff or FIRST_PAGE

    @cached_property
    def suggesting(self) -> dict[str, RankedList]:
        return {key: ranked for key, ranked in self.run.lists.items() if not self.queries[key].held_out}

    @cached_property
    def held_out(self) -> dict[str, RankedList]:
        return {key: ranked for key, ranked in self.run.lists.items() if self.queries[key].held_out}

    @cached_property
    def heads(self) -> dict[str, RankedList]:
        """The suggesting lists, cut to their best documents if the ranker is costly. They serve for a first look."""
        return {key: self._head(key) for key in self.suggesting} if self.is_costly else self.suggesting

    def _head(self, query_id: str) -> RankedList:
        ranked = self.run.lists[query_id]
        best = set(self.queries[query_id].order[: _PAGES_IN_A_HEAD * self.page])
        if len(best) == len(ranked.documents):
            return ranked
        known = {
            name: {doc_id: score for doc_id, score in part.known.items() if doc_id in best}
            for name, part in ranked.parts.items()
            if part.traits.pointwise
        }
        documents = {each.id: each for each in ranked.documents if str(each.id) in best}
        return RankedList(ranked.query, documents, ranked.ranker, known)

    def terms(self, text: str) -> tuple[str, ...]:
        if text not in self._terms:
            self._terms[text] = tuple(term for _, _, term in words(text))
        return self._terms[text]

    def outcome(self, remedy: Remedy, query_id: str, ranked: RankedList, purpose: str = "") -> Outcome:
        """`purpose` tells apart remedies of one name."""

        def compute() -> tuple[list[float], list[int], bool]:
            counted_before = ranked.calls
            found = remedy.outcome(ranked)
            self.calls += found.calls - (ranked.calls - counted_before)
            return found.scores.tolist(), np.flatnonzero(found.edited).tolist(), found.touched

        progress.check_cancelled()
        count = len(ranked.documents)
        scores, edited, touched = self.journal.cached((self.key, query_id, count, remedy.name, purpose), compute)
        return Outcome(np.array(scores), np.isin(np.arange(count), edited), touched, 0)

    def outcomes(self, remedy: Remedy, lists: Mapping[str, RankedList]) -> dict[str, Outcome]:
        return {query_id: self.outcome(remedy, query_id, ranked) for query_id, ranked in lists.items()}

    def summed(self, remedy: Remedy, lists: Mapping[str, RankedList], outcomes: Mapping[str, Outcome]) -> TriedEdit:
        return trial_of(remedy.name, lists, outcomes, self.run.qrels, self.metric)

    def all_calls(self) -> int:
        lists = {id(ranked): ranked for ranked in [*self.run.lists.values(), *vars(self).get("heads", {}).values()]}
        return self.calls + sum(ranked.calls for ranked in lists.values())
