"""The entries of rankers and datasets in a config: what is known of them beforehand, and what a job builds."""

import inspect

from rankshap.benchmark.job import Job
from rankshap.datasets import Entry, holds_vectors, open_source, open_vectors
from rankshap.datasets.collection import Collection
from rankshap.datasets.source import Source
from rankshap.datasets.vectors import VectorSource
from rankshap.rankers import RANKERS, is_import_path, ranker_of_entry, traits_of_entry
from rankshap.rankers.base import Ranker, Traits
from rankshap.rankers.scorers import Cost
from rankshap.rankers.tabular import TableRanker
from rankshap.registry import resolve
from rankshap.storage import JsonObject

_BACKGROUND_ROWS = 100
TRAINED = "lambdarank"
# The types that only the workflow has, beside the library's.
OWN_TYPES = {TRAINED: TableRanker.traits, "table-model": TableRanker.traits}


def as_library_entry(entry: Entry) -> JsonObject:
    return {key: value for key, value in entry.items() if key != "name"}


def traits_of_ranker(entry: Entry) -> Traits:
    return OWN_TYPES.get(entry["type"]) or traits_of_entry(as_library_entry(entry))


def lacks_a_model(entry: Entry) -> bool:
    """Only an entry that names no model has its type imported, which takes seconds for a neural one."""
    if "model" in entry or "model" in entry.get("options", {}):
        return False
    if entry["type"] not in RANKERS:
        return entry["type"] in OWN_TYPES.keys() - {TRAINED}
    model = inspect.signature(resolve("ranker", entry["type"], RANKERS)).parameters.get("model")
    return model is not None and model.default is model.empty


def has_final_scores(traits: Traits) -> bool:
    """A costly ranker of pairs gives a shorter list the same scores, so later jobs need not load it to learn them."""
    return traits.pointwise and traits.cost is Cost.COSTLY


def open_dataset(entry: Entry) -> Source | VectorSource:
    return open_vectors(entry) if holds_vectors(entry) else open_source(entry)


def background_rows(dataset: Entry) -> int:
    """A coalition is played against each of so many rows. Text needs only one."""
    return dataset.get("svmlight", {}).get("background", _BACKGROUND_ROWS) if holds_vectors(dataset) else 1


def open_collection(job: Job) -> Collection:
    lucene = job.input("index") if job.inputs.get("index") else None
    return Collection(open_source(job["dataset"]), lucene, most_in_memory=None)


def build_ranker(job: Job) -> Ranker | TableRanker:
    entry = job["ranker"]
    if entry["type"] in OWN_TYPES:
        named = entry.get("model") or str(job.input("model"))
        return TableRanker(resolve("ranker", named, {}) if is_import_path(named) else named, svmlight=True)
    return open_collection(job).ready(ranker_of_entry(as_library_entry(entry)))
