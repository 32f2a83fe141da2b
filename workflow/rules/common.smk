import json
import os
import shlex
import sys
from pathlib import Path

from filelock import FileLock, Timeout
from snakemake.settings.types import DeploymentMethod

from rankshap.errors import RankshapError
from rankshap.benchmark.experiments import EXPERIMENTS, checked_experiments
from rankshap.benchmark.experiments.study_kit import PARTICIPANTS, participant_names
from rankshap.benchmark.config import checked_config
from rankshap.benchmark.grid import HELD_OUT_LISTS, MOST_LISTS_OF_METRICS
from rankshap.benchmark.entries import TRAINED
from rankshap.benchmark.fingerprints import job_digests, linked_package
from rankshap.benchmark.plan import Plan
from rankshap.benchmark.published_run import MAIN_SCORES, OTHER_SCORES
from rankshap.benchmark.publishing.stages import tabulate_settings
from rankshap.benchmark.requests import check_request_caps
from rankshap.rankers.scorers import Cost

sys.path.append(os.getcwd())
try:
    PLAN = Plan(checked_config(config))
    EXPERIMENT_ENTRIES = checked_experiments(PLAN)
    check_request_caps(PLAN)
except RankshapError as error:
    sys.exit(f"rankshap: error: {error}")

OUT = f"results/{PLAN.config['name']}"
WORK = f"{OUT}/work"
LOGS = f"{OUT}/logs"
STUDY = "study"
# What a job asks a scheduler for, where its ranker's entry says nothing. The rates are cautious guesses.
USUAL_MB = 4000
PAIRS_PER_SECOND_IF_COSTLY = 300
PAIRS_PER_SECOND_IF_CHEAP = 50_000
UNMASKED_SLOWDOWN = 10  # whole texts in float32, against masked ones
MINUTES_TO_START = 15
MINUTES_TO_FIT = 0.5
EVALUATIONS = PLAN.evaluations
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
    study="[0-9a-f]+",
    row=r"top\d+(-budget\d+)?",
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
    return PLAN.grid.rows[wildcards.dataset, wildcards.ranker, wildcards.row]


def dataset_files(dataset):
    return [str(path) for path in PLAN.files(dataset)]


def collection(dataset):
    last_step = "docstore" if PLAN.is_large(dataset) else "download"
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
    published = [str(PLAN.published.lists(wildcards.dataset, wildcards.ranker))] if PLAN.published else []
    return {"candidates": candidates, "published": published, **ranker_inputs(wildcards.dataset, wildcards.ranker)}


def rerank_settings(wildcards):
    pairing = (wildcards.dataset, wildcards.ranker)
    chosen = {"dataset": PLAN.datasets[wildcards.dataset], "ranker": PLAN.rankers[wildcards.ranker]}
    checked_sizes = sorted({row.size for row in PLAN.rows_of(*pairing)}) if PLAN.published else []
    return {**chosen, "queries": PLAN.grid.queries[pairing], "sizes": checked_sizes}


def explain_inputs(wildcards):
    design = PLAN.shared_design(wildcards.ranker, wildcards.explainer)
    scores = f"{WORK}/{wildcards.dataset}/{wildcards.ranker}/{wildcards.row}/{design}.{wildcards.shard}.npz"
    return {**game_inputs(wildcards.dataset, wildcards.ranker), "scores": [scores] if design else []}


def attribution_files(rows, explainers):
    return [
        f"{OUT}/attributions/{row.dataset}/{row.ranker}/{row.folder}/{explainer}.{shard}.parquet"
        for row in rows
        for explainer in explainers
        for shard in range(row.shards)
    ]


def of_shard(wildcards, chosen):
    return {**chosen, "shard": int(wildcards.shard)}


def evaluation_of(wildcards):
    return wildcards.dataset, wildcards.ranker, wildcards.explainer


def evaluate_inputs(wildcards):
    dataset, ranker, explainer = evaluation_of(wildcards)
    inputs = game_inputs(dataset, ranker)
    for number, row in enumerate(EVALUATIONS[dataset, ranker, explainer]):
        published = PLAN.published_attributions(row).get(explainer)
        inputs[f"attributions{number}"] = [str(published)] if published else attribution_files([row], [explainer])
        shards = range(row.shards if PLAN.shares_masks(row, explainer) else 0)
        inputs[f"masks{number}"] = [f"{WORK}/{dataset}/{ranker}/top{row.size}/masks/{shard}.npz" for shard in shards]
    return inputs


def evaluate_settings(wildcards):
    return PLAN.evaluate_settings(*evaluation_of(wildcards), EVALUATIONS[evaluation_of(wildcards)])


