"""One job of the workflow: its settings, its files, and its progress."""

import time
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rankshap.storage import JsonObject

T = TypeVar("T")
_SECONDS_BETWEEN_REPORTS = 30
_HOMES = {
    "lists": ("download", "docstore", "index", "model", "train", "retrieve", "rerank"),
    "explaining": ("score", "explain"),
    "evaluating": ("mask", "evaluate"),
    "experiments": ("experiment",),
    "experiments.study_kit": ("kit",),
    "publishing.stages": ("tabulate", "plot"),
    "report.writing": ("report",),
}
STAGES = {stage: f"rankshap.benchmark.{home}:{stage}" for home, stages in _HOMES.items() for stage in stages}


@dataclass
class Job:
    """What a stage is given. `job["budget"]` reads a setting."""

    settings: JsonObject
    inputs: dict[str, list[Path]]
    outputs: dict[str, list[Path]]

    def __getitem__(self, key: str) -> Any:
        return self.settings[key]

    def input(self, name: str) -> Path:
        return self.inputs[name][0]

    def output(self, name: str = "result") -> Path:
        return self.outputs[name][0]


def progress(items: Iterable[T], unit: str) -> Iterator[T]:
    """Plain lines, which read well in a log and beside other jobs' output."""
    started = time.monotonic()
    reported = started
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - reported > _SECONDS_BETWEEN_REPORTS:
            left = ""
            if isinstance(items, Sized):
                left = f" of {len(items):,}, about {(now - started) * (len(items) / done - 1) / 60:.0f} min left"
            print(f"{unit}: {done:,}{left}", flush=True)
            reported = now
