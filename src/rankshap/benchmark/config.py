"""Checking a config, before any job starts."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rankshap.benchmark.entries import OWN_TYPES, lacks_a_model, traits_of_ranker
from rankshap.benchmark.published_run import PublishedRun
from rankshap.datasets import ORIGINS, holds_vectors
from rankshap.errors import InputError, require
from rankshap.estimators import ESTIMATORS
from rankshap.evaluation.metrics import find_metric
from rankshap.explainers import find_explainer
from rankshap.features.analyzers import make_analyzer
from rankshap.measures.grem import make_measure
from rankshap.rankers import RANKERS
from rankshap.rankers.endpoint.entries import check_no_secrets
from rankshap.registry import resolve, unknown
from rankshap.storage import JsonObject, read_yaml

Config = JsonObject  # a config, or one entry of it
_OVERRIDES = ("datasets", "sizes", "queries", "budget", "other_budgets", "metrics", "shard_size", "label")
_RESOURCES = ("gpu", "mem_mb", "pairs_per_second", "max_requests")
_FREE_BESIDE_PUBLISHED = {"name", "beside", "only", "explainers", "metrics", "experiments", "estimator", "shard_size"}
_STACK_KEYS = {"signals", "combine", "normalise", "rrf_constant", "then"}
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a clone has it at the top.
WORKFLOW_ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").exists() else _PACKAGE.parents[1]


def load_config(paths: Iterable[Path]) -> Config:
    """Later files override earlier ones, key by key."""
    return checked_config({key: value for path in paths for key, value in read_yaml(path).items()})


def checked_config(given: Config) -> Config:
    """The config over its defaults, which are the published run's if it stands `beside` one.

    Every explainer becomes a mapping.
    """
    check_no_secrets(given.get("rankers"))  # first, since the schema's errors quote values
    schema = read_yaml(WORKFLOW_ROOT / "workflow" / "schemas" / "config.schema.yaml")
    defaults = {key: rule["default"] for key, rule in schema["properties"].items() if "default" in rule}
    defaults |= read_yaml(WORKFLOW_ROOT / "config.yaml")
    _check_schema(given, schema)
    config = _beside_published(given, defaults) if "beside" in given else defaults | dict(given)
    for experiment in config["experiments"]:
        config["stand_ins"] = config["stand_ins"] | experiment.get("options", {}).get("stand_ins", {})
    config["explainers"] = [_explainer(entry, config["estimator"]) for entry in config["explainers"]]
    for section in ("datasets", "explainers", "experiments"):
        _refuse_repeats(f"under {section}, the name", (entry["name"] for entry in config[section]))
    for dataset in config["datasets"]:
        if sum(origin in dataset for origin in ORIGINS) > 1:
            raise InputError(f"dataset '{dataset['name']}' may have only one of {', '.join(ORIGINS)}")
        if "path" in dataset and "run" in dataset:
            raise InputError(f"dataset '{dataset['name']}': run goes with ir_datasets; a folder has run.txt")
    for ranker in config["rankers"]:
        _check_ranker(ranker, config)
    _check_names(config)
    make_analyzer(config["analyzer"])
    make_measure(config["measure"])
    for metric in config["metrics"]:
        find_metric(metric)
    if "beside" not in config and not (config["explainers"] and config["metrics"]):
        raise InputError("the config needs at least one explainer and one metric")
    return config


def _beside_published(given: Config, defaults: Config) -> Config:
    published = PublishedRun(given["beside"])
    theirs = defaults | published.config
    if "beside" in theirs:
        raise InputError(f"{published.folder} itself stands beside {theirs['beside']}: name that run")
    if given.get("name", theirs["name"]) == theirs["name"]:
        raise InputError(f"a run beside '{theirs['name']}' needs a name of its own")
    for key in given.keys() - _FREE_BESIDE_PUBLISHED:
        if given[key] != theirs[key]:
            raise InputError(f"'{key}' comes from the published run, so that rows compare; `only` runs a part of it")
    earlier = {entry["name"] for entry in theirs["explainers"]}
    for entry in given.get("explainers", []):
        if (name := _explainer(entry, theirs["estimator"])["name"]) in earlier:
            raise InputError(f"the published run already has an explainer named '{name}': list only new ones")
    return theirs | {"explainers": [], "metrics": [], "experiments": []} | dict(given)


def _check_names(config: Config) -> None:
    """Of rankers and datasets, wherever they are referred to."""
    valid = {section: [entry["name"] for entry in config[section]] for section in ("rankers", "datasets")}
    referring = {"only": config["only"], **{f"explainer '{each['name']}'": each for each in config["explainers"]}}
    for owner, entry in referring.items():
        for section, names in valid.items():
            if absent := [name for name in entry.get(section, ()) if name not in names]:
                raise unknown(f"{section.removesuffix('s')} of {owner}:", absent[0], dict.fromkeys(names))
    models: dict[str, Config] = {}
    for entry in config["rankers"]:
        if models.setdefault(entry["name"], ranker_model(entry)) != ranker_model(entry):
            raise InputError(f"two different rankers are named '{entry['name']}'")


def ranker_model(entry: Config) -> Config:
    """What a ranker's entry says of the ranker itself, and not of its place in the grid or of its jobs."""
    return {key: value for key, value in entry.items() if key not in (*_OVERRIDES, *_RESOURCES)}


def _check_schema(config: Config, schema: Config) -> None:
    errors = list(require("jsonschema", "benchmark").Draft202012Validator(schema).iter_errors(config))
    if not errors:
        return
    # A misspelt key also leaves a required one missing, and is the better thing to name.
    error = min(errors, key=lambda error: error.validator != "additionalProperties")
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
    if error.validator == "additionalProperties":
        valid = error.schema["properties"]
        raise unknown(f"key in config{place}:", next(key for key in error.instance if key not in valid), valid)
    raise InputError(f"config{place}: {error.message}")


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{what} '{name}' is given twice")


def _explainer(entry: str | Config, estimator: str) -> Config:
    entry = {"name": entry.rpartition(":")[2], "type": entry} if isinstance(entry, str) else entry
    filled = {"type": entry["name"], "estimator": estimator, "options": {}, **entry}
    find_explainer(filled["type"], filled["options"])
    resolve("estimator", filled["estimator"], ESTIMATORS)
    return filled


def _check_ranker(ranker: Config, config: Config) -> None:
    kind = ranker["type"]
    if ":" in kind:
        resolve("ranker", kind, {})
    elif kind not in (*RANKERS, *OWN_TYPES):
        raise unknown("ranker type", kind, [*RANKERS, *OWN_TYPES])
    if kind != "stack" and (misplaced := ranker.keys() & _STACK_KEYS):
        raise InputError(f"ranker '{ranker['name']}': only a stack takes '{min(misplaced)}'")
    if lacks_a_model(ranker_model(ranker)):
        raise InputError(f"ranker '{ranker['name']}' needs a model")
    traits = traits_of_ranker(ranker_model(ranker))
    datasets = {dataset["name"]: dataset for dataset in config["datasets"]}
    for name in ranker.get("datasets", datasets):
        if name not in datasets:
            raise unknown(f"dataset of ranker '{ranker['name']}':", name, datasets)
        if holds_vectors(datasets[name]) != traits.of_vectors:
            rule = f"feature vectors go with {' and '.join(OWN_TYPES)} only"
            raise InputError(f"ranker '{ranker['name']}' cannot rank '{name}': {rule}")
    for metric in ranker.get("metrics", ()):
        find_metric(metric)