def evaluate_minutes(wildcards):
    pairs = sum(row.queries * row.repeats * row.size for row in EVALUATIONS[evaluation_of(wildcards)])
    return minutes(wildcards.ranker, pairs * MOST_LISTS_OF_METRICS)


def rerank_minutes(wildcards):
    queries, depth = PLAN.draw(wildcards.dataset, wildcards.ranker)
    return minutes(wildcards.ranker, queries * depth * UNMASKED_SLOWDOWN)


def mask_minutes(wildcards):
    row = row_of(wildcards)
    return minutes(row.ranker, row.queries / row.shards * row.size * HELD_OUT_LISTS)


def published_scores(table):
    return [str(PLAN.published.scores_path(table))] if PLAN.published else []


def typeset(name):
    return [f"{OUT}/tables/{name}.md", f"{OUT}/tables/{name}.tex"]


def experiment_table(name):
    return f"{OUT}/tables/{EXPERIMENTS[name].table}.csv"


def experiment_tables():
    return [experiment_table(name) for name in EXPERIMENT_ENTRIES]


def experiment_settings(name):
    entry = EXPERIMENT_ENTRIES[name]
    if name == "claims":
        entry = {**entry, "options": {**entry["options"], "stand_ins": PLAN.config["stand_ins"]}}
    return {**entry, "function": f"rankshap.benchmark.experiments.{EXPERIMENTS[name].function}"}


def experiment_inputs(name):
    entry = EXPERIMENT_ENTRIES[name]
    needs = EXPERIMENTS[name].needs
    inputs = {}
    if "lists" in needs:
        dataset = entry["dataset"]["name"]
        ranker = entry["ranker"]["name"]
        inputs |= {**collection(dataset), **game_inputs(dataset, ranker)}
    if "attributions" in needs:
        inputs["attributions"] = attribution_files(
            [PLAN.rows[dataset, ranker, entry["size"]]], PLAN.explainers_of(ranker)
        )
    if "results" in needs:
        inputs["per_query"] = f"{OUT}/tables/{MAIN_SCORES}"
        inputs["tables"] = [experiment_table(other) for other in EXPERIMENT_ENTRIES if other not in (name, STUDY)]
    return inputs


def experiment_ranker(name):
    return EXPERIMENT_ENTRIES[name]["ranker"]["name"] if "ranker" in EXPERIMENTS[name].needs else None


def current_study():
    with checkpoints.design_study.get().output.design.open() as design:
        return json.load(design)["study"]


def design_of_kit(wildcards):
    """Snakemake deletes a job's outputs before it runs, and an earlier study's key could not be made again."""
    if wildcards.study != current_study():
        raise ValueError(f"the study {wildcards.study} is not this config's")
    return rules.design_study.output.design


def study_pages(study):
    participants = EXPERIMENT_ENTRIES[STUDY]["options"].get("participants", PARTICIPANTS)
    return [f"{OUT}/study/{study}/pages/{name}.html" for name in participant_names(participants)]


def kit_files(wildcards):
    if STUDY not in EXPERIMENT_ENTRIES:
        return []
    study = current_study()
    return [f"{OUT}/study/{study}/key.json", *study_pages(study)]


def gpus(ranker, calls_ranker=True):
    """Only jobs that run a neural ranker ask for a GPU."""
    wanted = ranker and calls_ranker and PLAN.stated(ranker).get("gpu", PLAN.traits[ranker].neural)
    return int(bool(wanted))


def memory(ranker, calls_ranker=True):
    return PLAN.stated(ranker).get("mem_mb", USUAL_MB) if ranker and calls_ranker else USUAL_MB


def minutes(ranker, pairs):
    """Twice the expected time, since a scheduler kills a job that overruns."""
    usual = PAIRS_PER_SECOND_IF_COSTLY if PLAN.traits[ranker].cost is Cost.COSTLY else PAIRS_PER_SECOND_IF_CHEAP
    rate = PLAN.stated(ranker).get("pairs_per_second", usual)
    return MINUTES_TO_START + round(2 * pairs / rate / 60)


def shard_minutes(wildcards, calls_ranker=True):
    row = row_of(wildcards)
    explanations = row.queries * row.repeats / row.shards
    return minutes(row.ranker, calls_ranker * explanations * row.size * row.budget) + round(
        explanations * MINUTES_TO_FIT
    )


def explainer_loads_ranker(wildcards):
    return PLAN.loads_ranker(wildcards.ranker, wildcards.explainer)


def only_with_a_gpu(gpu_model, gpu):
    """SLURM's plug-in asks for GPUs wherever it finds a `gpu_model`, even as `a100:0`."""

    def of_job(wildcards, **context):
        has_gpu = gpu is not None and gpu.evaluate(wildcards, **context).value
        return gpu_model.evaluate(wildcards, **context).value if has_gpu else None

    return of_job
