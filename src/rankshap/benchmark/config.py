"""Checking a config, before any job starts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rankshap.benchmark.entries import OWN_TYPES, traits_of_ranker
from rankshap.datasets import ORIGINS, holds_vectors
from rankshap.errors import InputError, require
from rankshap.estimators import ESTIMATORS
from rankshap.evaluation.metrics import find_metric
from rankshap.explainers import find_explainer
from rankshap.features.analyzers import make_analyzer
from rankshap.measures.grem import make_measure
from rankshap.rankers import RANKERS
from rankshap.registry import resolve, unknown
from rankshap.storage import read_yaml

Config = dict[str, Any]
_NEED_A_MODEL = ("cross-encoder", "prompted", "bi-encoder", "table-model")
_OVERRIDES = ("datasets", "sizes", "queries", "budget", "metrics", "shard_size")
_RESOURCES = ("gpu", "mem_mb", "pairs_per_second")
_STACK_KEYS = {"signals", "combine", "normalise", "rrf_constant", "then"}
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a clone has it at the top.
WORKFLOW_ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").exists() else _PACKAGE.parents[1]


def load_config(paths: Iterable[Path]) -> Config:
    """The default config, overridden key by key as Snakemake does it."""
    config = read_yaml(WORKFLOW_ROOT / "config.yaml")
    for path in paths:
        config |= read_yaml(path)
    return checked_config(config)


def checked_config(given: Mapping[str, Any]) -> Config:
    """The config with defaults filled in, and every explainer as a mapping."""
    schema = read_yaml(WORKFLOW_ROOT / "workflow" / "schemas" / "config.schema.yaml")
    _check_schema(given, schema)
    config = {key: rule["default"] for key, rule in schema["properties"].items() if "default" in rule} | dict(given)
    config["explainers"] = [_explainer(entry, config["estimator"]) for entry in config["explainers"]]
    for section in ("datasets", "explainers", "experiments"):
        _refuse_repeats(f"under {section}, the name", (entry["name"] for entry in config[section]))
    for dataset in config["datasets"]:
        if sum(origin in dataset for origin in ORIGINS) > 1:
            raise InputError(f"dataset '{dataset['name']}' may have only one of {', '.join(ORIGINS)}")
        if "path" in dataset and dataset.keys() & {"run", "query_field"}:
            raise InputError(
                f"dataset '{dataset['name']}': run and query_field go with ir_datasets; a folder has run.txt"
            )
    for ranker in config["rankers"]:
        _check_ranker(ranker, config)
    rankers = [ranker["name"] for ranker in config["rankers"]]
    for explainer in config["explainers"]:
        for name in set(explainer.get("rankers", ())) - set(rankers):
            raise unknown(f"ranker of explainer '{explainer['name']}':", name, rankers)
    make_analyzer(config["analyzer"]), make_measure(config["measure"])
    return config


def ranker_model(entry: Config) -> Config:
    """What a ranker's entry says of the ranker itself, and not of its place in the grid or of its jobs."""
    return {key: value for key, value in entry.items() if key not in (*_OVERRIDES, *_RESOURCES)}


def _check_schema(config: Mapping[str, Any], schema: Config) -> None:
    errors = list(require("jsonschema", "benchmark").Draft202012Validator(schema).iter_errors(config))
    for error in sorted(errors, key=lambda error: error.validator != "additionalProperties"):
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
    kind, datasets = ranker["type"], {dataset["name"]: dataset for dataset in config["datasets"]}
    if ":" in kind:
        resolve("ranker", kind, {})
    elif kind not in (*RANKERS, *OWN_TYPES):
        raise unknown("ranker type", kind, [*RANKERS, *OWN_TYPES])
    if kind in _NEED_A_MODEL and "model" not in ranker:
        raise InputError(f"ranker '{ranker['name']}' needs a model")
    for key in ranker.keys() & _STACK_KEYS if kind != "stack" else ():
        raise InputError(f"ranker '{ranker['name']}': only a stack takes '{key}'")
    traits = traits_of_ranker(ranker_model(ranker))
    for name in ranker.get("datasets", datasets):
        if name not in datasets:
            raise unknown(f"dataset of ranker '{ranker['name']}':", name, datasets)
        if holds_vectors(datasets[name]) != traits.of_vectors:
            rule = f"feature vectors go with {' and '.join(OWN_TYPES)} only"
            raise InputError(f"ranker '{ranker['name']}' cannot rank '{name}': {rule}")
    for metric in (config | ranker)["metrics"]:
        find_metric(metric)
