"""What `rankshap diagnose` finds in models as they come, and what the whole command costs.

The case `rerank` is the peer: sentence-transformers reranks DL 2019 once with MiniLM, not counting its start.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from cases import MODELS
from result_files import replace_rows

import rankshap
from rankshap.diagnosis.runs import open_run

DENSE = "sentence-transformers/all-MiniLM-L6-v2"
_KILOBYTES_IN_A_GIGABYTE = 1e6


class Case(NamedTuple):
    dataset: str
    ranker: str
    depth: int
    queries: int | None = None  # the first so many of Cranfield's


CASES = {
    "minilm-dl19": Case("dl19", MODELS["minilm"], 100),
    "dense-dl19": Case("dl19", DENSE, 100),
    "minilm-cranfield": Case("cranfield", MODELS["minilm"], 20, 30),
    "dense-cranfield": Case("cranfield", DENSE, 20, 30),
    "few-queries": Case("cranfield", "bm25", 20, 22),
    "many-queries": Case("cranfield", "bm25", 20, 220),
}


def rerank() -> dict[str, object]:
    from sentence_transformers import CrossEncoder

    lists = open_run("dl19", "bm25").lists.values()
    pairs = [(ranked.query, str(document)) for ranked in lists for document in ranked.documents]
    model = CrossEncoder(MODELS["minilm"])
    model.predict(pairs[:8])
    started = time.perf_counter()
    cpu_before = time.process_time()
    model.predict(pairs)
    return {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": time.process_time() - cpu_before,
        "pairs": len(pairs),
    }


def command(case: Case, folder: Path) -> dict[str, object]:
    """The model is exported beforehand, which happens once on a machine."""
    words = ["--dataset", case.dataset, "--ranker", case.ranker, "--depth", case.depth, "--out-dir", folder]
    if case.queries:
        words += ["--query-id", *range(1, case.queries + 1)]
    subprocess.run([sys.executable, "-m", "rankshap", "demo", "--ranker", case.ranker], check=True, capture_output=True)
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "rankshap", "diagnose", *map(str, words)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("the command failed")
    return {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "gigabytes": usage.ru_maxrss / _KILOBYTES_IN_A_GIGABYTE,
    }


def measure(name: str, folder: Path) -> None:
    if name == "rerank":
        row = rerank()
    else:
        row = command(CASES[name], folder)
        diagnosis = rankshap.load_diagnosis(folder)
        row |= {"pairs": diagnosis.provenance["ranker_calls"], "queries": len(diagnosis.queries)}
        row |= {"depth": CASES[name].depth, "ndcg": diagnosis.value, **diagnosis.loss._asdict()}
        replace_rows("diagnoses-findings.csv", diagnosis.findings_table(), case=name)
    print(name, row, flush=True)
    replace_rows("diagnoses.csv", pd.DataFrame([row]), case=name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=["rerank", *CASES], choices=["rerank", *CASES])
    for name in parser.parse_args().cases:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder))


if __name__ == "__main__":
    main()
