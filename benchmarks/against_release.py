"""Time and error of default explanations beside an earlier commit's, on the same games, taking turns."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from cases import CASES, HERE, RESULTS, TIMED_ONLY, Case, error, matching, ranker_arguments, replace_groups

# Uses nothing but the public surface, so that it runs on either commit.
WORKER = """
import json, sys, time, rankshap
rankers = {}
for line in sys.stdin:
    (kind, options), query, documents, seed = json.loads(line)
    name = json.dumps([kind, options])
    if name not in rankers:
        rankers[name] = rankshap.make_ranker(kind, **options)
        rankshap.explain(*rankshap.example(size=3), rankers[name], budget=40)
    started = time.perf_counter()
    found = rankshap.explain(query, documents, rankers[name], seed=seed)
    seconds = time.perf_counter() - started
    print(json.dumps([seconds, found.attributions.to_dict(), found.provenance["ranker"]["precision"]]), flush=True)
"""
COLUMNS = ["group", "query_id", "seed", "version", "precision", "seconds", "error"]
OUTPUT = RESULTS / "against-release.csv"


def start(source: Path) -> subprocess.Popen[str]:
    environment = {**os.environ, "PYTHONPATH": str(source)}
    command = [sys.executable, "-c", WORKER]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True)


def measure(case: Case, data: Path, seed: int, worker: subprocess.Popen[str]) -> tuple[str, float, float]:
    print(json.dumps([ranker_arguments(case.ranker), *case.texts(data), seed]), file=worker.stdin, flush=True)
    seconds, values, precision = json.loads(worker.stdout.readline())
    if not case.reference_path.exists():
        return precision, seconds, np.nan
    return precision, seconds, error(np.array([*values.values()]), *case.reference([*values]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl20 and time")
    parser.add_argument("cases", nargs="*", default=["dl20-top10-", "time"], help="parts of case names")
    parser.add_argument("--commit", default="38c287a")
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", arguments.commit, "src"], cwd=HERE.parent)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        with start(Path(folder, "src")) as then, start(HERE.parent / "src") as now:
            for case in matching(arguments.cases, [*CASES, *TIMED_ONLY]):
                for seed in range(arguments.seeds):
                    for version, worker in [(arguments.commit, then), ("now", now)][:: -1 if seed % 2 else 1]:
                        found = measure(case, arguments.data, seed, worker)
                        rows.append((case.group, case.query_id, seed, version, *found))
    table = pd.DataFrame(rows, columns=COLUMNS)
    print(table.groupby(["group", "version", "precision"])[["seconds", "error"]].mean().round(3).to_string())
    replace_groups(OUTPUT, table)
