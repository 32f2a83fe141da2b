import json
import os
import shlex
import sys
from pathlib import Path

from filelock import FileLock, Timeout
from snakemake.settings.types import DeploymentMethod

from rankshap.errors import RankshapError
from rankshap.benchmark.experiments import EXPERIMENTS, checked_experiments
from rankshap.benchmark.config import checked_config
from rankshap.benchmark.entries import TRAINED
from rankshap.benchmark.fingerprints import job_digests, linked_package
from rankshap.benchmark.plan import Plan
from rankshap.benchmark.publishing.stages import FIGURES
from rankshap.rankers.scorers import Cost

sys.path.append(os.getcwd())
try:
    PLAN = Plan(checked_config(config))
    EXPERIMENT_ENTRIES = checked_experiments(PLAN)
except RankshapError as error:
    sys.exit(f"rankshap: error: {error}")

OUT = f"results/{PLAN.config['name']}"
WORK, LOGS = f"{OUT}/work", f"{OUT}/logs"
ENV = f"{workflow.basedir}/envs/conda.yaml"
LOCK = FileLock(f"{OUT}/.lock", timeout=0)

# A conda environment holds the dependencies. Jobs reach rankshap itself through a link, so both run the same code.
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    os.environ.update(RANKSHAP_ENVS=f"{workflow.basedir}/envs")
    PYTHON = f"PYTHONPATH={shlex.quote(str(linked_package(Path('.snakemake', 'rankshap'))))} python"
else:
    PYTHON = shlex.quote(sys.executable)


onstart:
    try:
        LOCK.acquire()
    except Timeout:
        sys.exit(f"rankshap: error: another run is writing to {OUT}; wait for it, or use another name")


wildcard_constraints:
    dataset="[^/]+",
    ranker="[^/]+",
    explainer="[^/]+",
    design="[^/]+",
    size=r"\d+",
    shard=r"\d+",
    queries=r"\d+",
    depth=r"\d+",


def stage(name):
    python = PYTHON.replace("{", "{{").replace("}", "}}")
    return f"{python} -m rankshap stage {name}" + " {params.settings:q} {params.files:q} 2>&1 | tee {log:q}"


def settings(stage_name, of_job):
    """A job's settings as a parameter, so that it reruns when they or the code that it runs change."""

    def as_json(wildcards):
        chosen = of_job(wildcards)
        return json.dumps({**chosen, **job_digests(stage_name, chosen)})

    return as_json


def files(wildcards, input, output):
    def by_name(paths):
        return {
            name: [str(value)] if isinstance(value, str) else list(map(str, value)) for name, value in paths.items()
        }

    return json.dumps({"inputs": by_name(input), "outputs": by_name(output)})


def row_of(wildcards):
    return PLAN.rows[wildcards.dataset, wildcards.ranker, int(wildcards.size)]


def dataset_files(dataset):
    return [str(path) for path in PLAN.files(dataset)]


def collection(dataset):
    last_step = "docstore" if PLAN.needs_docstore(dataset) else "download"
    ready = [f"{WORK}/{dataset}/{last_step}.done"] * PLAN.needs_download(dataset)
    return {"data": dataset_files(dataset), "ready": ready}


def lucene_index(dataset):
    index = PLAN.index(dataset)
    if index == "memory":
        return {}
    return {"index": f"{WORK}/{dataset}/index" if index == "lucene" else index, "java": f"{WORK}/lucene.done"}


def ranker_inputs(dataset, ranker):
    """What must exist before this ranker can be built."""
    if PLAN.rankers[ranker]["type"] == TRAINED:
        return {"model": f"{WORK}/{dataset}/{ranker}/model.txt"}
    models = [f"{WORK}/models/{ranker}.json"] * PLAN.traits[ranker].neural
    return {"model": models, **collection(dataset), **lucene_index(dataset)}


def game_inputs(dataset, ranker):
    return {"lists": f"{WORK}/{dataset}/{ranker}/lists.json", **ranker_inputs(dataset, ranker)}


