"""`rankshap explain`."""

import argparse
from pathlib import Path

from rankshap.api import why_above
from rankshap.cli import input_options, options
from rankshap.cli.explain_job import ExplainJob
from rankshap.cli.explain_pages import pages_among, view_folder, write_pages, write_site
from rankshap.cli.inputs import Inputs, QueryInput
from rankshap.cli.resume import Folder
from rankshap.cli.show import print_pair
from rankshap.cli.summarise import report_summary
from rankshap.errors import InputError
from rankshap.progress import Progress
from rankshap.views.site_files import check_site_folder, page_names
from rankshap.views.terminal import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    input_options.add_arguments(parser)
    options.add_ranker(parser, None)
    options.add_explain_options(parser)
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
    options.add_spending(parser)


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
    job = ExplainJob(arguments, given, lists.values())
    if arguments.dry_run:
        print(job.cost(job.tasks(lists)))
    elif arguments.out_dir:
        _explain_into(arguments.out_dir, lists, job)
    else:
        ((query_id, listed),) = lists.items()
        if arguments.above:
            _explain_pair(query_id, listed, job)
        else:
            _explain_one(query_id, listed, job)


def _explain_one(query_id: str, listed: QueryInput, job: ExplainJob) -> None:
    pages = pages_among(job.arguments.output)
    tasks = job.tasks({query_id: listed})
    job.confirm(tasks)
    with progress_bar("Explaining") as report:
        results = [job.explain(task, report) for task in tasks]
    options.save_and_show(results[0], [path for path in job.arguments.output if path not in pages])
    if pages:
        write_pages(pages, results, query_id, job.arguments, job.given)


def _explain_pair(query_id: str, listed: QueryInput, job: ExplainJob) -> None:
    first, second = job.arguments.above
    job.confirm(job.tasks({query_id: listed}))
    with progress_bar("Explaining") as report:
        frame = why_above(listed.query, listed.documents, job.ranker, first, second, **job.options, progress=report)
    print_pair(first, second, frame)


def _explain_into(out_dir: Path, lists: dict[str, QueryInput], job: ExplainJob) -> None:
    check_site_folder(out_dir, "explain")
    settings = job.settings_digest()
    further = [view_folder(out_dir, view) for view in job.views[1:]]
    folders = [Folder(path, settings) for path in [out_dir, *further]]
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
            for count, task in enumerate(todo):
                report(Progress("queries", count, len(todo)))
                saved = folders[task.view].write(task.query_id, job.explain(task), digests[task.query_id])
                done[task.view][task.query_id] = saved
                if task.view == 0:  # to look at while the run goes on
                    saved.save(out_dir / pages[task.query_id])
        report_summary((done[0][query_id] for query_id in sorted(done[0])), out_dir / "summary.csv")
        results = {key: [of_view[key] for of_view in done if key in of_view] for key in [*lists, *done[0]]}
        write_site(out_dir, results, job.arguments, job.given)
