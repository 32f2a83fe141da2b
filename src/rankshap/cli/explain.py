"""`rankshap explain`."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rankshap.api import explain, why_above
from rankshap.benchmark.fingerprints import settings_digest
from rankshap.cli import inputs, options
from rankshap.cli.confirming import ask_to_go_on
from rankshap.cli.explain_pages import How, further_views, pages_among, view_folder, write_pages, write_site
from rankshap.cli.inputs import Inputs, QueryInput
from rankshap.cli.resume import Folder, digest
from rankshap.cli.show import print_pair
from rankshap.cli.summarise import report_summary
from rankshap.errors import InputError
from rankshap.explainers import find_method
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
from rankshap.views.site_files import check_site_folder, page_names
from rankshap.views.terminal import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    options.add_ranker(parser, None)
    options.add_how(parser)
    options.add_output(parser)
    parser.add_argument(
        "--out-dir", type=Path, help="for several queries: a site, and a JSON file for each; a rerun resumes"
    )
    parser.add_argument(
        "--drill-down",
        action="store_true",
        help="for the pages, also explain by signals, by fields, by words and by each signal's words",
    )
    parser.add_argument("--above", nargs=2, metavar=("A", "B"), help="only say why A is above B, which is quicker")
    parser.add_argument("--dry-run", action="store_true", help="only count the ranker calls or requests")
    parser.add_argument("--yes", action="store_true", help="call an endpoint without asking first")
    parser.add_argument("--max-requests", type=options.positive, help="stop before an endpoint gets more than this")


def run(arguments: argparse.Namespace) -> None:
    if arguments.out_dir and arguments.output:
        raise InputError("give --output for one query or --out-dir for several, not both")
    if arguments.drill_down and not (arguments.out_dir or pages_among(arguments.output) or arguments.dry_run):
        raise InputError("--drill-down adds to the pages, so it needs --out-dir or an --output that ends in .html")
    if arguments.above and (arguments.out_dir or arguments.output):
        raise InputError("--above only prints. For a page or a file, explain the list with --include A B")
    options.check_outputs(arguments.output)
    given = Inputs(arguments)
    lists = given.lists(arguments.query_id)
    if arguments.out_dir is None and len(lists) > 1 and not arguments.dry_run:
        raise InputError(f"there are {len(lists)} queries: give --out-dir for all of them, or pick one with --query-id")
    if arguments.ranker is None:
        given.check_that_bm25_made_the_run(lists)
        arguments.ranker = "bm25"
    job = _Job(arguments, given, lists.values())
    if arguments.dry_run:
        print(job.cost(job.tasks(lists)))
    elif arguments.above:
        _explain_pair(*next(iter(lists.items())), job)
    elif arguments.out_dir is None:
        _explain_one(*next(iter(lists.items())), job)
    else:
        _explain_into(arguments.out_dir, lists, job)


class _Task(NamedTuple):
    """One explanation to make. View 0 is the one that was asked for, and the others are for the pages."""

    query_id: str
    listed: QueryInput
    view: int
    how: How


class _Job:
    def __init__(self, arguments: argparse.Namespace, given: Inputs, lists: Iterable[QueryInput]) -> None:
        self.arguments = arguments
        self.given = given
        self.ranker = given.ready(options.chosen_ranker(arguments))
        self.how = options.chosen_how(arguments) | {"size": given.size, "include": arguments.include}
        self.views = [self.how, *further_views(arguments, self.how, self.ranker, lists)]
        if arguments.max_requests:
            cap_requests(self.ranker, arguments.max_requests)

    def explain(self, listed: QueryInput, how: How, **more: Any) -> Explanation:
        return explain(listed.query, listed.documents, self.ranker, relevance=listed.relevance, **how, **more)

    def settings_digest(self) -> str:
        """A service describes all that affects its scores, so that a longer timeout still resumes."""
        arguments = self.arguments
        chosen = {} if self.ranker.traits.paid else dict(arguments.set)
        own_code = settings_digest({**self.how, **chosen, "ranker": {"model": arguments.ranker}})
        judged = [arguments.relevance == "judgments" or bool(arguments.qrels), arguments.depth]
        return digest([self.how, judged, _without_statistics(self.ranker.describe()), chosen, own_code])

    def inputs_digest(self, listed: QueryInput) -> str:
        """BM25's scores stand for the rest of the collection, which reaches a ranker only through its statistics."""
        scores = []
        if self.ranker.traits.needs_collection:
            scores = self.given.ready(BM25()).rank(listed.query, read_documents(listed.documents)).tolist()
        return digest([listed, list(map(stored_fields, listed.documents.values())), scores])

    def cost(self, tasks: Sequence[_Task]) -> str:
        try:
            if self.ranker.traits.paid:
                amount = str(sum((self._requests(task.listed, task.how) for task in tasks), Requests()))
            else:
                amount = f"at most {sum(self._pairs(task.listed, task.how) for task in tasks):,} pairs"
        except Uncountable:
            amount = "a number of requests that is not known in advance (--max-requests caps it)"
        count = len({task.query_id for task in tasks})
        return f"{self.ranker.name} gets {amount}, for {count} {'query' if count == 1 else 'queries'}."

    def tasks(self, lists: Mapping[str, QueryInput]) -> list[_Task]:
        return [
            _Task(query_id, listed, view, how)
            for query_id, listed in lists.items()
            for view, how in enumerate(self.views)
        ]

    def _shown(self, listed: QueryInput) -> int:
        return min((self.given.size or len(listed.documents)) + len(self.arguments.include), len(listed.documents))

    def _requests(self, listed: QueryInput, how: How) -> Requests:
        return most_requests(
            self.ranker,
            listed.query,
            read_documents(listed.documents),
            how["budget"],
            traits_of(find_method(how["method"])),
            how["estimator"],
            size=self._shown(listed),
            tolerance=how["tolerance"],
            by=how["by"],
            analyzer=make_analyzer(how["analyzer"]),
        )

    def _pairs(self, listed: QueryInput, how: How) -> int:
        """For each signal. A ranker that is not known to score pair by pair is counted as a list ranker."""
        traits = self.ranker.traits
        estimator = how["estimator"] if traits_of(find_method(how["method"])).estimates else None
        shown = self._shown(listed)
        by_pair = traits.pointwise or traits.cost < Cost.COSTLY
        budget = how["budget"] or usual_budget(traits.cost, by_pair, shown, estimator, how["tolerance"])
        return shown * budget + (len(listed.documents) if shown < len(listed.documents) else 0)

    def confirm(self, tasks: Sequence[_Task]) -> None:
        if tasks and self.ranker.traits.paid:
            ask_to_go_on(self.cost(tasks), self.arguments.yes)


