"""`rankshap explain`."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rankshap.api import explain
from rankshap.benchmark.fingerprints import settings_digest
from rankshap.cli import inputs, options
from rankshap.cli.inputs import Inputs, Listed
from rankshap.cli.resume import Folder, digest
from rankshap.cli.summarise import report_summary
from rankshap.errors import InputError
from rankshap.explainers import EXPLAINERS, find_method
from rankshap.explainers.requests import Requests, Uncountable, most_requests
from rankshap.explainers.traits import traits_of
from rankshap.explanation import Explanation
from rankshap.features.analyzers import make_analyzer
from rankshap.features.given import read_documents
from rankshap.games.budget import usual_budget
from rankshap.progress import Progress
from rankshap.rankers.endpoint import cap_requests
from rankshap.rankers.lexical.bm25 import BM25
from rankshap.rankers.scorers import Cost
from rankshap.results.saved import stored_fields
from rankshap.views.terminal import progress_bar

_HOW = ("method", "budget", "tolerance", "estimator", "measure", "analyzer", "seed", "by", "signal", "mask_query")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    options.add_ranker(parser, None)
    how = parser.add_argument_group("how to explain")
    how.add_argument("--by", choices=["words", "signals", "fields"], default="words", help="what gets the credit")
    how.add_argument("--signal", metavar="NAME", help="the words of this one signal of a stack")
    how.add_argument("--method", default="rankshap", help=f"{', '.join(EXPLAINERS)}, or module:function")
    how.add_argument(
        "--budget", type=options.positive, help="ranker calls for each document (default: 250 for a neural ranker)"
    )
    how.add_argument("--tolerance", type=float, help="stop once no standard error is larger")
    how.add_argument("--estimator", default="auto", help="auto, surrogate, permutation, kernel or exact")
    how.add_argument("--measure", default="ndcg", help="ndcg, ndcg@5, rr, precision@3, ...")
    how.add_argument(
        "--analyzer", default="words", help="words, sentences, a language such as german, or module:function"
    )
    how.add_argument(
        "--mask-query", action=argparse.BooleanOptionalAction, default=True, help="delete words from the query too"
    )
    how.add_argument("--seed", type=int, default=0)
    options.add_output(parser)
    parser.add_argument(
        "--out-dir", type=Path, help="for several queries: one JSON file and page each; a rerun resumes"
    )
    parser.add_argument("--dry-run", action="store_true", help="only count the ranker calls or requests")
    parser.add_argument("--yes", action="store_true", help="call an endpoint without asking first")
    parser.add_argument("--max-requests", type=options.positive, help="stop before an endpoint gets more than this")


def run(arguments: argparse.Namespace) -> None:
    if arguments.out_dir and arguments.output:
        raise InputError("give --output for one query or --out-dir for several, not both")
    options.check_outputs(arguments.output)
    given = Inputs(arguments)
    lists = given.lists(arguments.query_id)
    if arguments.out_dir is None and len(lists) > 1 and not arguments.dry_run:
        raise InputError(f"there are {len(lists)} queries: give --out-dir for all of them, or pick one with --query-id")
    if arguments.ranker is None:
        given.check_that_bm25_made_the_run(lists)
        arguments.ranker = "bm25"
    job = _Job(arguments, given)
    if arguments.dry_run:
        print(job.cost(lists.values()))
    elif arguments.out_dir is None:
        job.confirm(lists.values())
        with progress_bar("Explaining") as report:
            explanation = job.explain(next(iter(lists.values())), progress=report)
        options.deliver(explanation, arguments.output)
    else:
        _explain_into(Folder(arguments.out_dir, job.settings_digest()), lists, job)


class _Job:
    def __init__(self, arguments: argparse.Namespace, given: Inputs) -> None:
        self.arguments = arguments
        self.given = given
        self.ranker = given.ready(options.chosen_ranker(arguments))
        self.how = {name: getattr(arguments, name) for name in _HOW}
        self.how |= {"size": given.size, "include": arguments.include}
        if arguments.max_requests:
            cap_requests(self.ranker, arguments.max_requests)

    def explain(self, listed: Listed, **more: Any) -> Explanation:
        return explain(listed.query, listed.documents, self.ranker, relevance=listed.relevance, **self.how, **more)

    def settings_digest(self) -> str:
        """A service describes all that affects its scores, so that a longer timeout still resumes."""
        arguments = self.arguments
        chosen = {} if self.ranker.traits.paid else dict(arguments.set)
        own_code = settings_digest({**self.how, **chosen, "ranker": {"model": arguments.ranker}})
        judged = [arguments.relevance == "judgments" or bool(arguments.qrels), arguments.depth]
        return digest([self.how, judged, _without_statistics(self.ranker.describe()), chosen, own_code])

    def inputs_digest(self, listed: Listed) -> str:
        """BM25's scores stand for the rest of the collection, which reaches a ranker only through its statistics."""
        scores = []
        if self.ranker.traits.needs_collection:
            scores = self.given.ready(BM25()).rank(listed.query, read_documents(listed.documents)).tolist()
        return digest([listed, list(map(stored_fields, listed.documents.values())), scores])

    def cost(self, lists: Iterable[Listed]) -> str:
        lists = list(lists)
        try:
            amount = str(self._requests(lists)) if self.ranker.traits.paid else f"at most {self._pairs(lists):,} pairs"
        except Uncountable:
            amount = "a number of requests that is not known in advance (--max-requests caps it)"
        return f"{self.ranker.name} gets {amount}, for {len(lists)} {'query' if len(lists) == 1 else 'queries'}."

    def _shown(self, listed: Listed) -> int:
        return min((self.given.size or len(listed.documents)) + len(self.arguments.include), len(listed.documents))

    def _requests(self, lists: list[Listed]) -> Requests:
        arguments = self.arguments
        how = (arguments.budget, traits_of(find_method(arguments.method)), arguments.estimator)
        more = {"tolerance": arguments.tolerance, "by": arguments.by, "analyzer": make_analyzer(arguments.analyzer)}
        counts = (
            most_requests(self.ranker, each.query, read_documents(each.documents), *how, size=self._shown(each), **more)
            for each in lists
        )
        return sum(counts, Requests())

    def _pairs(self, lists: list[Listed]) -> int:
        """For each signal. A ranker that is not known to score pair by pair is counted as a list ranker."""
        arguments, traits = self.arguments, self.ranker.traits
        estimator = arguments.estimator if traits_of(find_method(arguments.method)).estimates else None
        total = 0
        for listed in lists:
            shown = self._shown(listed)
            by_pair = traits.pointwise or traits.cost < Cost.COSTLY
            total += shown * (
                arguments.budget or usual_budget(traits.cost, by_pair, shown, estimator, arguments.tolerance)
            )
            total += len(listed.documents) if shown < len(listed.documents) else 0
        return total

    def confirm(self, lists: Iterable[Listed]) -> None:
        lists = list(lists)
        if not (lists and self.ranker.traits.paid):
            return
        print(self.cost(lists), file=sys.stderr)
        if not self.arguments.yes and not (
            sys.stdin.isatty() and input("Go on? [y/N] ").strip().lower() in ("y", "yes")
        ):
            raise InputError("nothing was sent; add --yes to go on")


def _without_statistics(described: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_statistics(value) if isinstance(value, dict) else value
        for key, value in described.items()
        if key != "statistics"
    }


def _explain_into(folder: Folder, lists: dict[str, Listed], job: _Job) -> None:
    with folder.locked():
        earlier = folder.read()
        queries = job.given.collection.queries if job.given.collection else {}
        if others := [query_id for query_id in earlier if query_id not in lists and query_id in queries]:
            lists = lists | job.given.lists(others)  # the summary covers them too, so they must be up to date
        digests = {query_id: job.inputs_digest(listed) for query_id, listed in lists.items()}
        todo = [query_id for query_id in lists if not folder.is_done(earlier.get(query_id), digests[query_id])]
        job.confirm(lists[query_id] for query_id in todo)
        with progress_bar(f"Explaining ({len(lists) - len(todo)} done before)") as report:
            for done, query_id in enumerate(todo):
                report(Progress("queries", done, len(todo)))
                earlier[query_id] = folder.write(query_id, job.explain(lists[query_id]), digests[query_id])
        folder.restore_pages(earlier)
        report_summary((earlier[query_id] for query_id in sorted(earlier)), folder.path / "summary.csv")
