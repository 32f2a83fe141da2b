"""How long the index of a large site takes to open, sort and search in Chromium, beside a plain table of its rows.

Cranfield's diagnosed queries are repeated under new ids until there are enough.
"""

import argparse
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median

import pandas as pd
from selenium.webdriver import Chrome

import rankshap
from rankshap.diagnosis.result import Diagnosis
from rankshap.views.site import render_index, write_site

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests"))
from browsers import started_chromium  # noqa: E402

SIZES = (1_000, 10_000)
REPEATS = 5
# The second frame starts only when the first has been drawn.
UNTIL_DRAWN = (
    "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]((performance.now() - start) / 1000)))"
)
STEPS = {
    "sort": "document.querySelector('th button').click()",
    "show_all": "byId('all').click()",
    "search": "const box = byId('search'); box.value = 'flow'; box.dispatchEvent(new Event('input'))",
}


def repeated(diagnosis: Diagnosis, size: int) -> Diagnosis:
    copies = zip(range(size - len(diagnosis.queries)), cycle(diagnosis.queries.values()))
    more = {f"copy{number}": replace(query, query_id=f"copy{number}") for number, query in copies}
    return replace(diagnosis, queries=diagnosis.queries | more)


def opening(browser: Chrome, page: Path) -> float:
    """Seconds from the start of the navigation until the page is on the screen."""
    browser.get("about:blank")
    browser.get(page.as_uri())
    return browser.execute_async_script(f"const start = 0; {UNTIL_DRAWN}")


def measure(browser: Chrome, diagnosis: Diagnosis, folder: Path) -> dict[str, float]:
    index = folder / "large.html"
    index.write_text(render_index(diagnosis, str), encoding="utf-8")
    plain = folder / "plain.html"
    diagnosis.queries_table()[["query", "query_id", diagnosis.metric, "loss", "upper", "words"]].to_html(plain)
    runs = []
    for _ in range(REPEATS):
        seconds = {"plain_table": opening(browser, plain), "open": opening(browser, index)}
        for name, script in STEPS.items():
            seconds[name] = browser.execute_async_script(f"const start = performance.now(); {script}; {UNTIL_DRAWN}")
        runs.append(seconds)
    medians = {name: median(run[name] for run in runs) for name in runs[0]}
    return {
        "queries": len(diagnosis.queries),
        **medians,
        "slowest_open": max(run["open"] for run in runs),
        "open_over_plain": medians["open"] / medians["plain_table"],
        "index_megabytes": index.stat().st_size / 1e6,
    }


def writing(diagnosis: Diagnosis, folder: Path) -> dict[str, float]:
    started = time.perf_counter()
    write_site(diagnosis, folder)
    seconds = time.perf_counter() - started
    return {"write": seconds, "site_megabytes": sum(path.stat().st_size for path in folder.rglob("*.html")) / 1e6}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds cranfield")
    arguments = parser.parse_args()
    cranfield = rankshap.diagnose(arguments.data / "cranfield", "bm25", depth=20, worst=20)
    with tempfile.TemporaryDirectory() as scratch:
        written = writing(repeated(cranfield, SIZES[0]), Path(scratch))
        with started_chromium(shutil.which("chromium"), shutil.which("chromedriver")) as chromium:
            rows = [measure(chromium, repeated(cranfield, size), Path(scratch)) for size in SIZES]
    table = pd.DataFrame([rows[0] | written, *rows[1:]]).round(3)
    table.to_csv(HERE / "results" / "site.csv", index=False)
    print(table.to_string(index=False))
