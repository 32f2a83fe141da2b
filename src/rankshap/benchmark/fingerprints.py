"""Digests of what Snakemake cannot see, so that a change to code or to a local model reruns what depends on it."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from rankshap.benchmark.job import STAGES
from rankshap.benchmark.reach import Symbol, digest, reached, symbol_of
from rankshap.estimators import ESTIMATORS
from rankshap.explainers import EXPLAINERS
from rankshap.rankers import RANKERS, is_import_path
from rankshap.rankers.stacks.described import entries_of, read_description
from rankshap.storage import JsonObject

_PACKAGE = Path(__file__).parents[1]
# A job runs only the entries of these registries that its settings name.
_REGISTRIES = frozenset(
    {
        Symbol("rankshap.explainers", "EXPLAINERS"),
        Symbol("rankshap.rankers", "RANKERS"),
        Symbol("rankshap.estimators", "ESTIMATORS"),
    }
)
_ESTIMATE = Symbol("rankshap.estimators", "estimate")
_PACKAGED_DATA = {
    Symbol("rankshap.datasets", "NAMED"): "datasets/published/*.json",
    Symbol("rankshap.views.page", "templates"): "views/templates/*",
    Symbol("rankshap.benchmark.experiments.paper", "printed"): "benchmark/experiments/paper/*.csv",
    Symbol("rankshap.benchmark.report.glossary", "general_terms"): "benchmark/report/glossary.yaml",
}
_KEYS_OF_FILES = ("type", "ranker", "model", "index", "combine")


def job_digests(stage: str, settings: JsonObject) -> dict[str, str]:
    """Of our code that this job can run, and of the user's modules and local models."""
    return {"code": _digest(code_of_job(stage, settings)), "user_code": settings_digest(settings)}


def code_of_job(stage: str, settings: JsonObject) -> frozenset[Symbol]:
    return _reached_from(_roots(stage, settings))


def settings_digest(settings: object) -> str:
    """Of the user's modules, stack files and local models that these settings name."""
    return hashlib.sha256("\n".join(_fingerprints(settings, "")).encode()).hexdigest()[:12]


def linked_package(folder: Path) -> Path:
    """A folder that holds nothing but a link to this package, for another environment's PYTHONPATH."""
    link = folder / hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:12] / "rankshap"
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(_PACKAGE)
    return link.parent.absolute()


def _roots(stage: str, settings: JsonObject) -> frozenset[str]:
    paths = [STAGES[stage]]
    if "ranker" in settings:
        paths += _constructors(settings["ranker"])
    if stage == "explain" and settings["explainer"]["type"] in EXPLAINERS:
        paths.append(EXPLAINERS[settings["explainer"]["type"]])
    return frozenset(paths)


def _constructors(entry: JsonObject) -> list[str]:
    """Types of one family hand over to each other by name. A stack or a plug-in may build any type."""
    if entry["type"] not in RANKERS or _is_stack(entry):
        return list(RANKERS.values())
    family = RANKERS[entry["type"]].partition(":")[0].split(".")[:3]
    return [path for path in RANKERS.values() if path.startswith(".".join(family))]


@cache
def _reached_from(import_paths: frozenset[str]) -> frozenset[Symbol]:
    symbols = reached(map(symbol_of, import_paths), _REGISTRIES)
    if _ESTIMATE in symbols:  # estimators hand over to each other by name
        symbols |= reached(map(symbol_of, ESTIMATORS.values()), _REGISTRIES)
    return frozenset(symbols)


@cache
def _digest_of_plug_in(import_path: str) -> str:
    """It may ask any registry for anything."""
    return _digest(frozenset(reached([symbol_of(import_path)])))


@cache
def _digest(symbols: frozenset[Symbol]) -> str:
    patterns = [pattern for symbol, pattern in _PACKAGED_DATA.items() if symbol in symbols]
    data = [file.read_bytes() for pattern in patterns for file in sorted(_PACKAGE.glob(pattern))]
    return hashlib.sha256(b"".join([digest(symbols).encode(), *data])).hexdigest()[:12]


def _is_stack(entry: Mapping[str, object]) -> bool:
    return entry.get("type") == "stack"


def _fingerprints(value: object, key: str) -> Iterator[str]:
    if isinstance(value, Mapping):
        if _is_stack(value):
            keys = {**value, **value.get("options", {})}
            value = {**keys, "signals": [{"model": signal} for signal in keys.get("signals", {}).values()]}
        for name, item in value.items():
            yield from _fingerprints(item, name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _fingerprints(item, key)
    elif isinstance(value, str) and key in _KEYS_OF_FILES and value not in RANKERS and os.path.exists(value):
        yield from _of_stack_file(value) if value.lower().endswith((".yaml", ".yml")) else _of_files(Path(value))
    elif isinstance(value, str) and (key == "register" or is_import_path(value)):
        yield _digest_of_plug_in(value)


def _of_stack_file(path: str) -> Iterator[str]:
    description = read_description(path, {})
    yield json.dumps(description, default=str)
    parts = [{"model": entry} for entry in entries_of(description)]
    yield from _fingerprints([*parts, {"combine": description.get("combine")}], "")


def _of_files(path: Path) -> Iterator[str]:
    for file in sorted([path, *path.rglob("*")]):
        if file.is_file():
            yield repr((file.name, file.stat().st_size, file.stat().st_mtime))
