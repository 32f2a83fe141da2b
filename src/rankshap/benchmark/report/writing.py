"""The report as a page that stands alone, and as parts of Markdown files."""

import os
import re
from pathlib import Path

from rankshap.benchmark.job import Job
from rankshap.benchmark.report.glossary import glossary
from rankshap.benchmark.report.outline import Report
from rankshap.benchmark.report.results import Results, counted
from rankshap.errors import InputError
from rankshap.storage import write_text
from rankshap.views import document
from rankshap.views.typeset import listing

PAGE = "report.html"
_TITLE = "Which explanation of a ranking should I trust?"
REGION = re.compile(r"<!-- (?P<part>answers|sections) from (?P<folder>.*?) -->\n.*?<!-- end -->", re.DOTALL)


def report(job: Job) -> None:
    """The stage."""
    write_text(job.output(), as_page(Report(Results(job.output().parent))))


def as_page(found: Report) -> str:
    results = found.results
    counts = [
        counted(results.summary["explainer"].nunique(), "way", "ways") + " to explain a ranking",
        counted(results.summary["ranker"].nunique(), "ranker", "rankers"),
        counted(results.summary["dataset"].nunique(), "collection", "collections"),
    ]
    subtitle = f"The results of rankshap's run “{results.config['name']}”: {listing(counts)}."
    sections = [*found.sections, *found.appendices]
    return document.as_html(_TITLE, subtitle, found.in_short, sections, glossary(results))


def filled(path: Path, found: Report) -> str:
    """A Markdown file's text, with each of its marked regions set anew from this report."""

    def region(marked: re.Match[str]) -> str:
        folder = Path(os.path.relpath(found.results.folder, path.parent)).as_posix()
        if marked["part"] == "answers":
            text = document.blocks_as_markdown(found.in_short, path.parent)
        else:
            text = document.sections_as_markdown(found.sections, path.parent)
        return f"<!-- {marked['part']} from {folder} -->\n\n{text}\n\n<!-- end -->"

    text, regions = REGION.subn(region, path.read_text(encoding="utf-8"))
    if not regions:
        raise InputError(f"{path} has no lines '<!-- answers from FOLDER -->' and '<!-- end -->' to fill between")
    return text