def _without_statistics(described: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_statistics(value) if isinstance(value, dict) else value
        for key, value in described.items()
        if key != "statistics"
    }


def _explain_one(query_id: str, listed: QueryInput, job: _Job) -> None:
    pages = pages_among(job.arguments.output)
    job.confirm(job.tasks({query_id: listed}))
    with progress_bar("Explaining") as report:
        results = [job.explain(listed, how, progress=report) for how in job.views]
    options.save_and_show(results[0], [path for path in job.arguments.output if path not in pages])
    if pages:
        write_pages(pages, results, query_id, job.arguments, job.given)


def _explain_pair(query_id: str, listed: QueryInput, job: _Job) -> None:
    first, second = job.arguments.above
    job.confirm(job.tasks({query_id: listed}))
    with progress_bar("Explaining") as report:
        frame = why_above(listed.query, listed.documents, job.ranker, first, second, **job.how, progress=report)
    print_pair(first, second, frame)


def _explain_into(out_dir: Path, lists: dict[str, QueryInput], job: _Job) -> None:
    check_site_folder(out_dir, "explain")
    settings = job.settings_digest()
    folders = [Folder(path, settings) for path in [out_dir, *(view_folder(out_dir, how) for how in job.views[1:])]]
    with folders[0].locked():
        done = [folder.read() for folder in folders]
        queries = job.given.collection.queries if job.given.collection else {}
        if others := [query_id for query_id in done[0] if query_id not in lists and query_id in queries]:
            lists = lists | job.given.lists(others)  # the site and the summary cover them too
        digests = {query_id: job.inputs_digest(listed) for query_id, listed in lists.items()}
        tasks = job.tasks(lists)
        todo = [
            task for task in tasks if not Folder.is_done(done[task.view].get(task.query_id), digests[task.query_id])
        ]
        job.confirm(todo)
        pages = page_names({*lists, *done[0]})
        with progress_bar(f"Explaining ({len(tasks) - len(todo)} done before)") as report:
            for count, (query_id, listed, view, how) in enumerate(todo):
                report(Progress("queries", count, len(todo)))
                done[view][query_id] = folders[view].write(query_id, job.explain(listed, how), digests[query_id])
                if view == 0:  # to look at while the run goes on
                    done[0][query_id].save(out_dir / pages[query_id])
        report_summary((done[0][query_id] for query_id in sorted(done[0])), out_dir / "summary.csv")
        results = {key: [saved[key] for saved in done if key in saved] for key in [*lists, *done[0]]}
        write_site(out_dir, results, job.arguments, job.given)
