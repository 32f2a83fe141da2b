import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import command, job_counts, run_workflow, workflow_arguments

import rankshap
from rankshap.benchmark.config import checked_config
from rankshap.benchmark.plan import Plan
from rankshap.cli.main import main
from rankshap.datasets.embedded import FOLDER
from rankshap.results.attribution_files import read_attributions
from rankshap.storage import read_yaml

ROOT = Path(__file__).parents[1]
DATA = "the team's $data"  # which each job's command must quote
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


def endpoint(url):
    return {"name": "paid", "type": "endpoint", "options": {"url": url}}


def test_the_smoke_run(tmp_path):
    (tmp_path / "part.yaml").write_text("only: {sizes: [10]}")
    done = command("benchmark", "--configfile", "smoke", "part.yaml", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    out = tmp_path / "results" / "smoke"
    table = pd.read_csv(out / "tables" / "fidelity.csv")
    assert list(table)[:9] == "dataset ranker size explainer metric mean ci_low ci_high queries".split()
    assert table["explainer"].nunique() == 7 and (table["ci_low"] <= table["mean"] + 1e-9).all()
    kept = table.query("metric == 'preservation' and size == 10").set_index("explainer")["mean"]
    assert kept["rankshap"] > kept["random"] + 0.3
    figures = {path.name for path in (out / "figures").glob("[a-z]*") if path.stat().st_size > 5000}
    names = ("methods", "calls", "curves", "attributions")
    assert figures == {f"{name}.{kind}" for name in names for kind in ("png", "pdf")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run on a copy of the collection, by a copy of the product."""
    folder = tmp_path_factory.mktemp("finished")
    shutil.copytree(FOLDER, folder / DATA)
    for name in ("src", "workflow", "envs", "Snakefile", "config.yaml"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy2)(ROOT / name, folder / name)
    env = {**os.environ, "PYTHONPATH": str(folder / "src")}

    on_disk = {"datasets": [{"name": "dl19", "path": DATA}], "other_budgets": [50], "shard_size": 3}

    def planned(*more, **config):
        return job_counts(run_workflow(folder, *more, env=env, **(on_disk | config)))

    planned()
    assert planned("-n") == {}
    with chdir(folder):
        main(["publish", "t"])
    return folder, planned


@pytest.mark.parametrize(
    "change, jobs",
    [
        (
            {
                "explainers": ["rankshap", "exs"],
                "rankers": [{"name": name, "type": "bm25"} for name in ("bm25", "new")],
            },
            {"rerank": 1, "explain": 3 * 2, "evaluate": 3},
        ),
        ({"budget": 300}, {"explain": 1, "evaluate": 1}),
        ({"seed": 1}, {"retrieve": 1, "rerank": 1, "explain": 2, "evaluate": 1}),
    ],
)
def test_a_changed_config_reruns_only_what_depends_on_it(finished, change, jobs):
    assert finished[1]("-n", **change) == jobs | {"tabulate": 1, "plot": 1, "all": 1}


@pytest.mark.parametrize(
    "file, old, new, first",
    [
        (f"{DATA}/docs.jsonl", b"\n", b"\n\n", "retrieve"),
        ("src/rankshap/explainers/rounding.py", b"1e-13", b"1e-14", "explain"),
    ],
)
def test_changed_data_or_code_leaves_no_stale_table(finished, file, old, new, first):
    folder, planned = finished
    path = folder / file
    content, status = path.read_bytes(), path.stat()
    assert old in content
    path.write_bytes(content.replace(old, new))
    jobs = planned("-n")
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    stages = ["retrieve", "rerank", "explain", "evaluate", "tabulate", "plot", "all"]
    assert set(jobs) == set(stages[stages.index(first) :])


def test_a_published_run_holds_no_text(finished):
    published = finished[0] / "results" / "published" / "t"
    assert (finished[0] / "results/t/figures/attributions.png").exists()
    assert not list(published.glob("figures/attributions.*"))
    (path,) = published.rglob("*.parquet")
    table = pd.read_parquet(path)
    assert path.relative_to(published).as_posix() == "attributions/dl19/bm25/top4/rankshap.parquet"
    assert not {"term", "word"} & set(table) and table["terms"].str.fullmatch("[0-9a-f]{16}").all()
    whole = read_attributions(finished[0] / "results/t/attributions/dl19/bm25/top4/rankshap.0.parquet")
    np.testing.assert_allclose(np.concatenate(table["attribution"].tolist()), _by_query(whole), rtol=1e-6)


def _by_query(attributions):
    return attributions.sort_values(["query_id", "seed"], kind="stable")["attribution"]


def test_verify_reruns_a_part_of_a_published_run(finished, cli, monkeypatch):
    monkeypatch.chdir(finished[0])
    printed = cli("verify", "results/published/t", "--queries", 2)
    assert "the spread between seeds" in printed and "the largest difference is 0.0000" in printed
    assert pd.read_csv("results/t-verify/tables/per_query.csv")["query_id"].nunique() == 2


def test_the_manuals_new_explainer_and_metric_stand_beside_published_rows(finished, tmp_path):
    """As docs/extending.md has it, in a folder that holds nothing of the earlier run but its published copy."""
    shutil.copytree(finished[0] / DATA, tmp_path / DATA)
    shutil.copytree(finished[0] / "results/published/t", published := tmp_path / "results/published/paper-claims")
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    beside = tmp_path / "beside.yaml"
    beside.write_text(beside.read_text().replace("sizes: [10]", "sizes: [4]"))  # the size of this small run
    done = command("benchmark", "--configfile", "beside.yaml", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    out = tmp_path / "results" / "next-paper"
    assert {path.name for path in out.rglob("*.parquet")} == {"leave-one-out.0.parquet"}
    assert "fidelity" not in pd.read_csv(out / "work/dl19/bm25/rankshap.csv")

    earlier, now = (pd.read_csv(folder / "tables" / "fidelity.csv") for folder in (published, out))
    kept = now.query("explainer == 'rankshap' and metric != 'mine:sparsity'")
    columns = ["metric", "mean", "ci_low", "ci_high", "queries"]
    pd.testing.assert_frame_equal(kept[columns].reset_index(drop=True), earlier[columns])
    assert now.groupby("explainer")["metric"].nunique().tolist() == [len(earlier) + 1] * 2
    whole = read_attributions(finished[0] / "results/t/attributions/dl19/bm25/top4/rankshap.0.parquet")
    zeros = whole.query("seed == 0").groupby("query_id")["attribution"].agg(lambda values: np.mean(values == 0))
    assert now.query("explainer == 'rankshap' and metric == 'mine:sparsity'")["mean"].item() == pytest.approx(
        zeros.mean(), abs=1e-4
    )
    for name in ("fidelity.md", "fidelity.tex", "tests.md", "tests.tex"):
        text = (out / "tables" / name).read_text()
        assert all(word in text for word in ("Leave one out", "RankSHAP", "Sparsity", "Holm", "BM25 on DL 2019"))
    assert len(pd.read_csv(out / "tables" / "budgets.csv").query("metric == 'fidelity'")) == 2 * 2


def test_the_manuals_example_fits_the_real_published_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT / "docs" / "examples")
    plan = Plan(checked_config(read_yaml(ROOT / "docs" / "examples" / "beside.yaml")))
    assert {("dl19", "bm25", "leave-one-out"), ("dl19", "bm25", "rankshap")} <= plan.evaluations.keys()


@pytest.mark.parametrize(
    "config, cause",
    [
        ({"explainers": ["exs"], "budget": 9}, "'budget' comes from the published run"),
        ({"explainers": ["rankshap"]}, "already has an explainer named 'rankshap'"),
        ({"explainers": ["exs"], "name": "t"}, "needs a name of its own"),
        ({"metrics": ["fidelity"]}, "nothing to add"),
        ({"metrics": ["prediction_order"]}, "needs more than the published attributions hold"),
    ],
)
def test_a_run_that_would_not_compare_with_the_published_is_refused(finished, monkeypatch, config, cause):
    monkeypatch.chdir(finished[0])
    with pytest.raises(rankshap.InputError, match=cause):
        Plan(checked_config({"name": "new", "beside": "results/published/t"} | config))


def test_a_killed_run_redoes_one_shard_and_gives_the_librarys_values(tmp_path):
    (tmp_path / "stalling.py").write_text(STALLING)
    (tmp_path / "trouble").touch()
    config = {
        "rankers": [{"name": "f", "type": "stalling:score"}],
        "explainers": [{"name": "mine", "type": "stalling:explain"}, "rankshap"],
        "estimator": "kernel",
        "metrics": ["fidelity"],
        "queries": 2,
        "shard_size": 1,
    }
    arguments = workflow_arguments(tmp_path, **config)
    launched = [sys.executable, "-m", "rankshap", *arguments, "--cores", "1", "--until", "explain"]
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
    run_workflow(tmp_path, "--until", "explain", **config)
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
        ({"rankers": [endpoint("http://127.0.0.1:9/rerank")]}, "its entry states no max_requests"),
        ({"rankers": [endpoint("http://127.0.0.1:9/rerank?api_key=hunter2")], "bugdet": 5}, "not in the URL"),
    ],
)
def test_a_bad_config_starts_no_job(tmp_path, config, cause):
    done = command(*workflow_arguments(tmp_path, **config), cwd=tmp_path)
    assert done.returncode and cause in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "results").exists()
    logs = [path.read_text() for path in tmp_path.glob(".snakemake/log/*")]
    assert not any("hunter2" in text for text in (done.stdout, done.stderr, *logs))


def test_feature_vectors(tmp_path):
    rng = np.random.default_rng(0)
    for name, queries in [("train", 40), ("test", 4)]:
        rows = enumerate(rng.random((10 * queries, 3)))
        lines = (f"{int(3 * b)} qid:{number // 10} 1:{a} 2:{b} 3:{c}\n" for number, (a, b, c) in rows)
        (tmp_path / name).write_text("".join(lines))
    dataset = {"name": "v", "svmlight": {"train": ["train"], "test": "test", "background": 5}}
    run_workflow(
        tmp_path,
        datasets=[dataset],
        rankers=[{"name": "l", "type": "lambdarank"}],
        sizes=[10],
        metrics=["preservation"],
        budget=20,
    )
    values = read_attributions(tmp_path / "results/t/attributions/v/l/top10/rankshap.0.parquet")
    assert values.groupby("term")["attribution"].mean().idxmax() == "2"
