import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import command, job_counts, run_workflow, workflow_arguments

import rankshap
from rankshap.benchmark.publishing.stages import FIGURES
from rankshap.datasets.embedded import FOLDER
from rankshap.results.attribution_files import read_attributions
from rankshap.storage import read_yaml

ROOT = Path(__file__).parents[1]
STALLING = """
import pathlib, time
import pandas as pd
from rankshap.explainers.shapley import rankshap

def score(pairs):
    return [len(set(query.split()) & set(text.split())) + len(text) / 1000 for query, text in pairs]

def stall_while_writing(table, path, **options):
    path.write_bytes(b"half a file")
    pathlib.Path("reached").touch()
    time.sleep(100)

def explain(game, settings):
    if pathlib.Path("trouble").exists() and list(pathlib.Path("results").rglob("mine.*.parquet")):
        pd.DataFrame.to_parquet = stall_while_writing
    return rankshap(game, settings)
"""


def test_the_smoke_run_and_its_published_copy(tmp_path):
    assert command("benchmark", "--configfile", "smoke", cwd=tmp_path).returncode == 0
    out = tmp_path / "results" / "smoke"
    table = pd.read_csv(out / "tables" / "fidelity.csv")
    assert list(table)[:9] == "dataset ranker size explainer metric mean ci_low ci_high queries".split()
    assert table["explainer"].nunique() == 7 and (table["ci_low"] <= table["mean"] + 1e-9).all()
    kept = table.query("metric == 'preservation' and size == 10").set_index("explainer")["mean"]
    assert kept["rankshap"] > kept["random"] + 0.3
    assert all(
        (out / "figures" / f"{name}.{kind}").stat().st_size > 5000 for name in FIGURES for kind in ("png", "pdf")
    )
    assert "Nothing to be done" in command("benchmark", "--configfile", "smoke", cwd=tmp_path).stderr


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run on a copy of the collection, by a copy of the product."""
    folder = tmp_path_factory.mktemp("finished")
    shutil.copytree(FOLDER, folder / "data")
    for name in ("src", "workflow", "envs", "Snakefile", "config.yaml"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy2)(ROOT / name, folder / name)
    env = {**os.environ, "PYTHONPATH": str(folder / "src")}

    def planned(*more, **config):
        return job_counts(run_workflow(folder, *more, env=env, datasets=[{"name": "d", "path": "data"}], **config))

    planned()
    return folder, planned


@pytest.mark.parametrize(
    "change, jobs",
    [
        ({"explainers": ["rankshap", "exs"]}, "explain evaluate"),
        ({"rankers": [{"name": "bm25", "type": "bm25"}, {"name": "other", "type": "bm25"}]}, "rerank explain evaluate"),
        ({"budget": 300}, "explain evaluate"),
        ({"seed": 1}, "retrieve rerank explain evaluate"),
    ],
)
def test_a_changed_config_reruns_only_what_depends_on_it(finished, change, jobs):
    assert finished[1]("-n", **change) == dict.fromkeys([*jobs.split(), "tabulate", "plot", "all"], 1)


@pytest.mark.parametrize(
    "file, old, new, first",
    [
        ("data/docs.jsonl", b"\n", b"\n\n", "retrieve"),
        ("src/rankshap/explainers/shapley.py", b"1e-13", b"1e-14", "explain"),
    ],
)
def test_changed_data_or_code_leaves_no_stale_table(finished, file, old, new, first):
    folder, planned = finished
    path = folder / file
    content, status = path.read_bytes(), path.stat()
    path.write_bytes(content.replace(old, new))
    jobs = planned("-n")
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    stages = ["retrieve", "rerank", "explain", "evaluate", "tabulate", "plot", "all"]
    assert set(jobs) == set(stages[stages.index(first) :])


def test_a_published_run_is_verified_and_a_wrong_one_is_caught(finished):
    folder = finished[0]
    assert command("publish", "t", cwd=folder).returncode == 0
    published = folder / "results" / "published" / "t"
    assert not list(published.rglob("*.parquet")) and (published / "lists" / "d" / "bm25.txt.gz").exists()
    assert "largest difference is 0.0000" in command("verify", published, cwd=folder).stdout
    scores = pd.read_csv(path := published / "tables" / "per_query.csv.gz")
    scores.assign(fidelity=scores["fidelity"] - 0.3).to_csv(path, index=False)
    assert "1 of 15 means differ" in command("verify", published, cwd=folder).stderr


def test_a_killed_run_redoes_one_shard_and_gives_the_librarys_values(tmp_path):
    (tmp_path / "stalling.py").write_text(STALLING), (tmp_path / "trouble").touch()
    config = {
        "rankers": [{"name": "f", "type": "stalling:score"}],
        "explainers": [{"name": "mine", "type": "stalling:explain"}, "rankshap"],
        "estimator": "kernel",
        "metrics": ["fidelity"],
        "queries": 2,
        "shard_size": 1,
    }
    arguments = workflow_arguments(tmp_path, **config)
    launched = [sys.executable, "-m", "rankshap", *arguments, "--cores", "1"]
    with subprocess.Popen(launched, cwd=tmp_path, start_new_session=True, stderr=subprocess.DEVNULL) as running:
        while running.poll() is None and not (tmp_path / "reached").exists():
            time.sleep(0.1)
        second = command(*arguments, cwd=tmp_path)
        os.killpg(running.pid, signal.SIGKILL)
    assert second.returncode and "another run is writing" in second.stderr
    folder = tmp_path / "results" / "t" / "attributions" / "embedded" / "f" / "top4"
    (kept,) = folder.glob("mine.*.parquet")
    written = kept.stat().st_mtime_ns
    (tmp_path / "trouble").unlink()
    run_workflow(tmp_path, **config)
    assert kept.stat().st_mtime_ns == written

    exec(STALLING, plug_ins := {})
    for shard, listed in enumerate(
        json.loads((tmp_path / "results/t/work/embedded/f/lists.json").read_text())["lists"]
    ):
        documents = dict(list(listed["documents"].items())[:4])
        expected = rankshap.explain(listed["query"], documents, plug_ins["score"], budget=200, estimator="kernel")
        for name in ("mine", "rankshap"):  # the second reads its scores from a shared file
            stored = read_attributions(folder / f"{name}.{shard}.parquet")
            np.testing.assert_allclose(stored["attribution"], expected.attributions, atol=1e-12)


def test_the_papers_grid_and_a_stack_are_planned_without_a_download(tmp_path):
    env = {**os.environ, "IR_DATASETS_HOME": str(tmp_path / "cache"), "HF_HOME": str(tmp_path / "cache")}
    stack = {"name": "stack", "type": "stack", "signals": {"bm25": "bm25", "neural": "some/model"}, "sizes": [10]}
    rankers = [*read_yaml(ROOT / "workflow/configs/paper.yaml")["rankers"], stack]
    (tmp_path / "more.yaml").write_text(json.dumps({"rankers": rankers}))
    cluster = ["--profile", "gpu", "--default-resources", "gpu_model=a100"]
    done = command("benchmark", "--configfile", "paper", "more.yaml", "-n", *cluster, cwd=tmp_path, env=env)
    printed = done.stdout + done.stderr
    jobs = job_counts(printed)
    assert 200 < sum(jobs.values()) < 2000 and jobs["download"] == jobs["docstore"] == 2 and jobs["model"] == 4
    assert not [path for path in tmp_path.glob("cache/**/*") if path.is_file()]
    described = re.findall(r"rule (\w+):\n((?:    .*\n)+)", printed)
    assert all(("gpu_model=a100" in job) == ("gpu=1" in job) for _, job in described)
    on_gpu = {(rule, re.search(r"ranker=(\w+)", job)[1]) for rule, job in described if "gpu=1" in job}
    assert {rule for rule, ranker in on_gpu if ranker == "bert"} == {"rerank", "score", "evaluate"}
    assert {ranker for _, ranker in on_gpu} == {"bert", "t5", "llama2", "stack"}
    of_stack = [job for _, job in described if "ranker=stack" in job and "dataset=" in job]
    assert of_stack and all("models/stack.json" in job and "/index" in job for job in of_stack)


@pytest.mark.parametrize(
    "config, cause",
    [
        ({"bugdet": 5}, "did you mean 'budget'"),
        ({"datasets": [{"name": "d", "path": "absent"}]}, "absent does not exist"),
        ({"experiments": [{"name": "axioms", "options": {"lists": 1}}]}, "option of experiment 'axioms'"),
    ],
)
def test_a_bad_config_starts_no_job(tmp_path, config, cause):
    done = command(*workflow_arguments(tmp_path, **config), cwd=tmp_path)
    assert done.returncode and cause in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    "file, content, cause",
    [
        ("run.txt", "1 Q0 p001 1\n", "run.txt, line 1: expected"),
        ("qrels.txt", "1.0 0 p001 1\n", "compare '1.0' with '1'"),
    ],
)
def test_a_bad_file_gets_its_message_and_no_table(tmp_path, file, content, cause):
    shutil.copytree(FOLDER, tmp_path / "data")
    (tmp_path / "data" / file).write_text(content)
    done = command(*workflow_arguments(tmp_path, datasets=[{"name": "d", "path": "data"}]), cwd=tmp_path)
    assert done.returncode and cause in done.stdout + done.stderr and "Traceback" not in done.stdout + done.stderr
    assert not list(tmp_path.glob("results/t/tables/*"))


def test_awkward_ids_texts_and_short_lists_reach_the_tables(tmp_path):
    (folder := tmp_path / "my data").mkdir()
    (folder / "docs.tsv").write_text("0001\t=1+1 $x_1$ cat\nNA\t\n1e5\tcat cat 東京\nnull\tcat cat 東京\n")
    (folder / "queries.tsv").write_text("NA\t50% & $x_1$ cat'; `x`\n007\tcat\n")
    hits = {"NA": ["0001", "NA", "1e5", "null"], "007": ["0001"]}
    (folder / "run.txt").write_text("".join(f"{query} Q0 {hit} 0 1 t\n" for query in hits for hit in hits[query]))
    run_workflow(tmp_path, datasets=[{"name": "a_b", "path": "my data"}])
    tables = tmp_path / "results" / "t" / "tables"
    assert set(pd.read_csv(tables / "per_query.csv", dtype=str, keep_default_na=False)["query_id"]) == set(hits)
    assert r"a\_b" in (tables / "fidelity.tex").read_text()
    assert "1 with fewer documents" in (tables / "fidelity.md").read_text()


def test_feature_vectors(tmp_path):
    rng = np.random.default_rng(0)
    for name, queries in [("train", 40), ("test", 4)]:
        rows = enumerate(rng.random((10 * queries, 3)))
        lines = (f"{int(3 * b)} qid:{number // 10} 1:{a} 2:{b} 3:{c}\n" for number, (a, b, c) in rows)
        (tmp_path / name).write_text("".join(lines))
    dataset = {"name": "v", "svmlight": {"train": ["train"], "test": "test", "background": 5}}
    run_workflow(tmp_path, datasets=[dataset], rankers=[{"name": "l", "type": "lambdarank"}], sizes=[10])
    values = read_attributions(tmp_path / "results/t/attributions/v/l/top10/rankshap.0.parquet")
    assert values.groupby("term")["attribution"].mean().idxmax() == "2"
