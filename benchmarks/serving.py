"""How long a live page takes to show a list, an explanation and an edit, timed inside Chromium.

It starts `rankshap serve` and opens DL 2020's queries, each for the first time. Every edit is made while an explanation
is running. Beside it, sentence-transformers ranks the same candidates once. With --no-browser a plain client asks the
same, so that no drawing shares the cores with the model.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import pandas as pd
from selenium.webdriver import Chrome

from rankshap.datasets import open_source
from rankshap.datasets.collection import Collection

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests"))
from browsers import started_chromium  # noqa: E402

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEPTHS = (10, 100)
TIMES = ("order", "whole_order", "first_explanation")  # the whole order, of all candidates, comes with its metric
# Runs before the page's own scripts. A time is taken once the frame that holds the change has been drawn.
STOPWATCH = """
const isExplained = () => window.workbench.view.isExplained;
const isRanked = () => document.getElementById("shown").ariaBusy === "false";
const when = (condition, start) => new Promise(resolve => {
  const check = () => queueMicrotask(() => {
    if (!condition()) return;
    document.removeEventListener("workbench:state", check);
    requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
  });
  document.addEventListener("workbench:state", check);
});
window.opened = Promise.all([() => true, isRanked, isExplained].map(each => when(each, 0)));
window.timed = act => {
  const start = performance.now(), old = window.workbench.payload, isNew = () => window.workbench.payload !== old;
  const times = [isNew, () => isNew() && isRanked(), () => isNew() && isExplained()].map(each => when(each, start));
  act();
  return Promise.all(times);
};
"""
SUBMIT = "byId('editor').querySelector('form').requestSubmit()"
# By edit: what a user does first, and the last action, from which it is timed.
EDITS = {
    "edit a passage": (
        "document.querySelector('#documents .edit').click();"
        "document.querySelector('#editor textarea').value += ' Subscribe to read more.'",
        SUBMIT,
    ),
    "edit the query": (
        "byId('edit-query').click(); document.querySelector('#editor input').value += ' please'",
        SUBMIT,
    ),
    "strike out a query word": ("document.querySelector('#query .term').click()", "byId('strike').click()"),
}

Rows = Iterator[dict[str, object]]


@contextmanager
def server(dataset: Path, model: str, depth: int) -> Iterator[str]:
    """Gives its address, with the token."""
    options = ["--dataset", dataset, "--ranker", model, "--depth", str(depth), "--port", "0", "--no-browser"]
    with subprocess.Popen(
        [sys.executable, "-m", "rankshap", "serve", *options], stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            yield next(line.strip() for line in run.stdout if "?token=" in line)
        finally:
            run.terminate()


def awaited(browser: Chrome, promise: str) -> list[float]:
    return browser.execute_async_script(f"{promise}.then(arguments[0])")


def in_browser(browser: Chrome, origin: str, query_id: str) -> Rows:
    browser.get(f"{origin}/live?id={query_id}")
    yield {"action": "open a query", **dict(zip(TIMES, awaited(browser, "opened")))}
    for action, (prepare, act) in EDITS.items():
        was_busy = not browser.execute_script(f"{prepare}; return byId('stop').hidden")
        times = awaited(browser, f"timed(() => {act})")
        yield {"action": action, **dict(zip(TIMES, times)), "while_busy": was_busy}


def by_client(client: httpx.Client, query_id: str) -> Rows:
    question = {"listing": {"id": query_id}, "changes": []}

    def parts(path: str) -> Iterator[dict]:
        with client.stream("POST", f"/api/{path}", json=question) as response:
            yield from (part for part in map(json.loads, response.iter_lines()) if part.keys() & {"payload", "view"})

    for action in ("open a query", *EDITS):
        started = time.perf_counter()
        lists = [(time.perf_counter() - started, part) for part in parts("rank")]
        explaining = parts("explain")
        next(explaining)
        yield {"action": action, **dict(zip(TIMES, [lists[0][0], lists[-1][0], time.perf_counter() - started]))}
        explaining.close()
        question["changes"].append(next_change(len(question["changes"]), lists[-1][1]))


def next_change(made: int, listed: dict) -> dict[str, object]:
    """The same as `EDITS`, in turn."""
    best = listed["payload"]["views"][0]["documents"][0]["id"]
    text = dict(dict(listed["fields"])[best])["text"]
    passage = {"documents": {best: {"text": f"{text} Subscribe to read more."}}}
    return [passage, {"query": f"{listed['query']} please"}, {"strike": listed["query"].split()[0]}][made % len(EDITS)]


@contextmanager
def measuring(address: str, has_browser: bool) -> Iterator[Callable[[str], Rows]]:
    origin, _, token = address.partition("/?token=")
    if not has_browser:
        with httpx.Client(base_url=origin, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as client:
            yield partial(by_client, client)
        return
    with started_chromium(shutil.which("chromium"), shutil.which("chromedriver")) as chromium:
        chromium.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": f"{{{STOPWATCH}}}"})
        chromium.get(address)
        yield partial(in_browser, chromium, origin)


def reranking_seconds(collection: Collection, model: str, query_ids: list[str], depth: int) -> dict[str, float]:
    from sentence_transformers import CrossEncoder

    peer = CrossEncoder(model)
    seconds = {}
    for query_id in [query_ids[0], *query_ids]:  # the first call is slower
        pairs = [
            (collection.queries[query_id], str(text))
            for text in collection.candidates([query_id], depth)[query_id].values()
        ]
        started = time.perf_counter()
        peer.predict(pairs)
        seconds[query_id] = time.perf_counter() - started
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl20")
    parser.add_argument("--queries", type=int, default=8, help="so many of its first queries")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--depths", type=int, nargs="+", default=DEPTHS)
    parser.add_argument("--browser", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    dataset = arguments.data / "msmarco-dl20"
    collection = Collection(open_source({"path": dataset}))
    query_ids = list(collection.queries)[: arguments.queries]
    rows = []
    for depth in arguments.depths:
        with server(dataset, arguments.model, depth) as address, measuring(address, arguments.browser) as measure:
            rows += [{"candidates": depth, "query_id": key, **row} for key in query_ids for row in measure(key)]
    table = pd.DataFrame(rows)
    peer = {depth: reranking_seconds(collection, arguments.model, query_ids, depth) for depth in arguments.depths}
    table["peer_reranking"] = [peer[depth][query_id] for depth, query_id in zip(table["candidates"], table["query_id"])]
    table["whole_order_over_peer"] = table["whole_order"] / table["peer_reranking"]
    table.round(3).to_csv(HERE / "results" / f"serving{'' if arguments.browser else '-client'}.csv", index=False)
    times = table.drop(columns=["query_id", "while_busy"], errors="ignore").groupby(
        ["candidates", "action"], sort=False
    )
    print(times.agg(["median", "max"]).round(2).to_string())