def rerank_inputs(wildcards):
    queries, depth = PLAN.draw(wildcards.dataset, wildcards.ranker)
    candidates = f"{WORK}/{wildcards.dataset}/candidates-{queries}x{depth}.json"
    return {"candidates": candidates, **ranker_inputs(wildcards.dataset, wildcards.ranker)}


def explain_inputs(wildcards):
    design = PLAN.shared_design(wildcards.ranker, wildcards.explainer)
    scores = f"{WORK}/{wildcards.dataset}/{wildcards.ranker}/top{wildcards.size}/{design}.{wildcards.shard}.npz"
    return {**game_inputs(wildcards.dataset, wildcards.ranker), "scores": [scores] if design else []}


def attribution_files(rows, explainers):
    return [
        f"{OUT}/attributions/{row.dataset}/{row.ranker}/top{row.size}/{explainer}.{shard}.parquet"
        for row in rows
        for explainer in explainers
        for shard in range(row.shards)
    ]


def shard_settings(wildcards):
    return {**PLAN.row_settings(row_of(wildcards)), "shard": int(wildcards.shard)}


def evaluate_settings(wildcards):
    rows = [
        {"size": row.size, "queries": row.queries, "budget": row.budget, "metrics": row.metrics}
        for row in PLAN.rows_of(wildcards.dataset, wildcards.ranker)
    ]
    return {**PLAN.game_settings(wildcards.dataset, wildcards.ranker), "explainer": wildcards.explainer, "rows": rows}


def experiment_tables(*left_out):
    names = [name for name in EXPERIMENT_ENTRIES if name not in left_out]
    return [f"{OUT}/tables/{EXPERIMENTS[name].table}.csv" for name in names]


def experiment_settings(name):
    return {**EXPERIMENT_ENTRIES[name], "function": f"rankshap.benchmark.experiments.{EXPERIMENTS[name].function}"}


def experiment_inputs(name):
    entry, needs, inputs = EXPERIMENT_ENTRIES[name], EXPERIMENTS[name].needs, {}
    if "lists" in needs:
        dataset, ranker = entry["dataset"]["name"], entry["ranker"]["name"]
        inputs |= {**collection(dataset), **game_inputs(dataset, ranker)}
    if "attributions" in needs:
        inputs["attributions"] = attribution_files(
            [PLAN.rows[dataset, ranker, entry["size"]]], PLAN.explainers_of(ranker)
        )
    if "results" in needs:
        inputs |= {"per_query": f"{OUT}/tables/per_query.csv", "tables": experiment_tables(name)}
    return inputs


def experiment_ranker(name):
    return EXPERIMENT_ENTRIES[name]["ranker"]["name"] if "ranker" in EXPERIMENTS[name].needs else None


def ranker_entry(ranker):
    """Entries that share a name may each state resources."""
    return {key: value for entry in PLAN.config["rankers"] if entry["name"] == ranker for key, value in entry.items()}


def gpus(ranker, calls_ranker=True):
    """Only jobs that run a neural ranker ask for a GPU."""
    wanted = ranker and calls_ranker and ranker_entry(ranker).get("gpu", PLAN.traits[ranker].neural)
    return int(bool(wanted))


def memory(ranker, calls_ranker=True):
    return ranker_entry(ranker).get("mem_mb", 4000) if ranker and calls_ranker else 4000


def minutes(ranker, pairs):
    """Twice the expected time, since a scheduler kills a job that overruns."""
    rate = ranker_entry(ranker).get("pairs_per_second", 300 if PLAN.traits[ranker].cost is Cost.COSTLY else 50_000)
    return 15 + round(2 * pairs / rate / 60)


def shard_minutes(wildcards, calls_ranker=True):
    row = row_of(wildcards)
    explanations = row.queries * row.repeats / row.shards
    return minutes(row.ranker, calls_ranker * explanations * row.size * row.budget) + round(explanations / 2)


def explainer_loads_ranker(wildcards):
    return PLAN.loads_ranker(wildcards.ranker, wildcards.explainer)
