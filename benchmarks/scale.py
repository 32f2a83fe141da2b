"""Wall time and peak memory of whole commands, start-up included, on small and large inputs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from cases import MODELS, RESULTS

from rankshap.datasets.texts import read_texts

RANKSHAP = [sys.executable, "-m", "rankshap"]
MILLION = 1_000_000


def write_million(folder: Path) -> None:
    """Passages of 60 made-up words, drawn by Zipf's law."""
    rng = np.random.default_rng(0)
    words = np.array([f"w{number:x}z" for number in range(200_000)], object)
    cumulative = np.cumsum(1 / np.arange(1, len(words) + 1))
    folder.mkdir()
    with (folder / "collection.tsv").open("w") as file:
        for start in range(0, MILLION, 10_000):
            drawn = words[np.searchsorted(cumulative, rng.random((10_000, 60)) * cumulative[-1])]
            file.writelines(f"{start + row}\t{' '.join(passage)}\n" for row, passage in enumerate(drawn.tolist()))
    queries = (" ".join(rng.choice(words[50:3000], 4)) for _ in range(10))
    (folder / "queries.tsv").write_text("".join(f"{number}\t{query}\n" for number, query in enumerate(queries)))


def commands(data: Path, work: Path) -> Iterator[tuple[str, list[object]]]:
    passages = read_texts(data / "msmarco-dl20" / "docs.jsonl")
    (work / "1000.txt").write_text("\n".join(" ".join(text.split()) for text in islice(passages.values(), 1000)))
    one_query = [*RANKSHAP, "explain", "--dataset", data / "msmarco-dl20", "--query-id", 1030303, "-o", "page.html"]
    thousand = [
        *RANKSHAP,
        "explain",
        "--query",
        "who is the author of the book",
        "--docs",
        "1000.txt",
        "-o",
        "page.html",
    ]
    yield "import rankshap", [sys.executable, "-c", "import rankshap"]
    yield "import shap", [sys.executable, "-c", "import shap"]
    yield "demo", [*RANKSHAP, "demo"]
    one_word = [*RANKSHAP, "explain", "--query", "cat", "--doc", "cat", "--doc", "dog", "--ranker", MODELS["minilm"]]
    for use in ("first", "second"):
        yield f"start: MiniLM, {use} use", ["env", f"RANKSHAP_CACHE={work / 'cache'}", *one_word]
    yield "page: dense, 10 passages", [*one_query, "--ranker", MODELS["dense"]]
    yield "page: MiniLM, 10 passages", [*one_query, "--ranker", MODELS["minilm"]]
    yield "page: TinyBERT, 100 passages", [*one_query, "--ranker", MODELS["tinybert"], "--size", 100, "--budget", 100]
    yield "page: BM25, 1,000 passages", thousand
    for method in ("exs", "ranklime", "order-fit"):
        yield f"page: BM25, 1,000 passages, {method}", [*thousand, "--method", method]
    yield "saved: BM25, 1,000 passages, surrogate", [*thousand[:-1], "saved.json", "--budget", 300]
    yield "pages: BM25, 54 queries", [*RANKSHAP, "explain", "--dataset", data / "msmarco-dl20", "--out-dir", "pages"]
    yield (
        "long: TinyBERT, 100 passages, budget 5,000",
        [*one_query, "--ranker", MODELS["tinybert"], "--size", 100, "--budget", 5000],
    )
    yield "workflow: smoke", [*RANKSHAP, "benchmark", "--configfile", "smoke"]
    yield "workflow: planning the paper's grid", [*RANKSHAP, "benchmark", "--configfile", "paper", "-n"]
    million = {
        "datasets": [{"name": "m", "path": "million"}],
        "explainers": ["rankshap"],
        "sizes": [100],
        "queries": 10,
    }
    (work / "million.yaml").write_text(json.dumps(million))
    yield "million: index, retrieve, explain", [*RANKSHAP, "benchmark", "--configfile", "smoke", "million.yaml"]


def measure(command: list[object], work: Path) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    with (work / "log").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=work, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((work / "log").read_text())
    return round(time.perf_counter() - started, 2), round(usage.ru_maxrss / 1024)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl20")
    parser.add_argument("names", nargs="*", help="the starts of the commands' names; default: all")
    arguments = parser.parse_args()
    output = RESULTS / "scale.csv"
    table = pd.read_csv(output, index_col=0) if output.exists() else pd.DataFrame(columns=["seconds", "megabytes"])
    with tempfile.TemporaryDirectory() as folder:
        for name, command in commands(arguments.data.resolve(), Path(folder)):
            if name.startswith(tuple(arguments.names or [""])):
                if name.startswith("million"):
                    write_million(Path(folder, "million"))
                table.loc[name, ["seconds", "megabytes"]] = measure(command, Path(folder))
                for saved in Path(folder).glob("saved.json"):
                    table.loc[name, "megabytes of the file"] = round(saved.stat().st_size / 1e6, 2)
                    saved.unlink()
                print(name, *table.loc[name], flush=True)
                table.to_csv(output, index_label="command")
