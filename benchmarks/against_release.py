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
from cases import HERE, MODELS, RESULTS, error, matching

# Uses nothing but the public surface, so that it runs on either commit.
WORKER = """
import json, sys, time, rankshap
rankers = {}
for line in sys.stdin:
    name, query, documents, seed = json.loads(line)
    if name not in rankers:
        rankers[name] = rankshap.make_ranker(name)
        rankshap.explain(*rankshap.example(), rankers[name])
    started = time.perf_counter()
    found = rankshap.explain(query, documents, rankers[name], seed=seed)
    print(json.dumps([time.perf_counter() - started, found.attributions.to_dict()]), flush=True)
"""


def start(source: Path) -> subprocess.Popen[str]:
    environment = {**os.environ, "PYTHONPATH": str(source)}
    command = [sys.executable, "-c", WORKER]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl20")
    parser.add_argument("--commit", default="38c287a")
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", arguments.commit, "src"], cwd=HERE.parent)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        with start(Path(folder, "src")) as then, start(HERE.parent / "src") as now:
            for case in (case for case in matching(["dl20-top10-"]) if case.reference_path.exists()):
                for seed in range(arguments.seeds):
                    request = json.dumps([MODELS.get(case.ranker, case.ranker), *case.texts(arguments.data), seed])
                    for version, worker in [(arguments.commit, then), ("now", now)][:: -1 if seed % 2 else 1]:
                        print(request, file=worker.stdin, flush=True)
                        seconds, values = json.loads(worker.stdout.readline())
                        off = error(np.array([*values.values()]), *case.reference([*values]))
                        rows.append((case.ranker, case.query_id, seed, version, seconds, off))
    table = pd.DataFrame(rows, columns=["ranker", "query_id", "seed", "version", "seconds", "error"])
    table.round(4).to_csv(RESULTS / "against-release.csv", index=False)
    print(table.groupby(["ranker", "version"])[["seconds", "error"]].mean().round(3).to_string())
