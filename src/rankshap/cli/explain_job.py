"""The explanations that one `rankshap explain` is to make: their settings, their cost, and whether they are made."""

import argparse
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from rankshap.api import explain
from rankshap.benchmark.fingerprints import settings_digest
from rankshap.cli.confirming import ask_to_go_on
from rankshap.cli.explain_pages import further_views
from rankshap.cli.inputs import Inputs, QueryInput
from rankshap.cli.options import chosen_ranker, explain_options
from rankshap.explain_options import ExplainOptions, requests_for
from rankshap.explainers import find_method
from rankshap.explainers.requests import Requests, Uncountable
from rankshap.explainers.traits import traits_of
from rankshap.explanation import Explanation
from rankshap.features.given import read_documents
from rankshap.games.budget import usual_budget
from rankshap.progress import Progress
from rankshap.rankers.endpoint import cap_requests
from rankshap.rankers.lexical.bm25 import BM25
from rankshap.rankers.scorers import Cost
from rankshap.results.saved import stored_fields
from rankshap.storage import short_digest


class Task(NamedTuple):
    """One explanation to make. View 0 is the one that was asked for, and the others are for the pages."""

    query_id: str
    listed: QueryInput
    view: int
    options: ExplainOptions


class ExplainJob:
    def __init__(self, arguments: argparse.Namespace, given: Inputs, lists: Iterable[QueryInput]) -> None:
        self.arguments = arguments
        self.given = given
        self.ranker = given.ready(chosen_ranker(arguments))
        self.options: ExplainOptions = {**explain_options(arguments), "size": given.size, "include": arguments.include}
        self.views = [self.options, *further_views(arguments, self.options, self.ranker, lists)]
        if arguments.max_requests:
            cap_requests(self.ranker, arguments.max_requests)

    def tasks(self, lists: Mapping[str, QueryInput]) -> list[Task]:
        return [
            Task(query_id, listed, view, options)
            for query_id, listed in lists.items()
            for view, options in enumerate(self.views)
        ]

    def explain(self, task: Task, progress: Callable[[Progress], object] | None = None) -> Explanation:
        query, documents, relevance = task.listed
        return explain(query, documents, self.ranker, relevance=relevance, progress=progress, **task.options)

    def settings_digest(self) -> str:
        """A service describes all that affects its scores, so that a longer timeout still resumes."""
        arguments = self.arguments
        chosen = {} if self.ranker.traits.paid else dict(arguments.set)
        own_code = settings_digest({**self.options, **chosen, "ranker": {"model": arguments.ranker}})
        is_judged = arguments.relevance == "judgments" or bool(arguments.qrels)
        ranker = _without_statistics(self.ranker.describe())
        return short_digest([self.options, [is_judged, arguments.depth], ranker, chosen, own_code])

    def inputs_digest(self, listed: QueryInput) -> str:
        """BM25's scores stand for the rest of the collection, which reaches a ranker only through its statistics."""
        scores = []
        if self.ranker.traits.needs_collection:
            scores = self.given.ready(BM25()).rank(listed.query, read_documents(listed.documents)).tolist()
        return short_digest([listed, list(map(stored_fields, listed.documents.values())), scores])

    def confirm(self, tasks: Sequence[Task]) -> None:
        if tasks and self.ranker.traits.paid:
            ask_to_go_on(self.cost(tasks), self.arguments.yes)

    def cost(self, tasks: Sequence[Task]) -> str:
        try:
            if self.ranker.traits.paid:
                amount = str(sum(map(self._requests, tasks), Requests()))
            else:
                amount = f"at most {sum(map(self._pairs, tasks)):,} pairs"
        except Uncountable:
            amount = "a number of requests that is not known in advance (--max-requests caps it)"
        count = len({task.query_id for task in tasks})
        return f"{self.ranker.name} gets {amount}, for {count} {'query' if count == 1 else 'queries'}."

    def _shown(self, listed: QueryInput) -> int:
        candidates = len(listed.documents)
        best = self.given.size or candidates
        return min(best + len(self.arguments.include), candidates)

    def _requests(self, task: Task) -> Requests:
        listed = task.listed
        documents = read_documents(listed.documents)
        return requests_for(self.ranker, listed.query, documents, self._shown(listed), task.options)

    def _pairs(self, task: Task) -> int:
        """For each signal. A ranker that is not known to score pair by pair is counted as a list ranker."""
        options = task.options
        traits = self.ranker.traits
        estimator = options["estimator"] if traits_of(find_method(options["method"])).estimates else None
        shown = self._shown(task.listed)
        by_pair = traits.pointwise or traits.cost < Cost.COSTLY
        budget = options["budget"] or usual_budget(traits.cost, by_pair, shown, estimator, options["tolerance"])
        candidates = len(task.listed.documents)
        to_find_the_best = candidates if shown < candidates else 0
        return shown * budget + to_find_the_best


def _without_statistics(described: dict[str, object]) -> dict[str, object]:
    return {
        key: _without_statistics(value) if isinstance(value, dict) else value
        for key, value in described.items()
        if key != "statistics"
    }
