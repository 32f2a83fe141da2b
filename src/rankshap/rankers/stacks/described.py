"""A stack that a YAML file, or a ranker's entry in a config, describes."""

from collections.abc import Mapping
from pathlib import Path

from rankshap.errors import InputError
from rankshap.rankers.stacks.stack import Stack
from rankshap.registry import unknown
from rankshap.storage import JsonObject, read_yaml

_KEYS = ("signals", "combine", "normalise", "rrf_constant", "then")
_STAGE_KEYS = ("name", "depth")


def described_stack(model: str | None = None, **given: object) -> Stack:
    """The ranker type "stack".

    Args:
        model: the YAML file.
        **given: its keys, in place of the file or to override it: `signals`, `combine`, `normalise` and
            `rrf_constant` as for `Stack`, and `then`, a list of stages that each have a ranker and a `depth`.
    """
    description = read_description(model, given)
    stages = description.pop("then", [])
    stack = Stack(**description)
    for stage in stages:
        stack = stack.then(_stage_entry(stage), stage["depth"], stage.get("name"))
    return stack


def read_description(path: str | None, given: Mapping[str, object]) -> JsonObject:
    description = {**(read_yaml(Path(path)) if path else {}), **given}
    where = path or "the stack"
    for key in description:
        if key not in _KEYS:
            raise unknown(f"key in {where}:", key, _KEYS)
    if not isinstance(description.get("signals"), Mapping):
        raise InputError(f"{where} needs 'signals': a mapping from names to rankers")
    stages = description.get("then", [])
    stages = [stages] if isinstance(stages, Mapping) else stages
    if not isinstance(stages, list) or not all(isinstance(stage, Mapping) and "depth" in stage for stage in stages):
        raise InputError(f"in {where}, 'then' is a list of stages, each with a ranker and a depth")
    return {**description, "then": stages}


def entries_of(description: JsonObject) -> list[object]:
    """Each signal and stage as `ranker_of_entry` takes it."""
    return [*description["signals"].values(), *map(_stage_entry, description["then"])]


def _stage_entry(stage: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in stage.items() if key not in _STAGE_KEYS}
